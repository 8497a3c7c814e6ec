// Floats with 64 significant bits, made of integers. The functions of `math.h` work in these and round once, at the
// end, so eleven spare bits absorb their errors. It is also quicker than working in software doubles.
#pragma once
#include <errno.h>
#include <math.h>

#include "binary.h"

// The magnitude is `digits` times two to the power of `exponent` less 63. The top digit is one, except in zero.
typedef struct {
    bits64 digits;
    int exponent, is_negative;
} wide;

#define POWER_OF_TWO(exponent) ((wide){SIGN_BIT, exponent, 0})
#define ONE POWER_OF_TWO(0)
#define HALF_PI ((wide){0xc90fdaa22168c235, 0, 0})
#define LN_2 ((wide){0xb17217f7d1cf79ac, -1, 0})
#define LOG2_E ((wide){0xb8aa3b295c17f0bc, 0, 0})

bits64 __upper_product(bits64, bits64);
wide __normal(bits64 digits, int exponent, int is_negative);
wide __widen(double finite), __whole(int);
double __narrow(wide);
// For magnitudes below 2^14.
int __nearest_whole(wide);

// These cut their results short. A sum or a product that fits is exact.
wide __plus(wide, wide), __times(wide, wide), __over(wide, wide);
// To 61 bits. The lowest bit tells whether there are more.
wide __root(wide);

// The sum of `count` terms: each coefficient, in units of 2^-63, times the next power of `x`, which is below one.
wide __series(wide x, const bits64 *coefficients, int stride, int count);
extern const bits64 __inverse_factorials[21], __inverse_odds[24];

// The exponential of a sum, whose first part loses nothing as multiples of ln 2 are taken from it.
wide __exp(wide exact, wide rest);
wide __expm1(wide), __log(wide), __log1p(wide), __power(wide positive, wide);

// Divides by the power of two that brings a number nearest to one, and gives that power.
int __take_twos(wide *);
// ln((1 + s) / (1 - s)) - 2s, for magnitudes up to 0.172.
wide __log_tail(wide s);

static inline wide signed_as(wide x, int is_negative) { return x.is_negative = is_negative, x; }
static inline wide scaled(wide x, int power) { return x.exponent += power, x; }
static inline wide minus(wide x, wide y) { return __plus(x, signed_as(y, !y.is_negative)); }

static inline int is_smaller(wide x, wide y) {
    return x.exponent != y.exponent ? x.exponent < y.exponent : x.digits < y.digits;
}

static inline bits64 magnitude_of(double x) { return bits_of(x) & ~SIGN_BIT; }
static inline int is_negative(double x) { return bits_of(x) >> 63; }
static inline int is_zero(double x) { return !magnitude_of(x); }
static inline int is_finite_nonzero(double x) { return magnitude_of(x) - 1 < INFINITE_BITS - 1; }
static inline double with_sign(double x, int negative) { return double_of(magnitude_of(x) | (bits64)negative << 63); }

// A NaN that was given is no error.
static inline double outside_domain(double x) { return isnan(x) ? x : (errno = EDOM, (double)NAN); }
static inline double pole(int negative) { return errno = ERANGE, with_sign(INFINITY, negative); }
