// A fixed-point Fourier transform, which must find two tones in noise: 16-bit products and strided access.
#include "benchmark.h"

enum { BITS = 8, SIZE = 1 << BITS, FRAMES = 4 };

typedef struct {
    int16_t real, imaginary;
} complex;

static complex turns[SIZE], data[SIZE];

// Both have 14 bits after the point.
static complex times(complex x, complex y) {
    int32_t real = (int32_t)x.real * y.real - (int32_t)x.imaginary * y.imaginary;
    int32_t imaginary = (int32_t)x.real * y.imaginary + (int32_t)x.imaginary * y.real;
    return (complex){(real + 0x2000) >> 14, (imaginary + 0x2000) >> 14};
}

static unsigned reversed(unsigned index) {
    unsigned result = 0;
    for (int bit = 0; bit < BITS; bit++, index >>= 1) result = result << 1 | (index & 1);
    return result;
}

// Takes its input in bit-reversed order. Each stage halves the values, so that none overflows.
static void transform(void) {
    for (int half = 1, stride = SIZE / 2; half < SIZE; half *= 2, stride /= 2) {
        for (int k = 0; k < half; k++) {
            for (int i = k; i < SIZE; i += 2 * half) {
                complex even = data[i], odd = times(data[i + half], turns[k * stride]);
                data[i] = (complex){(even.real + odd.real) >> 1, (even.imaginary + odd.imaginary) >> 1};
                data[i + half] = (complex){(even.real - odd.real) >> 1, (even.imaginary - odd.imaginary) >> 1};
            }
        }
    }
}

int main(void) {
    turns[0].real = 1 << 14;
    for (int i = 1; i < SIZE; i++) turns[i] = times(turns[i - 1], (complex){16379, -402});
    uint32_t checksum = 0;
    int is_right = 1;
    for (int frame = 0; frame < FRAMES; frame++) {
        int low = 5 + 3 * frame, high = 90 - 7 * frame;
        for (int i = 0; i < SIZE; i++) {
            int tones = turns[i * low % SIZE].real / 4 + turns[i * high % SIZE].imaginary / 8;
            data[reversed(i)] = (complex){tones + (int)(next_random() & 511) - 256, 0};
        }
        transform();
        for (int i = 0; i < SIZE / 2; i++) {
            int32_t power = (int32_t)data[i].real * data[i].real + (int32_t)data[i].imaginary * data[i].imaginary;
            is_right &= (power > 100000) == (i == low || i == high);
            checksum = mixed(mixed(checksum, data[i].real), data[i].imaginary);
        }
    }
    return report("spectra", checksum, is_right);
}
