/* Over 100 KiB of hot code: 512 unlike functions, called through a table. */
#include "guest.h"

static u32 table[1024];

#define STEP(n, k)                                                                                                    \
    x += table[(y + n * k) % 1024] ^ (n * 40503u + k);                                                                 \
    if ((i + k) & (1 << (n + k) % 3)) y ^= x >> (1 + (n + k) % 13);                                                    \
    else table[(x >> (n % 7)) % 1024] += y + k;

#define DEFINE(n)                                                                                                      \
    static u32 stage##n(u32 x) {                                                                                       \
        u32 y = n;                                                                                                     \
        for (u32 i = 0; i < 3 + n % 4; i++) {                                                                          \
            STEP(n, 1) STEP(n, 2) STEP(n, 3)                                                                           \
        }                                                                                                              \
        return x + y;                                                                                                  \
    }
#define NAME(n) stage##n,

#define EIGHT(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define SIXTY_FOUR(each, n)                                                                                            \
    EIGHT(each, n##0) EIGHT(each, n##1) EIGHT(each, n##2) EIGHT(each, n##3)                                            \
    EIGHT(each, n##4) EIGHT(each, n##5) EIGHT(each, n##6) EIGHT(each, n##7)
#define ALL(each)                                                                                                      \
    SIXTY_FOUR(each, 1) SIXTY_FOUR(each, 2) SIXTY_FOUR(each, 3) SIXTY_FOUR(each, 4)                                    \
    SIXTY_FOUR(each, 5) SIXTY_FOUR(each, 6) SIXTY_FOUR(each, 7) SIXTY_FOUR(each, 8)

ALL(DEFINE)

static u32 (*const stages[])(u32) = {ALL(NAME)};

int main(void) {
    u32 hash = 1;
    for (u32 round = 0; round < SIZE; round++)
        for (u32 stage = 0; stage < sizeof stages / sizeof *stages; stage++) hash = stages[stage](hash);
    return report(hash);
}
