#include "wide.h"

#define TAN_OF_PI_OVER_8 ((wide){0xd413cccfe7799211, -2, 0})

static wide small_atan(wide x) { return __times(x, __series(signed_as(__times(x, x), 1), __inverse_odds, 1, 24)); }

// For 0 <= y <= x.
static wide first_octant(wide y, wide x) {
    if (!y.digits) return y;
    if (is_smaller(y, __times(x, TAN_OF_PI_OVER_8))) return small_atan(__over(y, x));
    return minus(scaled(HALF_PI, -1), small_atan(__over(minus(x, y), __plus(x, y))));
}

static double angle_of(wide y, wide x) {
    wide up = signed_as(y, 0), across = signed_as(x, 0);
    wide angle = is_smaller(across, up) ? minus(HALF_PI, first_octant(across, up)) : first_octant(up, across);
    if (x.is_negative) angle = minus(scaled(HALF_PI, 1), angle);
    return __narrow(signed_as(angle, y.is_negative));
}

static wide other_side(wide x) { return __root(__times(minus(ONE, x), __plus(ONE, x))); }

// Beside an infinity, every finite number is as good as zero.
static double direction(double x) { return with_sign(isinf(x) ? 1.0 : 0.0, is_negative(x)); }

double atan2(double y, double x) {
    if (isnan(x) || isnan(y)) return NAN;
    if (isinf(x) || isinf(y)) y = direction(y), x = direction(x);
    return angle_of(__widen(y), __widen(x));
}

double atan(double x) { return atan2(x, 1); }

double asin(double x) {
    return magnitude_of(x) > bits_of(1) ? outside_domain(x) : angle_of(__widen(x), other_side(__widen(x)));
}

double acos(double x) {
    return magnitude_of(x) > bits_of(1) ? outside_domain(x) : angle_of(other_side(__widen(x)), __widen(x));
}
