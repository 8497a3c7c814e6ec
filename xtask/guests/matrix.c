/* Tight loops of multiplications: repeated matrix products. */
#include "guest.h"

#define N 32

typedef u32 Matrix[N][N];

static NOINLINE void multiply(Matrix product, Matrix left, Matrix right) {
    for (int row = 0; row < N; row++)
        for (int column = 0; column < N; column++) {
            u32 sum = row;
            for (int k = 0; k < N; k++) sum += left[row][k] * right[k][column];
            product[row][column] = sum;
        }
}

int main(void) {
    static Matrix factor, powers[2];
    for (int i = 0; i < N * N; i++) factor[i / N][i % N] = powers[0][i % N][i / N] = next_random();
    for (u32 round = 0; round < SIZE; round++) multiply(powers[~round & 1], powers[round & 1], factor);
    return report(powers[SIZE & 1][N - 1][N / 2]);
}
