#include "check.h"

static const double third = 1.0 / 3;
static float table[] = {0x1.8p1f, 1e-1, 3};

static float halve(x) float x;
{
    return x / 2;
}

static void test(void) {
    volatile float zero = 0, nan = __builtin_nanf("");
    CHECK(third * 3 == 1 && table[0] == table[2] && table[1] == 0.1f && table[1] != 0.1);
    CHECK(halve(5.0f) == 2.5 && (int)-table[0] == -3 && !-zero && (_Bool)table[1] && nan);
    CHECK(nan != nan && !(nan < 1) && __builtin_isnan(nan) && __builtin_isunordered(nan, zero));
    CHECK(__builtin_signbit(-zero) && __builtin_isinf(1 / zero) && !__builtin_isnormal(zero));
    CHECK(__builtin_copysignf(2, -zero) == -2 && __builtin_fabsf(-table[0]) == 3);
    int whole = 7;
    whole *= 0.5f;
    CHECK(whole == 3 && table[2]++ == 3 && table[2] == 4);
}
