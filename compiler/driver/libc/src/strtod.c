// Reads floats, rounding correctly however many digits there are.
#include <stdlib.h>

#include "decimal.h"
#include "scanner.h"

// Every number of this many decimal digits fits in 64 bits, and has several more than a double.
enum { WHOLE_DIGITS = 19 };
// Beyond this power of ten, or its inverse, all numbers overflow or vanish alike.
enum { FAR_POINT = 400 };

static int accept_word(struct scanner *s, const char *word) {
    while (*word)
        if (!__accept(s, *word++)) return 0;
    s->matched = s->taken;
    return 1;
}

static long scan_exponent(struct scanner *s) {
    int is_negative = __scan_sign(s);
    long value = 0;
    for (int digit; (digit = __scan_digit(s, 10)) >= 0; s->matched = s->taken)
        if (value < __LONG_MAX__ / 32) value = value * 10 + digit;
    return is_negative ? -value : value;
}

// Gives the place of the point. `has_digits` tells of a zero that was read already.
static long scan_digits(struct scanner *s, struct decimal *d, int base, int has_digits) {
    long point = 0;
    d->count = d->is_cut = 0;
    for (int is_fraction = 0;;) {
        int digit = __scan_digit(s, base);
        if (digit < 0) {
            if (is_fraction || !__accept(s, '.')) return point;
            is_fraction = 1;
        } else {
            has_digits = 1;
            if (digit || d->count) append_digit(d, digit), point += !is_fraction;
            else point -= is_fraction;
        }
        if (has_digits) s->matched = s->taken;
    }
}

// The first digits as a number, whose lowest bit remembers whether any of the rest is not zero.
static bits64 leading_digits(struct decimal *d, int count, unsigned base) {
    bits64 value = 0;
    drop_zeros(d);
    for (int index = 0; index < count; index++) value = value * base + digit_at(d, index);
    return value | (d->is_cut || d->count > count);
}

static bits64 scan_finite(struct scanner *s, int width) {
    struct decimal d;
    int has_zero = accept_word(s, "0"), is_hexadecimal = has_zero && __accept(s, 'x');
    size_t start = s->taken;
    long point = scan_digits(s, &d, is_hexadecimal ? 16 : 10, has_zero && !is_hexadecimal), exponent = 0;
    int has_digits = s->matched > start || (has_zero && !is_hexadecimal);
    if (has_digits && __accept(s, is_hexadecimal ? 'p' : 'e')) exponent = scan_exponent(s);
    if (!d.count) return 0;
    if (is_hexadecimal) return __nearest_float(leading_digits(&d, 16, 16), 4 * (point - 16) + exponent, width);
    point += exponent;
    d.point = point > FAR_POINT ? FAR_POINT : point < -FAR_POINT ? -FAR_POINT : point;
    // Three bits are less than a digit, so this never overshoots.
    for (exponent = 0; d.point != WHOLE_DIGITS;) {
        int power = 3 * (WHOLE_DIGITS - d.point);
        __scale_decimal(&d, power);
        exponent -= power;
    }
    return __nearest_float(leading_digits(&d, WHOLE_DIGITS, 10), exponent, width);
}

bits64 __scan_float(struct scanner *s, int width) {
    bits64 sign = (bits64)__scan_sign(s) << (width - 1), infinity = width == 64 ? INFINITE_BITS : 0x7f800000;
    int first = tolower(__look(s));
    if (first == 'i') {
        if (!accept_word(s, "inf")) return 0;
        accept_word(s, "inity");
        return sign | infinity;
    }
    if (first == 'n') {
        if (!accept_word(s, "nan")) return 0;
        if (__accept(s, '(')) {
            while (__scan_digit(s, 36) >= 0 || __accept(s, '_')) {}
            accept_word(s, ")");
        }
        return sign | infinity | infinity >> 1;
    }
    bits64 magnitude = scan_finite(s, width);
    return s->matched ? sign | magnitude : 0;
}

static bits64 convert(const char *text, char **end, int width) {
    struct scanner s = scanner_of(text);
    __skip_space(&s);
    bits64 bits = __scan_float(&s, width);
    if (end) *end = (char *)text + s.matched;
    return bits;
}

float strtof(const char *text, char **end) { return float_of(convert(text, end, 32)); }
double strtod(const char *text, char **end) { return double_of(convert(text, end, 64)); }
long double strtold(const char *text, char **end) { return strtod(text, end); }
double atof(const char *text) { return strtod(text, NULL); }
