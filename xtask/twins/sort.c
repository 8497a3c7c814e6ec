#include "twin.h"

enum { COUNT = 2000000, SHORT_RUN = 8 };

static u16 values[COUNT];

static void fill(void) {
    u16 state = 0xace1;
    for (i64 i = 0; i < COUNT; i++) {
        state ^= state << 7;
        state ^= state >> 9;
        state ^= state << 8;
        values[i] = state;
    }
}

static i64 partition(i64 low, i64 high) {
    u16 pivot = values[(low + high) >> 1];
    for (;; low++, high--) {
        while (values[low] < pivot) low++;
        while (values[high] > pivot) high--;
        if (low >= high) return high;
        u16 held = values[low];
        values[low] = values[high];
        values[high] = held;
    }
}

static void quicksort(i64 low, i64 high) {
    if (high - low < SHORT_RUN) return;
    i64 middle = partition(low, high);
    quicksort(low, middle);
    quicksort(middle + 1, high);
}

static void insertion_sort(void) {
    for (i64 i = 1; i < COUNT; i++) {
        u16 value = values[i];
        i64 j = i;
        for (; j > 0 && values[j - 1] > value; j--) values[j] = values[j - 1];
        values[j] = value;
    }
}

int main(void) {
    fill();
    quicksort(0, COUNT - 1);
    insertion_sort();
    u16 digest = 0;
    for (i64 i = 0; i < COUNT; i++) digest = (u16)(digest << 1 | digest >> 15) ^ values[i];
    print(values[0]);
    print(values[COUNT / 2]);
    print(values[COUNT - 1]);
    print(digest);
}
