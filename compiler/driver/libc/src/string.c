#include <stddef.h>

void *memcpy(void *to, const void *from, size_t size) {
    char *target = to;
    for (const char *source = from; size--;) *target++ = *source++;
    return to;
}

void *memmove(void *to, const void *from, size_t size) {
    char *target = to;
    const char *source = from;
    if (target <= source) {
        while (size--) *target++ = *source++;
    } else {
        while (size--) target[size] = source[size];
    }
    return to;
}

void *memset(void *to, int value, size_t size) {
    for (char *target = to; size--;) *target++ = value;
    return to;
}

int memcmp(const void *first, const void *second, size_t size) {
    for (const unsigned char *left = first, *right = second; size--; left++, right++) {
        if (*left != *right) return *left < *right ? -1 : 1;
    }
    return 0;
}

size_t strlen(const char *text) {
    const char *end = text;
    while (*end) end++;
    return end - text;
}

int strcmp(const char *left, const char *right) {
    while (*left && *left == *right) left++, right++;
    return *left == *right ? 0 : (unsigned char)*left < (unsigned char)*right ? -1 : 1;
}

char *strcpy(char *to, const char *from) {
    for (char *target = to; (*target++ = *from++);) {}
    return to;
}
