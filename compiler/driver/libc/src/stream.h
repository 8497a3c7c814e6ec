// The three standard streams. Output is never held back, so a fault loses none.
#pragma once
#include <stdio.h>

enum { INPUT, OUTPUT, ERRORS, CLOSED };

struct __stream {
    char descriptor, has_failed, has_ended;
};

// Gives how many characters were written.
size_t __write(FILE *, const char *, size_t);

// The next character, which stays unread unless it is taken.
int __next_input(FILE *, int takes);
