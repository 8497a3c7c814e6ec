// These need not detect overflow, so they work at their own width, in a fraction of `strtol`'s code.
#include <ctype.h>
#include <stdlib.h>

#define CONVERT(type)                                            \
    while (isspace(*text)) text++;                               \
    char sign = *text == '-' || *text == '+' ? *text++ : '+';    \
    unsigned type value = 0;                                     \
    while (isdigit(*text)) value = value * 10 + (*text++ - '0'); \
    return sign == '-' ? -value : value

int atoi(const char *text) { CONVERT(int); }
long atol(const char *text) { CONVERT(long); }
long long atoll(const char *text) { CONVERT(long long); }
