// Signs, exponents, neighbours and order.
#include "wide.h"

double fabs(double x) { return with_sign(x, 0); }
double copysign(double x, double sign) { return with_sign(x, is_negative(sign)); }
float fabsf(float x) { return __builtin_fabsf(x); }
float copysignf(float x, float sign) { return __builtin_copysignf(x, sign); }
double nan(const char *payload __attribute__((unused))) { return NAN; }

double fmax(double x, double y) { return isnan(x) || x < y || (x == y && is_negative(x)) ? y : x; }
double fmin(double x, double y) { return isnan(x) || y < x || (x == y && is_negative(y)) ? y : x; }
double fdim(double x, double y) { return x <= y ? 0 : x - y; }

int __classify(double x, double least_normal) {
    if (!isfinite(x)) return isnan(x) ? FP_NAN : FP_INFINITE;
    return is_zero(x) ? FP_ZERO : magnitude_of(x) < bits_of(least_normal) ? FP_SUBNORMAL : FP_NORMAL;
}

double frexp(double x, int *exponent) {
    *exponent = 0;
    if (!is_finite_nonzero(x)) return x;
    wide parts = __widen(x);
    *exponent = parts.exponent + 1;
    return __narrow(scaled(parts, -*exponent));
}

double scalbln(double x, long power) {
    enum { FAR = 4 * BIAS };
    return isfinite(x) ? __narrow(scaled(__widen(x), power > FAR ? FAR : power < -FAR ? -FAR : power)) : x;
}

double scalbn(double x, int power) { return scalbln(x, power); }
double ldexp(double x, int power) { return scalbln(x, power); }

int ilogb(double x) {
    if (is_finite_nonzero(x)) return __widen(x).exponent;
    errno = EDOM;
    return isinf(x) ? __INT_MAX__ : FP_ILOGB0;
}

double logb(double x) { return is_zero(x) ? pole(1) : isfinite(x) ? ilogb(x) : fabs(x); }

// What to add to the bits of `x`, which is neither `toward` nor zero.
static int step(double x, double toward) { return (x < toward) == is_negative(x) ? -1 : 1; }

double nextafter(double x, double toward) {
    if (!islessgreater(x, toward)) return isnan(x) ? x : toward;
    double next = is_zero(x) ? copysign(__DBL_DENORM_MIN__, toward) : double_of(bits_of(x) + step(x, toward));
    if (!isnormal(next)) errno = ERANGE;
    return next;
}

float nexttowardf(float x, long double toward) {
    if (!islessgreater(x, toward)) return isnan(x) ? x : (float)toward;
    float next = is_zero(x) ? copysignf(__FLT_DENORM_MIN__, toward) : float_of(bits_of_float(x) + step(x, toward));
    if (!isnormal(next)) errno = ERANGE;
    return next;
}

float nextafterf(float x, float toward) { return nexttowardf(x, toward); }
double nexttoward(double x, long double toward) { return nextafter(x, toward); }
