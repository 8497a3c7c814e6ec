#include "wide.h"

enum direction { TO_ZERO, FROM_ZERO, TIES_FROM_ZERO, TIES_TO_EVEN };

static double to_whole(double x, enum direction direction) {
    bits64 size = magnitude_of(x);
    int exponent = exponent_of(size);
    if (exponent >= FRACTION_BITS) return x;
    // Below one, the bits still order as the numbers do.
    bits64 unit = exponent < 0 ? bits_of(1) : HIDDEN_BIT >> exponent, half = exponent < 0 ? bits_of(0.5) : unit / 2;
    bits64 fraction = exponent < 0 ? size : size & (unit - 1), whole = size - fraction;
    int grows = direction == FROM_ZERO        ? fraction != 0
                : direction == TIES_FROM_ZERO ? fraction >= half
                                              : direction == TIES_TO_EVEN && fraction + ((whole & unit) != 0) > half;
    return with_sign(double_of(grows ? whole + unit : whole), is_negative(x));
}

double trunc(double x) { return to_whole(x, TO_ZERO); }
double floor(double x) { return to_whole(x, is_negative(x) ? FROM_ZERO : TO_ZERO); }
double ceil(double x) { return to_whole(x, is_negative(x) ? TO_ZERO : FROM_ZERO); }
double round(double x) { return to_whole(x, TIES_FROM_ZERO); }
double rint(double x) { return to_whole(x, TIES_TO_EVEN); }
double nearbyint(double x) { return rint(x); }

long lround(double x) { return round(x); }
long lrint(double x) { return rint(x); }
long long llround(double x) { return round(x); }
long long llrint(double x) { return rint(x); }

double modf(double x, double *whole) {
    *whole = trunc(x);
    return with_sign(isinf(x) ? 0 : x - *whole, is_negative(x));
}
