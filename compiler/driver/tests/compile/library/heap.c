#include <stdint.h>
#include <stdlib.h>

#include "check.h"

enum { BLOCKS = 24 };

static void blocks_keep_their_contents(void) {
    char *blocks[BLOCKS] = {0};
    int sizes[BLOCKS] = {0};
    for (int step = 0; step < 1500; step++) {
        int index = rand() % BLOCKS, size = rand() % 60, kept = 0;
        char *block = blocks[index];
        if (step % 4 == 0) {
            block = realloc(block, size);
            kept = size < sizes[index] ? size : sizes[index];
        } else {
            for (int i = 0; i < sizes[index]; i++) CHECK(block[i] == index);
            free(block);
            block = step % 4 == 1 ? aligned_alloc(64, size) : malloc(size);
        }
        CHECK(block && (uintptr_t)block % (step % 4 == 1 ? 64 : _Alignof(max_align_t)) == 0);
        while (kept) CHECK(block[--kept] == index);
        blocks[index] = memset(block, index, sizes[index] = size);
    }
    for (int index = 0; index < BLOCKS; index++) free(blocks[index]);
}

static int compare(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }

static void sorts(int count, int modulus) {
    int *items = calloc(count, sizeof *items), sum = 0;
    for (int i = 0; i < count; i++) sum += items[i] += modulus ? rand() % modulus : i < count / 2 ? i : count - i;
    qsort(items, count, sizeof *items, compare);
    for (int i = 0; i < count; sum -= items[i++]) {
        CHECK(!i || items[i - 1] <= items[i]);
        CHECK(*(int *)bsearch(items + i, items, count, sizeof *items, compare) == items[i]);
    }
    CHECK(sum == 0 && !bsearch(&(int){-1}, items, count, sizeof *items, compare));
    free(items);
}

static int compare_letters(const void *left, const void *right) { return *(const char *)left - *(const char *)right; }

// Whatever an `int` takes, one of these sizes is no multiple of it.
static void sorts_records(void) {
    char pairs[] = "c3a1d4b2", triples[] = "c3Ca1Ab2B";
    qsort(pairs, 4, 2, compare_letters);
    qsort(triples, 3, 3, compare_letters);
    CHECK(!strcmp(pairs, "a1b2c3d4") && !strcmp(triples, "a1Ab2Bc3C"));
}

static int last_of_array(int length) {
    int array[length];
    array[length - 1] = length;
    return array[length - 1];
}

int main(void) {
    char *first = malloc(1);
    free(first);
    blocks_keep_their_contents();
    for (int count = 0; count < 300; count += 1 + count / 2) sorts(count, 0), sorts(count, 3), sorts(count, 100);
    sorts_records();
    for (int length = 1; length < 500; length++) CHECK(last_of_array(length) == length);
    FAILS(!malloc(-1) && !malloc(-(size_t)200) && !calloc(SIZE_MAX / 2 + 2, 2), ENOMEM);
    // Everything has merged into one block again.
    CHECK(malloc(3000) == first);
}
