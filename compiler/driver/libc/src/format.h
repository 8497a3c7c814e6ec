// The engine of the `printf` family.
#pragma once
#include <stdarg.h>

#include "stream.h"

enum { LEFT = 1, PLUS = 2, SPACE = 4, ALTERNATE = 8, ZEROS = 16 };

struct printer {
    // Where the text goes: to the stream, or without one to `next`, for as long as there is room.
    FILE *stream;
    char *next;
    size_t room;
    // Negative after a failure.
    int count;
    va_list arguments;
    // The conversion in hand. A precision that is not given is negative.
    int flags, width, precision;
    char letter;
};

int __format(FILE *stream, char *text, size_t room, const char *format, va_list);
void __format_float(struct printer *, int is_long);

void __print(struct printer *, const char *text, size_t length);
void __print_repeated(struct printer *, char, int count);

// Prints the padding and prefix of a field whose text, which the caller prints, has this length.
void __start_field(struct printer *, const char *prefix, size_t length);

// Writes the digits backwards from `end`, none for zero, and gives the first.
char *__digits(char *end, unsigned long long value, unsigned base, char ten);

static inline char sign_of(const struct printer *p, int is_negative) {
    return is_negative ? '-' : p->flags & PLUS ? '+' : p->flags & SPACE ? ' ' : 0;
}
