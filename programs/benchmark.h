// What the C benchmarks share. They assume only that `int` has 16 bits, so they print the same on every machine.
#pragma once
#include <stdint.h>
#include <stdio.h>

// A 16-bit xorshift generator.
static inline uint16_t next_random(void) {
    static uint16_t state = 1;
    state ^= state << 7;
    state ^= state >> 9;
    state ^= state << 8;
    return state;
}

// Prints a result and whether the benchmark's own check held, and gives the exit status. `printf` would be a large
// share of what is measured.
static inline int report(const char *what, uint32_t result, int is_right) {
    fputs(what, stdout);
    putchar(' ');
    for (int left = 8; left; left--, result <<= 4) putchar("0123456789abcdef"[result >> 28]);
    puts(is_right ? " ok" : " WRONG");
    return !is_right;
}

static inline uint32_t mixed(uint32_t checksum, uint16_t value) { return (checksum << 5 | checksum >> 27) ^ value; }
