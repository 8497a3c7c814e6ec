// What the drivers of outside code share. Their data and counts come through volatile objects, so no compiler knows them.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "benchmark.h"

// A zero follows the last byte.
extern unsigned char *volatile input;
extern volatile size_t input_size;

static inline uint32_t hidden(uint32_t value) {
    volatile uint32_t copy = value;
    return copy;
}

// A linear congruential generator, which costs little beside the code that is measured.
static inline uint32_t next_key(uint32_t *state) { return (*state = *state * 1664525 + 1013904223) >> 8; }

static inline uint32_t folded(uint32_t checksum, uint32_t value) { return checksum * 33 + value; }

static inline uint32_t folded_text(uint32_t checksum, const char *text) {
    while (*text) checksum = folded(checksum, *text++);
    return checksum;
}
