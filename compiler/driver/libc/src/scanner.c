#include "scanner.h"

#include <errno.h>

int __look(struct scanner *s) {
    if (s->taken == s->limit) return EOF;
    if (!s->text) return __next_input(s->stream, 0);
    return s->text[s->taken] ? (unsigned char)s->text[s->taken] : EOF;
}

int __advance(struct scanner *s) {
    s->taken++;
    return s->text ? (unsigned char)s->text[s->taken - 1] : __next_input(s->stream, 1);
}

void __skip_space(struct scanner *s) {
    while (isspace(__look(s))) __advance(s);
}

int __accept(struct scanner *s, char small) { return tolower(__look(s)) == small && __advance(s); }

int __scan_sign(struct scanner *s) { return !__accept(s, '+') && __accept(s, '-'); }

int __scan_digit(struct scanner *s, int base) {
    int character = __look(s);
    int digit = isdigit(character) ? character - '0' : isalpha(character) ? tolower(character) - 'a' + 10 : base;
    if (digit >= base) return -1;
    __advance(s);
    return digit;
}

unsigned long long __scan_integer(struct scanner *s, int base, int is_signed, unsigned long long most) {
    int is_negative = __scan_sign(s), overflows = 0;
    if (__accept(s, '0')) {
        s->matched = s->taken;
        if ((base == 0 || base == 16) && __accept(s, 'x')) base = 16;
        if (base == 0) base = 8;
    }
    if (base == 0) base = 10;
    if (is_signed) most = most / 2 + is_negative;
    unsigned long long value = 0;
    for (int digit; (digit = __scan_digit(s, base)) >= 0; s->matched = s->taken) {
        // No base is above 64, so the division is needed only near the limit.
        overflows |= value >= most / 64 && value > (most - digit) / base;
        value = value * base + digit;
    }
    if (overflows) errno = ERANGE, value = most, is_negative &= is_signed;
    return is_negative ? -value : value;
}
