#include <ctype.h>
#include <strings.h>

void bzero(void *start, size_t size) { memset(start, 0, size); }

void bcopy(const void *from, void *to, size_t size) { memmove(to, from, size); }

int bcmp(const void *left, const void *right, size_t size) { return memcmp(left, right, size); }

int strncasecmp(const char *left, const char *right, size_t most) {
    for (; most; most--) {
        unsigned char first = tolower((unsigned char)*left++), second = tolower((unsigned char)*right++);
        if (first != second) return first < second ? -1 : 1;
        if (!first) break;
    }
    return 0;
}

int strcasecmp(const char *left, const char *right) { return strncasecmp(left, right, strlen(left) + 1); }
