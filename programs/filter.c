// A low-pass filter, as a sum of products and again as running sums, which must agree: multiply and accumulate.
#include "benchmark.h"

enum { BOX = 8, STAGES = 4, TAPS = STAGES * (BOX - 1) + 1, SAMPLES = 1000 };

struct running_sum {
    int32_t history[BOX], total;
    unsigned oldest;
};

static int16_t taps[TAPS], signal[TAPS + SAMPLES];

static int32_t smooth(struct running_sum *stages, int32_t value) {
    for (struct running_sum *stage = stages; stage != stages + STAGES; stage++) {
        stage->total += value - stage->history[stage->oldest];
        stage->history[stage->oldest] = value;
        stage->oldest = (stage->oldest + 1) % BOX;
        value = stage->total;
    }
    return value;
}

static int32_t convolve(const int16_t *newest) {
    int32_t sum = 0;
    for (int i = 0; i < TAPS; i++) sum += (int32_t)taps[i] * newest[-i];
    return sum;
}

int main(void) {
    static struct running_sum stages[STAGES];
    for (int i = 0; i < TAPS; i++) taps[i] = smooth(stages, i == 0);
    uint32_t checksum = 0;
    int is_right = 1;
    for (int i = TAPS; i < TAPS + SAMPLES; i++) {
        signal[i] = (i & 64 ? 8000 : -8000) + (int)(next_random() & 4095);
        int32_t output = convolve(signal + i);
        is_right &= output == smooth(stages, signal[i]);
        checksum = mixed(checksum, output >> 12);
    }
    return report("output", checksum, is_right);
}
