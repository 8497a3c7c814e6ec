#include "wide.h"

// A magnitude of 128 bits, times two to the `power`.
struct exact {
    bits64 high, low;
    int power, is_negative;
};

// The factors' digits end in zeros, so the top bit can be kept free for a carry.
static struct exact product(wide x, wide y) {
    bits64 half = y.digits >> 1;
    int power = x.exponent + y.exponent - 125;
    return (struct exact){__upper_product(x.digits, half), x.digits * half, power, x.is_negative != y.is_negative};
}

// The lowest bit remembers whether anything was lost.
static void raise_power(struct exact *x, int power) {
    for (; x->power < power && (x->high || x->low > 1); x->power++, x->high >>= 1)
        x->low = x->high << 63 | x->low >> 1 | (x->low & 1);
}

static bits64 fused(double x, double y, double z, int width) {
    struct exact a = product(__widen(x), __widen(y)), b = product(__widen(z), ONE), held;
    int power = a.power > b.power ? a.power : b.power;
    raise_power(&a, power);
    raise_power(&b, power);
    if (a.high != b.high ? a.high < b.high : a.low < b.low) held = a, a = b, b = held;
    if (a.is_negative == b.is_negative) a.low += b.low, a.high += b.high + (a.low < b.low);
    else a.high -= b.high + (a.low < b.low), a.low -= b.low;
    if (!a.high && !a.low) return 0;
    for (; a.high < SIGN_BIT; power--, a.low <<= 1) a.high = a.high << 1 | a.low >> 63;
    return (bits64)a.is_negative << (width - 1) | __nearest_float(a.high | (a.low != 0), power + 64, width);
}

double fma(double x, double y, double z) {
    if (!is_finite_nonzero(x) || !is_finite_nonzero(y)) return x * y + z;
    return isfinite(z) ? double_of(fused(x, y, z, 64)) : z;
}

float fmaf(float x, float y, float z) {
    if (!is_finite_nonzero(x) || !is_finite_nonzero(y)) return x * y + z;
    return isfinite(z) ? float_of(fused(x, y, z, 32)) : z;
}
