#include "twin.h"

enum { MAX = 12 };

static bool column_taken[MAX], rising_taken[2 * MAX], falling_taken[2 * MAX];

static void mark(i64 row, i64 column, bool taken) {
    column_taken[column] = taken;
    rising_taken[row + column] = taken;
    falling_taken[row - column + MAX] = taken;
}

static u64 solutions(i64 size, i64 row) {
    if (row == size) return 1;
    u64 count = 0;
    for (i64 column = 0; column < size; column++) {
        if (column_taken[column] || rising_taken[row + column] || falling_taken[row - column + MAX]) continue;
        mark(row, column, true);
        count += solutions(size, row + 1);
        mark(row, column, false);
    }
    return count;
}

int main(void) {
    for (i64 size = 1; size <= MAX; size++) print(solutions(size, 0));
}
