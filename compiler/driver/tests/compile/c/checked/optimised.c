// Shapes that the optimiser changes most, each beside a plain way to the same answer.
#include "check.h"
#include <string.h>

#define APART __attribute__((noinline)) static

#define CASES(first)                                                                                                  \
    case first: return 3;                                                                                              \
    case first + 1: return 9;                                                                                          \
    case first + 2: case first + 7: return 4;                                                                          \
    case first + 3: calls++;                                                                                           \
    case first + 4: return 8;                                                                                          \
    case first + 6: return 1;                                                                                          \
    case first + 8: return 7;                                                                                          \
    case first + 9: return 5;                                                                                          \
    case first + 11: return 6;                                                                                         \
    case first + 12: return 2;

static const char answers[] = {3, 9, 4, 8, 8, 0, 1, 4, 7, 5, 0, 6, 2};
static int calls;

APART int around_zero(signed char number) { switch (number) { CASES(-5) } return 0; }
APART int at_the_top(unsigned number) { switch (number) { CASES(UINT_MAX - 12) } return 0; }
APART int in_clusters(int number) { switch (number) { CASES(2) CASES(900) case 500: return 10; } return 0; }

static int answer(unsigned index) { return index < sizeof answers ? answers[index] : 0; }

static void tables(void) {
    for (volatile int index = -3; index < 17; index++) {
        CHECK(around_zero(index - 5) == answer(index) && at_the_top(UINT_MAX - 12 + index) == answer(index));
        CHECK(in_clusters(index + 2) == answer(index) && in_clusters(index + 900) == answer(index));
    }
    CHECK(calls == 4 && in_clusters(500) == 10 && !in_clusters(INT_MIN) && !at_the_top(0) && !around_zero(127));
}

struct code { unsigned char kind, bits; unsigned short value; };
static struct code codes[] = {{1, 2, 300}, {4, 5, 600}};

APART unsigned copied_and_changed(int index) {
    struct code code = codes[index];
    code.bits += code.kind;
    codes[!index] = code;
    return code.value + code.bits;
}

APART unsigned by_halves(uint32_t number) {
    union { uint32_t whole; uint16_t halves[2]; } both = {number};
    both.halves[0] ^= both.halves[1], both.halves[1] ^= both.halves[0], both.halves[0] ^= both.halves[1];
    return both.whole >> 16;
}

APART int *after_zero(int *next, int *sum) {
    int before = 0;
    do *sum += next[0] * before, before = next[0];
    while (*next++);
    return next;
}

static unsigned gathered(unsigned n) {
    if (n == 0) return 3;
    return n % 3 == 0 ? gathered(n - 1) : n % 3 == 1 ? n + gathered(n - 1) + 2 : n * gathered(n - 1);
}

static unsigned squared(unsigned n) { unsigned inner = n ? squared(n - 1) : 1; return inner * inner + inner; }

static int near[4] = {1, 2, 3, 4}, far[5];

APART int by_a_distance(int *to, int count, int more) {
    __UINTPTR_TYPE__ distance = (__UINTPTR_TYPE__)to - (__UINTPTR_TYPE__)near + more;
    int sum = 0, *seen = far;
    for (int *from = near; from < near + count; from++, seen++) {
        *(int *)((__UINTPTR_TYPE__)from + distance) = *from * *from;
        sum += *seen * *seen;
    }
    return sum;
}

static void small_copies(void) {
    char text[12], other[12];
    volatile int fill = 'x';
    strcpy(text, "abcdefghi");
    memset(other, fill, sizeof other);
    memmove(text + 1, text, 4);
    memcpy(other + 4, text + 8, 2);
    CHECK(!strcmp(text, "aabcdfghi") && !strcmp(other, "xxxxi") && other[11] == 'x' && strlen("four\0more") == 4);
}

static void test(void) {
    static int numbers[] = {2, 3, 4, 0, 9};
    volatile int one = 1;
    int sum = 0;
    tables();
    CHECK(copied_and_changed(one) == 609 && copied_and_changed(!one) == 613 && codes[1].bits == 13);
    CHECK(by_halves(0x12345678 * one) == 0x5678);
    CHECK(after_zero(numbers + !one, &sum) == numbers + 4 && sum == 18);
    CHECK(gathered(7 * one) == 99 && squared(2 * one) == 42);
    int *volatile to = far;
    CHECK(by_a_distance(to, 4 * one, !one) == 354);
    small_copies();
}
