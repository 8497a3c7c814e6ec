// What the formats of `printf` and `scanf` have in common.
#pragma once
#include <stddef.h>

enum length { CHAR = -2, SHORT, INT, LONG, LONG_LONG };

#define LENGTH_OF(type) _Generic((type)0, int: INT, long: LONG, default: LONG_LONG)

// A number that is too large gives the largest.
static inline int read_count(const char **format) {
    int count = 0;
    for (unsigned digit; (digit = **format - '0') < 10; ++*format) {
        unsigned larger = count * 10u + digit;
        count = count > __INT_MAX__ / 10 || larger > __INT_MAX__ ? __INT_MAX__ : (int)larger;
    }
    return count;
}

static inline enum length read_length(const char **format) {
    for (int length = INT;; ++*format) {
        char letter = **format;
        if (letter == 'h') length--;
        else if (letter == 'l') length++;
        else if (letter == 'j' || letter == 'L') length = LONG_LONG;
        else if (letter == 'z' || letter == 't') length = LENGTH_OF(ptrdiff_t);
        else return length;
    }
}

static inline void store_integer(void *place, enum length length, long long value) {
    if (length == CHAR) *(char *)place = value;
    else if (length == SHORT) *(short *)place = value;
    else if (length == INT) *(int *)place = value;
    else if (length == LONG) *(long *)place = value;
    else *(long long *)place = value;
}
