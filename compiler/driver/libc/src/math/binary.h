// The bits of floats. Working on them needs no float arithmetic, which on most machines is a library of its own.
#pragma once

typedef __UINT64_TYPE__ bits64;
typedef __UINT32_TYPE__ bits32;

enum { FRACTION_BITS = 52, BIAS = 1023 };

#define SIGN_BIT ((bits64)1 << 63)
#define HIDDEN_BIT ((bits64)1 << FRACTION_BITS)
#define INFINITE_BITS (SIGN_BIT - HIDDEN_BIT)

static inline bits64 bits_of(double x) { return (union { double x; bits64 bits; }){.x = x}.bits; }
static inline double double_of(bits64 bits) { return (union { double x; bits64 bits; }){.bits = bits}.x; }
static inline bits32 bits_of_float(float x) { return (union { float x; bits32 bits; }){.x = x}.bits; }
static inline float float_of(bits32 bits) { return (union { float x; bits32 bits; }){.bits = bits}.x; }

// A finite magnitude is `digits_of` times two to the power of `exponent_of` less FRACTION_BITS.
static inline int exponent_of(bits64 magnitude) {
    return (magnitude < HIDDEN_BIT ? 1 : (int)(magnitude >> FRACTION_BITS)) - BIAS;
}

static inline bits64 digits_of(bits64 magnitude) {
    return magnitude < HIDDEN_BIT ? magnitude : (magnitude & (HIDDEN_BIT - 1)) | HIDDEN_BIT;
}

// Divides by two to a power from 1 to 64, rounding to the nearest with ties to even.
static inline bits64 shift_rounding(bits64 digits, int by) {
    bits64 kept = digits >> (by - 1) >> 1, lost = digits << (64 - by);
    return kept + ((lost | (kept & 1)) > SIGN_BIT);
}

// The bits of the float of this width that is nearest to `digits` times two to the `power`. Sets ERANGE if it
// overflows, or is inexact and below the normal range.
bits64 __nearest_float(bits64 digits, long power, int width);
