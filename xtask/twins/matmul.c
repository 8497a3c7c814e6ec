#include "twin.h"

enum { N = 600 };

static i64 a[N][N], b[N][N], product[N][N];

static void fill(void) {
    for (i64 i = 0; i < N; i++) {
        for (i64 j = 0; j < N; j++) {
            a[i][j] = ((i + j + j) & 15) - 6;
            b[i][j] = ((i ^ j) & 7) - 2;
        }
    }
}

static void multiply(void) {
    for (i64 i = 0; i < N; i++) {
        for (i64 j = 0; j < N; j++) {
            i64 sum = 0;
            for (i64 k = 0; k < N; k++) sum += a[i][k] * b[k][j];
            product[i][j] = sum;
        }
    }
}

int main(void) {
    fill();
    multiply();
    for (i64 i = 0; i < N; i++) {
        i64 sum = 0;
        for (i64 j = 0; j < N; j++) sum += product[i][j];
        print(sum);
    }
}
