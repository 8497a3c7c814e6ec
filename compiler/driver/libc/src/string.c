#include <string.h>

size_t strlen(const char *text) {
    const char *end = text;
    while (*end) end++;
    return end - text;
}

size_t strnlen(const char *text, size_t most) {
    size_t length = 0;
    while (length != most && text[length]) length++;
    return length;
}

static char *copy(char *to, const char *from) {
    while ((*to = *from++)) to++;
    return to;
}

char *stpcpy(char *to, const char *from) { return copy(to, from); }

char *strcpy(char *to, const char *from) {
    copy(to, from);
    return to;
}

char *strncpy(char *to, const char *from, size_t size) {
    for (char *next = to; size; size--)
        if ((*next++ = *from)) from++;
    return to;
}

char *strcat(char *to, const char *from) {
    copy(to + strlen(to), from);
    return to;
}

char *strncat(char *to, const char *from, size_t most) {
    char *next = to + strlen(to);
    for (; most && *from; most--) *next++ = *from++;
    *next = 0;
    return to;
}

// A difference would overflow where a character is as wide as an `int`.
static int order(unsigned char left, unsigned char right) {
    return sizeof(int) > 1 ? left - right : (left > right) - (left < right);
}

// Both characters are loaded before either is tested, so that a pipeline waits once.
int strcmp(const char *left, const char *right) {
    while (*left == *right && *left) left++, right++;
    return order(*left, *right);
}

int strncmp(const char *left, const char *right, size_t most) {
    if (!most) return 0;
    while (--most && *left == *right && *left) left++, right++;
    return order(*left, *right);
}
