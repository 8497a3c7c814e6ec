#include "wide.h"

static double divide(double x, double y, int wants_nearest, int *low_quotient) {
    *low_quotient = 0;
    if (isnan(y)) return y;
    if (!isfinite(x) || is_zero(y)) return outside_domain(x);
    wide rest = __widen(x), divisor = __widen(y);
    if (isinf(y) || rest.exponent < divisor.exponent - 1) return x;
    // The digits have spare bits below, so both move down to make room above.
    bits64 remainder = rest.digits >> 3, step = divisor.digits >> 2;
    unsigned quotient = 0;
    for (int left = rest.exponent - divisor.exponent; left >= 0; left--) {
        remainder <<= 1, quotient <<= 1;
        if (remainder >= step) remainder -= step, quotient++;
    }
    int overshoots = wants_nearest && 2 * remainder + (quotient & 1) > step;
    if (overshoots) remainder = step - remainder, quotient++;
    *low_quotient = (int)(quotient & 7) * (rest.is_negative == divisor.is_negative ? 1 : -1);
    return __narrow((wide){remainder, divisor.exponent + 2, rest.is_negative != overshoots});
}

double fmod(double x, double y) { return divide(x, y, 0, &(int){0}); }
double remainder(double x, double y) { return divide(x, y, 1, &(int){0}); }
double remquo(double x, double y, int *quotient) { return divide(x, y, 1, quotient); }
