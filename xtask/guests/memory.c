/* Bound by memory: streams through, and gathers from, arrays that no cache holds. */
#include "guest.h"

#define WORDS (SIZE < 100 ? 1 << 12 : 1 << 22)

static u32 first[WORDS], second[WORDS], places[WORDS];

int main(void) {
    u32 hash = 0;
    for (u32 i = 0; i < WORDS; i++) first[i] = i, places[i] = next_random() % WORDS;
    for (u32 round = 0; round <= SIZE / 100; round++) {
        for (u32 i = 0; i < WORDS; i++) second[i] = first[i] * 3 + places[i];
        for (u32 i = 0; i < WORDS; i++) first[i] += second[places[i]];
        for (u32 i = 0; i < WORDS; i++) hash += first[i] >> (round & 7);
    }
    return report(hash);
}
