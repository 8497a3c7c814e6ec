#include <stdarg.h>

#include "check.h"

struct triple {
    char a, b, c;
};

static long long sum(const char *kinds, ...) {
    va_list list, again;
    va_start(list, kinds);
    va_copy(again, list);
    long long total = va_arg(again, int);
    for (; *kinds; kinds++) {
        if (*kinds == 'i') total += va_arg(list, int);
        if (*kinds == 'L') total += va_arg(list, long long);
        if (*kinds == 'd') total += va_arg(list, double) == 0.5;
        if (*kinds == 't') total += va_arg(list, struct triple).c;
        if (*kinds == 'p') total += *va_arg(list, char *);
    }
    va_end(list);
    return total;
}

char old(a, b, c)
short a;
char *b;
{
    return a + *b + c;
}

int target(int x) {
    return x + 1;
}
int other_name(int) __attribute__((weak, alias("target")));

static int (*pick(int index))(int) {
    static int (*const table[])(int) = {target, &other_name};
    return table[index];
}

void hook(void) __attribute__((weak));
extern int setting __attribute__((weak));
int *chosen = &setting;

static void test(void) {
    if (hook) hook();
    CHECK(!hook && !&setting && !chosen);
    CHECK(sum("itLdp", (char)1, (struct triple){2, 3, 4}, 1LL << 40, 0.5f, "\5") == (1LL << 40) + 12);
    CHECK(old(1, "\2", 3) == 6 && later(20) == 40 && pick(0)(1) == 2 && (**pick(1))(2) == 3);
}

int later(int x) {
    return 2 * x;
}
