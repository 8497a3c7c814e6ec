// Corrects errors in a convolutional code: add, compare and select.
#include "benchmark.h"

enum { MEMORY = 4, STATES = 1 << MEMORY, LENGTH = 600, DAMAGE_EVERY = 13 };

static uint8_t message[LENGTH], received[LENGTH], outputs[2 * STATES];
// For each step and state, the oldest bit of the best way there.
static uint16_t choices[LENGTH];

static int parity(unsigned bits) { return bits ? (int)(bits & 1) ^ parity(bits >> 1) : 0; }

static int difference(unsigned x, unsigned y) { return ((x ^ y) & 1) + ((x ^ y) >> 1); }

// Gives the number of bits that were wrong on the best way to the state zero.
static int decode(void) {
    int first[STATES], second[STATES], *costs = first, *next = second;
    for (int state = 0; state < STATES; state++) costs[state] = state ? LENGTH : 0;
    for (int step = 0; step < LENGTH; step++) {
        for (unsigned state = 0; state < STATES; state++) {
            int by_zero = costs[state / 2] + difference(outputs[state], received[step]);
            int by_one = costs[(state + STATES) / 2] + difference(outputs[state + STATES], received[step]);
            next[state] = by_one < by_zero ? by_one : by_zero;
            choices[step] |= (unsigned)(by_one < by_zero) << state;
        }
        int *spent = costs;
        costs = next;
        next = spent;
    }
    return costs[0];
}

int main(void) {
    for (unsigned bits = 0; bits < 2 * STATES; bits++) outputs[bits] = parity(bits & 023) << 1 | parity(bits & 035);
    for (unsigned step = 0, bits = 0; step < LENGTH; step++) {
        message[step] = step < LENGTH - MEMORY && next_random() & 8;
        bits = (bits << 1 | message[step]) % (2 * STATES);
        received[step] = outputs[bits] ^ (step % DAMAGE_EVERY ? 0 : 1 + (step & 1));
    }
    int corrected = decode(), is_right = 1;
    for (unsigned step = LENGTH, state = 0; step--;) {
        is_right &= (state & 1) == message[step];
        state = (state | (choices[step] >> state & 1) << MEMORY) / 2;
    }
    return report("corrected", corrected, is_right);
}
