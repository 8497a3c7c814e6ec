#include "check.h"

// An arena of the test's own, so that what has been released can be seen.
static long arena[100];
static size_t used;

void *__alloca(size_t size) {
    void *start = arena + used;
    used += (size + sizeof(long) - 1) / sizeof(long);
    CHECK(used <= 100);
    return start;
}

void *__alloca_mark(void) {
    return arena + used;
}

void __alloca_release(void *mark) {
    used = (long *)mark - arena;
}

static int corner(int rows, int columns, int grid[*][sizeof(char[columns])]);

static int corner(int rows, int columns, int grid[rows][columns]) {
    CHECK(sizeof *grid == columns * sizeof(int) && &grid[rows] - grid == rows);
    return grid[rows - 1][columns - 1];
}

static int repeat(int size) {
    int kept[size];
    kept[0] = 7;
    for (int round = 0; round < 200; round++) {
        typedef int row[size++];
        size--;
        row grid[2];
        grid[0][0] = grid[1][size - 1] = round;
        CHECK(corner(2, size, grid) == round && sizeof grid == 2 * size * sizeof(int));
    }
    return kept[0];
}

static int chain(void) {
    int *blocks[3];
    for (int index = 0; index < 3; index++) *(blocks[index] = __builtin_alloca(sizeof(int))) = index;
    return *blocks[0] + *blocks[1] + *blocks[2];
}

static void test(void) {
    CHECK(repeat(5) == 7 && chain() == 3 && used == 0);
}
