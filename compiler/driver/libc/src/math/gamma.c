#include "wide.h"

#define ROOT_OF_TWO_PI ((wide){0xa06c98ffb1382cb3, 1, 0})

// Stirling's series is good enough from here up.
enum { LARGE_EXPONENT = 4 };
// Beyond this either way, every result overflows or vanishes.
#define FAR 200

// The magnitudes of B(2k) / (2k (2k - 1)), for Bernoulli's numbers B.
static const bits64 STIRLING[] = {
    SIGN_BIT / 12,   SIGN_BIT / 360,          SIGN_BIT / 1260, SIGN_BIT / 1680,
    SIGN_BIT / 1188, SIGN_BIT / 360360 * 691, SIGN_BIT / 156,
};

static wide large_gamma(wide x) {
    wide inverse = __over(ONE, x);
    wide correction = __times(inverse, __series(signed_as(__times(inverse, inverse), 1), STIRLING, 1, 7));
    return __times(__times(ROOT_OF_TWO_PI, __power(x, minus(x, POWER_OF_TWO(-1)))), __exp(signed_as(x, 1), correction));
}

double tgamma(double x) {
    if (isnan(x) || x == INFINITY) return x;
    if (is_zero(x)) return pole(is_negative(x));
    if (x < 0 && x == floor(x)) return outside_domain(x);
    if (x > FAR) return pole(0);
    if (x < -FAR) return errno = ERANGE, with_sign(0, (long long)x % 2 == 0);
    wide start = __widen(x), next = start, product = ONE;
    for (int steps = 1; next.is_negative || next.exponent < LARGE_EXPONENT; steps++) {
        product = __times(product, next);
        next = __plus(start, __whole(steps));
    }
    return __narrow(__over(large_gamma(next), product));
}
