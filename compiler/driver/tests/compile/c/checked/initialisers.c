#include "check.h"

struct item {
    int id;
    char name[4];
    union {
        long whole;
        char part;
    } u;
    unsigned a : 2, b : 4;
};

#define ITEMS {1, "ab", 5, 1, 2, {.name[1] = 'x', 'y', .b = 9}, [3] = {7, "abcd"}, [3] = {.u.whole = -1, .u.part = 1}}
#define RANGES {[0 ... 2][1 ... 2] = 7, [1][2] = 8, 9}

static struct item items[] = ITEMS;
static int ranges[3][4] = RANGES;
static int *inside = &ranges[1][2], *literal = (int[]){4, 5};
static struct {
    int count;
    short more[];
} flexible = {2, {10, 20}};
static const wchar_t wide[] = L"a" "\xe9";

static const struct {
    int first, second;
    const char *text;
} known = {3, .text = "xyz" + 1};
static int copied[] = {known.first + 1, known.second, known.text[1]};

static void check_items(struct item *items) {
    CHECK(items[0].name[1] == 'b' && items[0].u.whole == 5 && items[0].a == 1 && items[0].b == 2);
    CHECK(items[1].name[0] == 0 && items[1].name[2] == 'y' && items[1].b == 9 && items[2].id == 0);
    CHECK(items[3].id == 0 && items[3].name[3] == 0 && items[3].u.part == 1);
}

static void check_ranges(int (*ranges)[4]) {
    CHECK(ranges[0][0] == 0 && ranges[0][1] == 7 && ranges[2][2] == 7 && ranges[1][2] == 8 && ranges[1][3] == 9);
}

static void test(void) {
    struct item local_items[] = ITEMS;
    int local_ranges[3][4] = RANGES, calls = 0;
    CHECK(sizeof items == 4 * sizeof *items && sizeof local_items == sizeof items);
    CHECK(copied[0] == 4 && copied[1] == 0 && copied[2] == 'z');
    check_items(items);
    check_items(local_items);
    check_ranges(ranges);
    check_ranges(local_ranges);
    CHECK(*inside == 8 && literal[1] == 5 && flexible.more[1] == 20 && wide[1] == 0xe9 && sizeof "é" == 3);

    int repeated[4] = {[1 ... 3] = ++calls};
    struct item copies[2] = {items[0], calls};
    CHECK(calls == 1 && repeated[0] == 0 && repeated[3] == 1 && copies[0].b == 2 && copies[1].id == 1);
    volatile long before = 1, unfinished[][8] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, after[8] = {2, 2, 2, 2, 2, 2, 2, 2};
    CHECK(before == 1 && sizeof unfinished == 2 * sizeof after && unfinished[1][1] + unfinished[1][7] == 0);
    for (int round = 0; round < 2; round++) CHECK((int[2]){round}[1]++ == 0);
}
