#include "check.h"

void never_defined(void);

static int classify(long value) {
    switch (value) {
    case -5 ... -1:
        return 1;
    default:
        value = 10;
    case 3:
        value++;
        break;
    case 100000:
        return 2;
    }
    return value;
}

static int unrolled(int count) {
    int done = 0;
    switch (count % 3) {
        do {
        case 0:
            done++;
        case 2:
            done++;
        case 1:
            done++;
        } while ((count -= 3) > 0);
    }
    return done;
}

static int interpret(const char *code) {
    static void *const handlers[] = {&&stop, &&increment, &&twice};
    int value = 0;
    goto *handlers[*code++];
increment:
    value++;
    goto *handlers[*code++];
twice:
    value *= 2;
    goto *handlers[*code++];
stop:
    return value;
}

#define FIRST_ABOVE(limit) ({ __label__ found; int n = 1; for (;; n *= 2) if (n > limit) goto found; found: n; })

static void test(void) {
    CHECK(classify(-2) == 1 && classify(3) == 4 && classify(0) == 11 && classify(100000) == 2);
    CHECK(unrolled(7) == 7 && unrolled(3) == 3 && interpret("\1\2\1\2") == 6);
    CHECK(FIRST_ABOVE(5) + FIRST_ABOVE(8) == 24);
    int count = 0;
    while (FIRST_ABOVE(count) < 8) count++;
    for (int index = 0; index < 5; index++) {
        switch (index) {
        case 1:
            continue;
        }
        count += 10;
    }
    CHECK(count == 44);
    if (sizeof(char) == 2) never_defined();
    goto inside;
    if (0) {
    inside:
        count = 0;
    }
    __asm__ volatile("" : "=r"(count) : "0"(count + 3));
    CHECK(count == 3);
}
