#include "wide.h"

// The head has 48 bits, so its multiples are exact.
#define LN_2_HEAD ((wide){0xb17217f7d1cf0000, -1, 0})
#define LN_2_TAIL ((wide){0xf35793c7673007e6, -50, 0})

// From two to this power on, every result overflows or vanishes.
enum { FAR = 11 };

static wide small_expm1(wide x) { return __times(x, __series(x, __inverse_factorials + 1, 1, 16)); }

wide __exp(wide exact, wide rest) {
    wide sum = __plus(exact, rest);
    if (sum.exponent >= FAR) return POWER_OF_TWO(sum.is_negative ? -(2 << FAR) : 2 << FAR);
    int twos = __nearest_whole(__times(sum, LOG2_E));
    wide count = __whole(twos);
    wide reduced = __plus(minus(exact, __times(count, LN_2_HEAD)), minus(rest, __times(count, LN_2_TAIL)));
    return scaled(__plus(ONE, small_expm1(reduced)), twos);
}

wide __expm1(wide x) { return x.exponent < -1 ? small_expm1(x) : minus(__exp(x, __whole(0)), ONE); }

static double at_infinity(double x, double least) { return isinf(x) && is_negative(x) ? least : x; }

double exp(double x) { return isfinite(x) ? __narrow(__exp(__widen(x), __whole(0))) : at_infinity(x, 0); }

double expm1(double x) { return isfinite(x) ? __narrow(__expm1(__widen(x))) : at_infinity(x, -1); }

double exp2(double x) {
    if (!isfinite(x)) return at_infinity(x, 0);
    wide power = __widen(x);
    int twos = power.exponent < FAR ? __nearest_whole(power) : 0;
    return __narrow(scaled(__exp(__times(minus(power, __whole(twos)), LN_2), __whole(0)), twos));
}
