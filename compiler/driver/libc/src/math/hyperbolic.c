// Each is arranged so that nothing cancels near zero.
#include "wide.h"

static wide size_of(double x) { return signed_as(__widen(x), 0); }

static double narrow_as(wide size, double sign) { return __narrow(signed_as(size, is_negative(sign))); }

double sinh(double x) {
    if (!isfinite(x)) return x;
    wide excess = __expm1(size_of(x));
    return narrow_as(scaled(__plus(excess, __over(excess, __plus(excess, ONE))), -1), x);
}

double cosh(double x) {
    if (!isfinite(x)) return with_sign(x, 0);
    wide power = __exp(size_of(x), __whole(0));
    return __narrow(scaled(__plus(power, __over(ONE, power)), -1));
}

double tanh(double x) {
    if (!isfinite(x)) return isnan(x) ? x : with_sign(1, is_negative(x));
    wide excess = __expm1(scaled(size_of(x), 1));
    return narrow_as(__over(excess, __plus(excess, POWER_OF_TWO(1))), x);
}

double asinh(double x) {
    if (!isfinite(x)) return x;
    wide size = size_of(x), square = __times(size, size);
    return narrow_as(__log1p(__plus(size, __over(square, __plus(ONE, __root(__plus(ONE, square)))))), x);
}

double acosh(double x) {
    if (is_negative(x) || bits_of(x) < bits_of(1)) return outside_domain(x);
    if (!isfinite(x)) return x;
    wide excess = minus(size_of(x), ONE);
    return narrow_as(__log1p(__plus(excess, __root(__times(excess, __plus(size_of(x), ONE))))), x);
}

double atanh(double x) {
    if (magnitude_of(x) >= bits_of(1)) return magnitude_of(x) == bits_of(1) ? pole(is_negative(x)) : outside_domain(x);
    return narrow_as(scaled(__log1p(__over(scaled(size_of(x), 1), minus(ONE, size_of(x)))), -1), x);
}
