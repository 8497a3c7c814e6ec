#include "twin.h"

enum { DIGITS = 8000, TERMS_PER_ROUND = 14, TERMS = DIGITS / 4 * TERMS_PER_ROUND, BASE = 10000 };

static u16 remainders[TERMS + 1];

static void print_four(u16 four) {
    for (u16 place = 1000; place != 0; place /= 10) put('0' + four / place % 10);
}

int main(void) {
    for (i64 i = 0; i < TERMS; i++) remainders[i] = BASE / 5;
    u16 pending = 0;
    for (u16 terms = TERMS; terms != 0; terms -= TERMS_PER_ROUND) {
        u32 carry = 0;
        for (u16 i = terms; i != 0; i--) {
            carry = carry * i + (u32)remainders[i] * BASE;
            remainders[i] = carry % (u16)(2 * i - 1);
            carry /= (u16)(2 * i - 1);
        }
        print_four(pending + (u16)(carry / BASE));
        pending = carry % BASE;
    }
    put('\n');
}
