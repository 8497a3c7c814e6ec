#include <string.h>

typedef size_t __attribute__((may_alias)) word;

// Going by words pays only where one holds several characters.
#define HAS_WORDS (sizeof(word) > 2)
#define IS_ALIGNED(bits) ((bits) % _Alignof(word) == 0)

// Goes upwards, which `memmove` relies on.
static void copy(char *to, const char *from, size_t size) {
    char *end = to + size;
    if (HAS_WORDS && IS_ALIGNED((size_t)to | (size_t)from)) {
        for (char *last = end - size % sizeof(word); to != last; to += sizeof(word), from += sizeof(word))
            *(word *)to = *(const word *)from;
    }
    while (to != end) *to++ = *from++;
}

void *memcpy(void *to, const void *from, size_t size) {
    copy(to, from, size);
    return to;
}

void *mempcpy(void *to, const void *from, size_t size) { return (char *)memcpy(to, from, size) + size; }

void *memmove(void *to, const void *from, size_t size) {
    if ((size_t)to - (size_t)from >= size) copy(to, from, size);
    else while (size--) ((char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *start, int value, size_t size) {
    unsigned char *next = start, *end = next + size;
    if (HAS_WORDS && IS_ALIGNED((size_t)next)) {
        word pattern = (unsigned char)value;
        for (unsigned bits = __CHAR_BIT__; bits < sizeof(word) * __CHAR_BIT__; bits *= 2) pattern |= pattern << bits;
        for (unsigned char *last = end - size % sizeof(word); next != last; next += sizeof(word))
            *(word *)next = pattern;
    }
    while (next != end) *next++ = value;
    return start;
}

int memcmp(const void *first, const void *second, size_t size) {
    const unsigned char *left = first, *right = second;
    for (const unsigned char *end = left + size; left != end; left++, right++)
        if (*left != *right) return *left < *right ? -1 : 1;
    return 0;
}

void *memchr(const void *start, int wanted, size_t size) {
    for (const unsigned char *next = start; size; next++, size--)
        if (*next == (unsigned char)wanted) return (void *)next;
    return NULL;
}
