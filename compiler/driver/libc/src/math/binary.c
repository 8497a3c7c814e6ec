#include "binary.h"

#include <errno.h>

bits64 __nearest_float(bits64 digits, long power, int width) {
    if (!digits) return 0;
    int fraction_bits = width == 64 ? FRACTION_BITS : __FLT_MANT_DIG__ - 1;
    int bias = width == 64 ? BIAS : __FLT_MAX_EXP__ - 1;
    bits64 infinity = (bits64)(2 * bias + 1) << fraction_bits, bits;
    for (; !(digits >> 56); power -= 8) digits <<= 8;
    for (; digits < SIGN_BIT; power--) digits <<= 1;
    long exponent = power + 63 + bias;
    bits64 rounded = shift_rounding(digits, 63 - fraction_bits);
    if (exponent > 2 * bias) {
        bits = infinity;
    } else if (exponent > 0 || (exponent == 0 && rounded >> fraction_bits > 1)) {
        // The leading one, and any carry out of the fraction, add to the exponent.
        bits = ((bits64)(exponent - 1) << fraction_bits) + rounded;
    } else {
        long surplus = 64 - fraction_bits - exponent;
        if (surplus > 64 || digits << (64 - surplus)) errno = ERANGE;
        bits = surplus > 64 ? 0 : shift_rounding(digits, surplus);
    }
    if (bits == infinity) errno = ERANGE;
    return bits;
}
