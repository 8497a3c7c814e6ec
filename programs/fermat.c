// Fermat's test of the Mersenne prime 2^127 - 1, by Montgomery's multiplication: long numbers and their carries.
#include <string.h>

#include "benchmark.h"

enum { LIMBS = 8, BITS = 16 * LIMBS };

typedef struct {
    uint16_t limbs[LIMBS];
} number;

static number modulus;
// Minus the inverse of the modulus's lowest limb.
static uint16_t inverse = 1;

static void add_multiple(uint16_t *sum, const number *x, uint16_t factor) {
    uint32_t carry = 0;
    for (int i = 0; i < LIMBS; i++, carry >>= 16) sum[i] = carry += sum[i] + (uint32_t)x->limbs[i] * factor;
    for (int i = LIMBS; carry; i++, carry >>= 16) sum[i] = carry += sum[i];
}

// The product over two to the power of BITS.
static number times(const number *x, const number *y) {
    uint16_t sum[2 * LIMBS + 1] = {0}, *upper = sum + LIMBS;
    for (int i = 0; i < LIMBS; i++) {
        add_multiple(sum + i, x, y->limbs[i]);
        add_multiple(sum + i, &modulus, (unsigned)sum[i] * inverse);
    }
    number result;
    int32_t borrow = 0;
    for (int i = 0; i < LIMBS; i++, borrow >>= 16) result.limbs[i] = borrow += (int32_t)upper[i] - modulus.limbs[i];
    if (borrow) memcpy(result.limbs, upper, sizeof result.limbs);
    return result;
}

// The exponent's top bit is that of the modulus.
static number power(const number *base, const number *exponent) {
    number result = *base;
    for (int bit = BITS - 3; bit >= 0; bit--) {
        result = times(&result, &result);
        if (exponent->limbs[bit / 16] >> bit % 16 & 1) result = times(&result, base);
    }
    return result;
}

int main(void) {
    number base;
    for (int i = 0; i < LIMBS; i++) modulus.limbs[i] = 0xffff, base.limbs[i] = next_random() >> 2;
    modulus.limbs[LIMBS - 1] = 0x7fff;
    for (int i = 0; i < 4; i++) inverse *= 2u + (unsigned)inverse * modulus.limbs[0];
    number result = power(&base, &modulus);
    uint32_t checksum = 0;
    for (int i = 0; i < LIMBS; i++) checksum = mixed(checksum, result.limbs[i]);
    return report("power", checksum, !memcmp(&result, &base, sizeof base));
}
