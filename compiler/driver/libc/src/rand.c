// A linear congruential generator, which gives the same numbers on every machine.
#include <stdlib.h>

static __UINT32_TYPE__ state = 1;

void srand(unsigned seed) { state = seed; }

int rand(void) {
    state = state * 1664525 + 1013904223;
    return state >> 17;
}
