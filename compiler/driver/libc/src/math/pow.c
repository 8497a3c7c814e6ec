#include "wide.h"

enum parity { FRACTIONAL, EVEN, ODD };

static enum parity parity_of(wide y) {
    if (y.exponent > 63) return EVEN;
    if (y.exponent < 0 || y.digits << y.exponent << 1) return FRACTIONAL;
    return y.digits << y.exponent ? ODD : EVEN;
}

// An error in y ln x is the result's relative error, and the product may be near a thousand. So its two large terms are
// kept exact: y times x's power of two, and y times the first nine bits of the rest of the logarithm.
wide __power(wide x, wide y) {
    wide twos = __times(y, __whole(__take_twos(&x)));
    if (twos.exponent > 11) return __exp(twos, twos);
    wide below = minus(x, ONE), above = __plus(x, ONE), s = __over(below, above), head = s;
    head.digits &= ~(bits64)0 << 55;
    wide tail = __plus(scaled(__over(minus(below, __times(head, above)), above), 1), __log_tail(s));
    int whole_twos = __nearest_whole(twos);
    wide rest = __plus(__times(y, tail), __times(minus(twos, __whole(whole_twos)), LN_2));
    return scaled(__exp(__times(y, scaled(head, 1)), rest), whole_twos);
}

double pow(double x, double y) {
    bits64 size = magnitude_of(x), one = bits_of(1);
    if (is_zero(y) || bits_of(x) == one) return 1;
    if (isnan(x) || isnan(y)) return NAN;
    if (isinf(y)) return size == one ? 1 : (size < one) == is_negative(y) ? (double)INFINITY : 0;
    enum parity parity = parity_of(__widen(y));
    int negative = is_negative(x) && parity == ODD;
    if (is_zero(x)) return is_negative(y) ? pole(negative) : with_sign(0, negative);
    if (isinf(x)) return with_sign(is_negative(y) ? 0 : x, negative);
    if (is_negative(x) && parity == FRACTIONAL) return outside_domain(x);
    return __narrow(signed_as(__power(__widen(double_of(size)), __widen(y)), negative));
}

double cbrt(double x) {
    if (!is_finite_nonzero(x)) return x;
    wide rest = __widen(double_of(magnitude_of(x)));
    int twos = rest.exponent / 3;
    wide root = __exp(__over(__log(scaled(rest, -3 * twos)), __whole(3)), __whole(0));
    return __narrow(signed_as(scaled(root, twos), is_negative(x)));
}
