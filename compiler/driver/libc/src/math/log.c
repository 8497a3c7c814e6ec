#include "wide.h"

#define LOG10_E ((wide){0xde5bd8a937287195, -2, 0})
#define ROOT_2_DIGITS 0xb504f333f9de6484

int __take_twos(wide *x) {
    int twos = x->exponent + (x->digits > ROOT_2_DIGITS);
    x->exponent -= twos;
    return twos;
}

wide __log_tail(wide s) {
    wide square = __times(s, s);
    return __times(__times(scaled(s, 1), square), __series(square, __inverse_odds + 1, 1, 13));
}

static wide log_near_one(wide excess) {
    wide s = __over(excess, __plus(excess, POWER_OF_TWO(1)));
    return __plus(scaled(s, 1), __log_tail(s));
}

wide __log(wide x) {
    int twos = __take_twos(&x);
    return __plus(__times(__whole(twos), LN_2), log_near_one(minus(x, ONE)));
}

wide __log1p(wide x) { return x.exponent < -2 ? log_near_one(x) : __log(__plus(x, ONE)); }

static double log_times(double x, wide factor) {
    if (is_zero(x)) return pole(1);
    if (is_negative(x)) return outside_domain(x);
    return isfinite(x) ? __narrow(__times(__log(__widen(x)), factor)) : x;
}

double log(double x) { return log_times(x, ONE); }
double log2(double x) { return log_times(x, LOG2_E); }
double log10(double x) { return log_times(x, LOG10_E); }

double log1p(double x) {
    if (x <= -1) return x == -1 ? pole(1) : outside_domain(x);
    return is_finite_nonzero(x) ? __narrow(__log1p(__widen(x))) : x;
}
