/* Wide products and divisions: a fixed-point Mandelbrot set, and modular powers. */
#include "guest.h"

#define POINT 24

static int times(int x, int y) { return (long long)x * y >> POINT; }

static u32 escape_time(int real, int imaginary) {
    int x = 0, y = 0;
    u32 steps = 0;
    for (; steps < 64 && times(x, x) + times(y, y) <= 4 << POINT; steps++) {
        int next = times(x, x) - times(y, y) + real;
        y = 2 * times(x, y) + imaginary;
        x = next;
    }
    return steps;
}

static u32 power(u32 base, u32 exponent, u32 modulus) {
    u32 result = 1;
    for (; exponent; exponent >>= 1, base = base * base % modulus)
        if (exponent & 1) result = result * base % modulus;
    return result;
}

int main(void) {
    u32 hash = 0;
    for (u32 round = 0; round < SIZE; round++) {
        for (int i = 0; i < 256; i++)
            hash += escape_time((i % 16 - 11) * (3 << (POINT - 4)) + round, (i / 16 - 8) * (1 << (POINT - 3)));
        for (u32 modulus = 40001; modulus < 40101; modulus += 2)
            hash = mix(hash, power(2 + round % 999, modulus - 1, modulus));
    }
    return report(hash);
}
