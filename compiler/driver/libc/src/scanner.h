// Reading numbers from a string or a stream, for the `strto` and `scanf` families alike.
#pragma once
#include <ctype.h>

#include "math/binary.h"
#include "stream.h"

struct scanner {
    // The string, or without one the stream.
    const char *text;
    FILE *stream;
    // Counts of characters: those read, the most that may be, and those up to the end of the last whole number.
    size_t taken, limit, matched;
};

static inline struct scanner scanner_of(const char *text) { return (struct scanner){.text = text, .limit = -1}; }

int __look(struct scanner *);
int __advance(struct scanner *);
void __skip_space(struct scanner *);

// Reads a character if it is this one, in either case.
int __accept(struct scanner *, char small);

// Reads any sign, and gives whether it is a minus.
int __scan_sign(struct scanner *);

// Reads a digit of this base and gives its value, or gives -1.
int __scan_digit(struct scanner *, int base);

// The value is limited to a type whose unsigned twin has this largest value, with ERANGE.
unsigned long long __scan_integer(struct scanner *, int base, int is_signed, unsigned long long most);

// Gives the bits of a float of this width.
bits64 __scan_float(struct scanner *, int width);
