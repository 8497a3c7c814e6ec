/* Unpredictable branches and indirect calls: quicksort with a comparison function. */
#include "guest.h"

#define COUNT 1000

typedef int (*Order)(int, int);

static int ascending(int x, int y) { return x < y; }
static int descending(int x, int y) { return x > y; }

static void quicksort(int *low, int *high, Order before) {
    while (low < high) {
        int pivot = low[(high - low) / 2], *left = low, *right = high;
        while (left <= right) {
            while (before(*left, pivot)) left++;
            while (before(pivot, *right)) right--;
            if (left <= right) {
                int moved = *left;
                *left++ = *right;
                *right-- = moved;
            }
        }
        quicksort(low, right, before);
        low = left;
    }
}

int main(void) {
    static int items[COUNT];
    u32 hash = 0;
    for (u32 round = 0; round < SIZE; round++) {
        for (int i = 0; i < COUNT; i++) items[i] = next_random();
        quicksort(items, items + COUNT - 1, round % 2 ? ascending : descending);
        hash = mix(hash, items[round % COUNT]);
    }
    return report(hash);
}
