// The transform of JPEG, there and back, in integers: nested loops over small blocks, with division and clamping.
#include "benchmark.h"

enum { SIDE = 8, BLOCKS = 12, TOLERANCE = 10 };

typedef int16_t block[SIDE][SIDE];

static block forward, backward;

// Half the cosine of so many sixteenths of pi, with 12 bits after the point.
static int cosine(unsigned angle) {
    static const int16_t quarter[] = {2048, 2009, 1892, 1703, 1448, 1138, 784, 400, 0};
    angle %= 32;
    if (angle > 16) angle = 32 - angle;
    return angle > 8 ? -quarter[16 - angle] : quarter[angle];
}

// Transforms the rows and transposes, so twice does a whole block.
static void pass(block to, block from, block basis) {
    for (int row = 0; row < SIDE; row++) {
        for (int k = 0; k < SIDE; k++) {
            int32_t sum = 2048;
            for (int i = 0; i < SIDE; i++) sum += (int32_t)from[row][i] * basis[k][i];
            to[k][row] = sum >> 12;
        }
    }
}

static int quantised(int value, int step) { return (value + (value < 0 ? -step : step) / 2) / step * step; }

int main(void) {
    for (int k = 0; k < SIDE; k++)
        for (int i = 0; i < SIDE; i++) forward[k][i] = backward[i][k] = cosine(k ? (2 * i + 1) * k : 4);
    uint32_t checksum = 0;
    int is_right = 1;
    for (int count = 0; count < BLOCKS; count++) {
        block pixels, half, result;
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) pixels[y][x] = x * count + y * 16 + (int)(next_random() & 31) - 100;
        pass(half, pixels, forward);
        pass(result, half, forward);
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) result[y][x] = quantised(result[y][x], 2 + x + y);
        pass(half, result, backward);
        pass(result, half, backward);
        for (int y = 0; y < SIDE; y++) {
            for (int x = 0; x < SIDE; x++) {
                int error = result[y][x] - pixels[y][x];
                is_right &= error >= -TOLERANCE && error <= TOLERANCE;
                checksum = mixed(checksum, result[y][x] > 127 ? 127 : result[y][x]);
            }
        }
    }
    return report("pixels", checksum, is_right);
}
