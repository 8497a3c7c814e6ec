#include "wide.h"

// Below that of any other number, yet twice it fits in 16 bits.
enum { ZERO_EXPONENT = -16000 };

bits64 __upper_product(bits64 x, bits64 y) {
    bits32 x_low = x, x_high = x >> 32, y_low = y, y_high = y >> 32;
    bits64 first = (bits64)x_high * y_low + ((bits64)x_low * y_low >> 32);
    bits64 second = (bits64)x_low * y_high + (bits32)first;
    return (bits64)x_high * y_high + (first >> 32) + (second >> 32);
}

wide __normal(bits64 digits, int exponent, int is_negative) {
    if (!digits) return (wide){0, ZERO_EXPONENT, is_negative};
    for (; !(digits >> 56); exponent -= 8) digits <<= 8;
    for (; digits < SIGN_BIT; exponent--) digits <<= 1;
    return (wide){digits, exponent, is_negative};
}

wide __widen(double x) {
    bits64 magnitude = magnitude_of(x);
    return __normal(digits_of(magnitude) << (63 - FRACTION_BITS), exponent_of(magnitude), is_negative(x));
}

wide __whole(int n) { return __normal((bits64)(n < 0 ? -n : n) << 48, 15, n < 0); }

double __narrow(wide x) { return with_sign(double_of(__nearest_float(x.digits, x.exponent - 63, 64)), x.is_negative); }

int __nearest_whole(wide x) {
    int magnitude = x.exponent < -1 ? 0 : shift_rounding(x.digits, 63 - x.exponent);
    return x.is_negative ? -magnitude : magnitude;
}

wide __plus(wide x, wide y) {
    const wide *large = &x, *small = &y;
    if (is_smaller(x, y)) large = &y, small = &x;
    int distance = large->exponent - small->exponent;
    bits64 aligned = distance < 64 ? small->digits >> distance : 0, sum = large->digits + aligned;
    if (x.is_negative != y.is_negative) return __normal(large->digits - aligned, large->exponent, large->is_negative);
    if (sum < aligned) return (wide){SIGN_BIT | sum >> 1, large->exponent + 1, x.is_negative};
    return (wide){sum, large->exponent, x.is_negative};
}

wide __times(wide x, wide y) {
    bits64 upper = __upper_product(x.digits, y.digits);
    int exponent = x.exponent + y.exponent + 1;
    if (upper < SIGN_BIT) upper = upper << 1 | x.digits * y.digits >> 63, exponent--;
    return __normal(upper, exponent, x.is_negative != y.is_negative);
}

wide __over(wide x, wide y) {
    bits64 quotient = 0, remainder = x.digits;
    int exponent = x.exponent - y.exponent + 64;
    for (int carry = 0; x.digits && quotient < SIGN_BIT; exponent--) {
        quotient <<= 1;
        if (carry || remainder >= y.digits) remainder -= y.digits, quotient |= 1;
        carry = remainder >> 63;
        remainder <<= 1;
    }
    return __normal(quotient, exponent, x.is_negative != y.is_negative);
}

wide __root(wide x) {
    bits64 rest = x.exponent & 1 ? x.digits : x.digits >> 1, remainder = 0, four_roots = 0;
    for (int left = 61; left; left--, rest <<= 2) {
        remainder = remainder << 2 | rest >> 62;
        if (remainder > four_roots) remainder -= four_roots + 1, four_roots += 2;
        four_roots <<= 1;
    }
    return __normal(four_roots << 1 | (remainder != 0), x.exponent >> 1, 0);
}

wide __series(wide x, const bits64 *coefficients, int stride, int count) {
    bits64 fraction = x.exponent < -64 ? 0 : x.digits >> (-1 - x.exponent), sum = 0;
    for (const bits64 *next = coefficients + (count - 1) * stride;; next -= stride) {
        sum = x.is_negative ? *next - sum : *next + sum;
        if (next == coefficients) return __normal(sum, 0, 0);
        sum = __upper_product(sum, fraction);
    }
}

#define OVER(n) (SIGN_BIT / (n))

const bits64 __inverse_factorials[21] = {
    OVER(1), OVER(1), OVER(2), OVER(6), OVER(24), OVER(120), OVER(720), OVER(5040), OVER(40320), OVER(362880),
    OVER(3628800), OVER(39916800), OVER(479001600), OVER(6227020800), OVER(87178291200), OVER(1307674368000),
    OVER(20922789888000), OVER(355687428096000), OVER(6402373705728000), OVER(121645100408832000),
    OVER(2432902008176640000),
};

const bits64 __inverse_odds[24] = {
    OVER(1),  OVER(3),  OVER(5),  OVER(7),  OVER(9),  OVER(11), OVER(13), OVER(15),
    OVER(17), OVER(19), OVER(21), OVER(23), OVER(25), OVER(27), OVER(29), OVER(31),
    OVER(33), OVER(35), OVER(37), OVER(39), OVER(41), OVER(43), OVER(45), OVER(47),
};
