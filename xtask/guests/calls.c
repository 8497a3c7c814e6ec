/* Little but calls and returns: recursion of three shapes. */
#include "guest.h"

static NOINLINE u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

static NOINLINE int takeuchi(int x, int y, int z) {
    return y >= x ? z : takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y));
}

static NOINLINE u32 hanoi(u32 discs, u32 from, u32 to, u32 moves) {
    if (discs == 0) return moves;
    u32 spare = 3 - from - to;
    return hanoi(discs - 1, spare, to, hanoi(discs - 1, from, spare, moves) * 3 + to);
}

int main(void) {
    u32 hash = 0;
    for (u32 round = 0; round < SIZE; round++) {
        hash = mix(hash, fibonacci(15 + round % 3));
        hash = mix(hash, takeuchi(12, 8, 4 + round % 2));
        hash = mix(hash, hanoi(10, 0, 2, round));
    }
    return report(hash);
}
