#include "wide.h"

#define TWO_OVER_ROOT_PI ((wide){0x906eba8214db688d, 0, 0})

// Below this the series is used, and from it on the continued fraction.
#define CHANGEOVER 1.25

// The derivative of erf. The square is split so that its larger part is exact.
static wide slope(wide x) {
    wide head = x;
    head.digits &= ~(bits64)0 << 34;
    wide rest = __times(minus(x, head), __plus(x, head));
    return __times(TWO_OVER_ROOT_PI, __exp(signed_as(__times(head, head), 1), signed_as(rest, 1)));
}

// Over the slope, erf x is the sum of x (2 x^2)^n / (1 * 3 * ... * (2n + 1)), in which nothing cancels.
static wide by_series(wide x) {
    wide step = scaled(__times(x, x), 1), sum = ONE;
    for (int odd = 55; odd > 1; odd -= 2) sum = __plus(ONE, __over(__times(sum, step), __whole(odd)));
    return __times(slope(x), __times(x, sum));
}

// Laplace's continued fraction for erfc, which needs fewer levels as x grows.
static wide by_fraction(wide x) {
    wide denominator = x;
    for (int level = x.exponent < 3 ? 200 >> x.exponent : 16; level; level--)
        denominator = __plus(x, __over(scaled(__whole(level), -1), denominator));
    return __over(slope(x), scaled(denominator, 1));
}

// Gives erf or erfc of the magnitude.
static wide error_function(double x, int is_complement) {
    int is_small = magnitude_of(x) < bits_of(CHANGEOVER);
    wide size = isinf(x) ? POWER_OF_TWO(BIAS) : signed_as(__widen(x), 0);
    wide result = is_small ? by_series(size) : by_fraction(size);
    return is_small == is_complement ? minus(ONE, result) : result;
}

double erf(double x) { return isnan(x) ? x : __narrow(signed_as(error_function(x, 0), is_negative(x))); }

double erfc(double x) {
    if (isnan(x) || x == INFINITY) return isnan(x) ? x : 0;
    return __narrow(is_negative(x) ? __plus(ONE, error_function(x, 0)) : error_function(x, 1));
}
