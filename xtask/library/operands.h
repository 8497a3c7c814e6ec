// Random operands, weighted towards the edges, which are the same from every compiler and on every machine.
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static inline uint64_t random_bits(void) {
    static uint64_t state = 0x9e3779b97f4a7c15 + SEED;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static inline unsigned below(unsigned limit) { return (uint16_t)(random_bits() >> 32) % limit; }

// Long runs of ones and zeros are what make carries and ties.
static inline uint64_t random_pattern(void) {
    uint64_t bits = random_bits();
    unsigned style = below(8);
    if (style & 1) bits <<= below(64);
    if (style & 2) bits >>= below(64);
    if (style == 4) bits = (uint64_t)1 << below(64), bits += (uint64_t)1 << below(64), bits -= below(2);
    return below(4) ? bits : ~bits;
}

// The bits of a float, whose exponent is any, extreme, middling, or near that of the last.
static inline uint64_t random_float(int exponent_bits, int fraction_bits) {
    static unsigned exponent;
    unsigned most = (1u << exponent_bits) - 1, style = below(8);
    if (style < 2) exponent = below(most + 1);
    else if (style == 2) exponent = below(5) - 2;
    else if (style < 5) exponent = most / 2 + below(140) - 70;
    else exponent += style == 5 ? below(2 * fraction_bits + 9) - fraction_bits - 4 : below(3) - 1;
    exponent &= most;
    uint64_t fraction = below(16) ? random_pattern() & (((uint64_t)1 << fraction_bits) - 1) : 0;
    return (uint64_t)(below(2) << exponent_bits | exponent) << fraction_bits | fraction;
}

typedef union { double value; uint64_t bits; } as_double;
typedef union { float value; uint32_t bits; } as_float;

static inline double any_double(void) { return (as_double){.bits = random_float(11, 52)}.value; }
static inline float any_float(void) { return (as_float){.bits = random_float(8, 23)}.value; }

// All NaNs count as one.
static inline unsigned long long double_bits(double x) { return x != x ? -1ull : (as_double){x}.bits; }
static inline unsigned long long float_bits(float x) { return x != x ? -1ull : (as_float){x}.bits; }
