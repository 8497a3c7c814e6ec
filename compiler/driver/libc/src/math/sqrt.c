#include "wide.h"

double sqrt(double x) {
    if (is_negative(x) && !is_zero(x)) return outside_domain(x);
    return is_finite_nonzero(x) ? __narrow(__root(__widen(x))) : x;
}

double hypot(double x, double y) {
    if (isinf(x) || isinf(y)) return INFINITY;
    if (isnan(x) || isnan(y)) return NAN;
    wide first = __widen(x), second = __widen(y);
    return __narrow(__root(__plus(__times(first, first), __times(second, second))));
}
