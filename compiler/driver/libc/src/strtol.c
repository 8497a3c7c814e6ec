#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "scanner.h"

static unsigned long long convert(const char *text, char **end, int base, int is_signed, unsigned long long most) {
    struct scanner s = scanner_of(text);
    unsigned long long value = 0;
    __skip_space(&s);
    if (base < 0 || base == 1 || base > 36) errno = EINVAL;
    else value = __scan_integer(&s, base, is_signed, most);
    if (end) *end = (char *)text + s.matched;
    return value;
}

long strtol(const char *text, char **end, int base) { return convert(text, end, base, 1, -1ul); }
long long strtoll(const char *text, char **end, int base) { return convert(text, end, base, 1, -1ull); }
intmax_t strtoimax(const char *text, char **end, int base) { return convert(text, end, base, 1, UINTMAX_MAX); }
unsigned long strtoul(const char *text, char **end, int base) { return convert(text, end, base, 0, -1ul); }
unsigned long long strtoull(const char *text, char **end, int base) { return convert(text, end, base, 0, -1ull); }
uintmax_t strtoumax(const char *text, char **end, int base) { return convert(text, end, base, 0, UINTMAX_MAX); }
