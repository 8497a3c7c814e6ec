#include "wide.h"

// The bits of 2 / pi, from 64 places before the point.
static const bits64 TWO_OVER_PI[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};

static bits64 window(unsigned place) {
    return TWO_OVER_PI[place / 64] << place % 64 | TWO_OVER_PI[place / 64 + 1] >> 1 >> (63 - place % 64);
}

// Takes the nearest whole number of quarter turns from an angle, and gives that number's low bits. As Payne and Hanek
// observed, only a window of 2 / pi matters: the bits before it make whole turns.
static unsigned reduce(wide *angle) {
    if (is_smaller(*angle, scaled(HALF_PI, -1))) return 0;
    bits64 digits = angle->digits >> (63 - FRACTION_BITS);
    unsigned place = angle->exponent - FRACTION_BITS + 62;
    bits64 middle = window(place + 64), carried = __upper_product(digits, window(place + 128));
    bits64 low = digits * middle + carried;
    bits64 high = digits * window(place) + __upper_product(digits, middle) + (low < carried);
    int is_short = high >> 61 & 1;
    unsigned quarters = (high >> 62) + is_short;
    if (is_short) high = ~high, low = ~low;
    wide rest = __plus(__normal(high << 2, -1, 0), __normal(low, -63, 0));
    int was_negative = angle->is_negative;
    *angle = signed_as(__times(rest, HALF_PI), is_short != was_negative);
    return was_negative ? -quarters : quarters;
}

static wide sine(wide angle, unsigned quarters) {
    wide step = signed_as(__times(angle, angle), 1);
    wide result = quarters & 1 ? __series(step, __inverse_factorials, 2, 11)
                               : __times(angle, __series(step, __inverse_factorials + 1, 2, 10));
    return signed_as(result, result.is_negative != ((quarters & 2) != 0));
}

static double shifted_sine(double x, unsigned quarters) {
    if (!isfinite(x)) return outside_domain(x);
    wide angle = __widen(x);
    quarters += reduce(&angle);
    return __narrow(sine(angle, quarters));
}

double sin(double x) { return shifted_sine(x, 0); }

double cos(double x) { return shifted_sine(x, 1); }

double tan(double x) {
    if (!isfinite(x)) return outside_domain(x);
    wide angle = __widen(x);
    unsigned quarters = reduce(&angle);
    return __narrow(__over(sine(angle, quarters), sine(angle, quarters + 1)));
}
