#include "check.h"

struct bits {
    int low : 3;
    unsigned middle : 11;
    _Bool flag : 1;
    int : 0;
    unsigned long long wide : 33;
    long long rest : 17;
};

struct __attribute__((packed)) packed {
    char tag;
    long long number;
    float real;
    int32_t pair[2];
    unsigned odd : 5;
    unsigned long long straddling : 64;
};

#pragma pack(push, 1)
struct tight {
    char tag;
    long number;
};
#pragma pack(pop)
_Static_assert(offsetof(struct tight, number) == 1 && _Alignof(struct packed) == 1, "");

struct point {
    int x;
    union {
        long y;
        struct {
            char first, second;
        };
    };
};

struct bits global = {-3, 2000, 1, 0x1ffffffff, 0xffff};
struct packed squeezed = {1, -2, 1.5f, {3, 4}, 31, 0x8000000000000001};

static struct point moved(struct point point) {
    point.x++;
    return point;
}

static void test(void) {
    CHECK(global.low == -3 && global.middle - 2001 < 0 && global.flag);
    CHECK(++global.wide == 0 && --global.wide == 0x1ffffffff && ++global.rest == -0x10000);
    CHECK((global.low = 4) == -4 && (global.middle += 100) == 52 && global.flag == 1);

    struct packed *volatile pointer = &squeezed;
    pointer->number *= 0x100000001;
    pointer->pair[1] += pointer->odd++;
    CHECK(squeezed.number == -0x200000002 && squeezed.real == 1.5f && squeezed.pair[1] == 35);
    CHECK(squeezed.tag == 1 && squeezed.odd == 0 && squeezed.straddling == 0x8000000000000001);

    struct point start = {1, {2}}, end = moved(moved(start)), copy;
    CHECK(start.x == 1 && end.x == 3 && moved(end).y == 2 && (copy = start = end).x == 3);
    copy.second = 9;
    CHECK((copy.x ? copy : end).second == 9);

    _Alignas(64) char aligned[3];
    char *volatile address = aligned;
    CHECK((uintptr_t)address % 64 == 0);
}
