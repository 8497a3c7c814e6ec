#include <stdlib.h>

typedef int comparison(const void *, const void *);
typedef int __attribute__((may_alias)) chunk;

enum { FEW = 8 };

static void swap(char *left, char *right, size_t size) {
    char *end = left + size;
    if ((((size_t)left | (size_t)right) % _Alignof(chunk) | size % sizeof(chunk)) == 0) {
        for (; left != end; left += sizeof(chunk), right += sizeof(chunk)) {
            chunk held = *(chunk *)left;
            *(chunk *)left = *(chunk *)right;
            *(chunk *)right = held;
        }
    }
    while (left != end) {
        char held = *left;
        *left++ = *right;
        *right++ = held;
    }
}

static void insertion_sort(char *first, size_t count, size_t size, comparison *compare) {
    for (char *next = first; count; count--, next += size)
        for (char *item = next; item != first && compare(item - size, item) > 0; item -= size)
            swap(item - size, item, size);
}

static void heap_sort(char *first, size_t count, size_t size, comparison *compare) {
    for (size_t unsifted = count / 2; count > 1;) {
        if (unsifted) unsifted--;
        else swap(first, first + --count * size, size);
        for (size_t parent = unsifted, child; parent < count / 2; parent = child) {
            child = 2 * parent + 1;
            if (child + 1 < count && compare(first + child * size, first + (child + 1) * size) < 0) child++;
            if (compare(first + parent * size, first + child * size) >= 0) break;
            swap(first + parent * size, first + child * size, size);
        }
    }
}

// Splits the items around the median of three, and gives the place where that ends up.
static char *partition(char *first, size_t count, size_t size, comparison *compare) {
    char *middle = first + count / 2 * size, *low = first + size, *high = first + (count - 1) * size;
    if (compare(middle, low) < 0) swap(middle, low, size);
    if (compare(high, middle) < 0) swap(high, middle, size);
    swap(first, compare(middle, low) < 0 ? low : middle, size);
    for (;; low += size, high -= size) {
        while (low <= high && compare(low, first) < 0) low += size;
        while (low <= high && compare(high, first) > 0) high -= size;
        if (low >= high) break;
        swap(low, high, size);
    }
    swap(first, high, size);
    return high;
}

// Musser's introsort. The budget shrinks by a quarter at each level, which bounds both the time and the stack.
static void sort(char *first, size_t count, size_t size, comparison *compare, size_t budget) {
    while (count > FEW && (budget -= budget / 4 + 1)) {
        char *pivot = partition(first, count, size, compare);
        size_t below = (size_t)(pivot - first) / size;
        sort(pivot + size, count - below - 1, size, compare, budget);
        count = below;
    }
    if (count > FEW) heap_sort(first, count, size, compare);
    else insertion_sort(first, count, size, compare);
}

void qsort(void *items, size_t count, size_t size, comparison *compare) {
    if (size) sort(items, count, size, compare, count);
}

void *bsearch(const void *key, const void *items, size_t count, size_t size, comparison *compare) {
    for (const char *first = items; count; count /= 2) {
        const char *middle = first + count / 2 * size;
        int order = compare(key, middle);
        if (order == 0) return (void *)middle;
        if (order > 0) first = middle + size, count--;
    }
    return NULL;
}
