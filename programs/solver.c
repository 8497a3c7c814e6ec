// Solves linear systems by elimination with pivoting, for known answers: arithmetic on floats, in matrices.
#include <math.h>

#include "benchmark.h"

enum { SIZE = 8, SYSTEMS = 3 };

// The right-hand side is the last column, and becomes the solution.
static void solve(float *rows[SIZE]) {
    for (int column = 0; column < SIZE; column++) {
        int best = column;
        for (int row = column + 1; row < SIZE; row++)
            if (fabsf(rows[row][column]) > fabsf(rows[best][column])) best = row;
        float *pivot = rows[best];
        rows[best] = rows[column];
        rows[column] = pivot;
        for (int row = column + 1; row < SIZE; row++) {
            float factor = rows[row][column] / pivot[column];
            for (int i = column + 1; i <= SIZE; i++) rows[row][i] -= factor * pivot[i];
        }
    }
    for (int row = SIZE - 1; row >= 0; row--) {
        for (int i = row + 1; i < SIZE; i++) rows[row][SIZE] -= rows[row][i] * rows[i][SIZE];
        rows[row][SIZE] /= rows[row][row];
    }
}

int main(void) {
    uint32_t checksum = 0;
    int is_right = 1;
    for (int system = 0; system < SYSTEMS; system++) {
        float matrix[SIZE][SIZE + 1] = {{0}}, *rows[SIZE];
        for (int row = 0; row < SIZE; row++) {
            rows[row] = matrix[row];
            for (int i = 0; i < SIZE; i++) {
                matrix[row][i] = next_random() * 0.001f - 32;
                matrix[row][SIZE] += matrix[row][i] * (i - system);
            }
        }
        solve(rows);
        for (int i = 0; i < SIZE; i++) {
            float error = rows[i][SIZE] - (i - system);
            is_right &= fabsf(error) < 0.01f;
            checksum = mixed(checksum, (int32_t)(error * 1e8f));
        }
    }
    return report("errors", checksum, is_right);
}
