#include "twin.h"

enum { FRACTION_BITS = 10, ONE = 1 << FRACTION_BITS, MAX_STEPS = 200000 };

static i16 times(i16 a, i16 b) {
    return (i32)a * b >> FRACTION_BITS;
}

static i64 steps_to_escape(i16 real, i16 imaginary) {
    i16 x = real, y = imaginary;
    for (i64 step = 0; step < MAX_STEPS; step++) {
        if (x > 2 * ONE || x < -2 * ONE || y > 2 * ONE || y < -2 * ONE) return step;
        i16 xx = times(x, x), yy = times(y, y);
        if ((i16)(xx + yy) > 4 * ONE) return step;
        y = 2 * times(x, y) + imaginary;
        x = xx - yy + real;
    }
    return MAX_STEPS;
}

int main(void) {
    for (i16 imaginary = -ONE; imaginary <= ONE; imaginary += ONE / 8) {
        for (i16 real = -2 * ONE; real <= ONE / 2; real += ONE / 16) {
            put("..,,--~~==++**%#"[steps_to_escape(real, imaginary) & 15]);
        }
        put('\n');
    }
}
