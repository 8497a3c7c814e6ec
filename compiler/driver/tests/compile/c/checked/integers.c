#include "check.h"

_Static_assert(HAS_TYPE(1 + 1U, unsigned) && HAS_TYPE(1L + 1LL, long long) && HAS_TYPE('a', int), "");
_Static_assert(HAS_TYPE(0xffffffffffffffff, uint64_t) && HAS_TYPE(sizeof 1, size_t), "");
_Static_assert(-1 / 2 == 0 && -7 % 3 == -1 && (-1 < 0U) == 0 && 010 + 0x10 + 0b10 == 26, "");
_Static_assert((uint8_t)-1 == UINT8_MAX && UINT_MAX + 1 == 0 && UCHAR_MAX >> (CHAR_BIT - 1) == 1, "");
_Static_assert(__builtin_popcount(0x1f1) == 6 && __builtin_bswap16(0x1234) == 0x3412, "");

enum colour { RED, GREEN = 5, BLUE };
enum __attribute__((packed)) small { LOW = -1, HIGH };
_Static_assert(BLUE == 6 && sizeof(enum small) == 1 && !__builtin_types_compatible_p(enum colour, enum small), "");

static int total = 1;

static int add_ten(void) {
    total += 10;
    return 1;
}

static void test(void) {
    volatile uint8_t byte = 250;
    volatile int8_t small = 127;
    volatile long long big = 1LL << 40;
    CHECK((byte += 10) == 4 && byte-- == 4 && byte == 3);
    CHECK(++small == -128 && small >> 1 == -64);
    _Bool flag = big;
    CHECK(flag == 1 && ++flag == 1 && --flag == 0 && --flag == 1);
    total += add_ten();
    CHECK(total == 12 && (total ?: 5) == 12 && (0 ?: 5) == 5);

    CHECK(__builtin_clzll(big) == 23 && __builtin_ctzll(big) == 40 && __builtin_ffsll(big) == 41);
    CHECK(__builtin_ffs(byte - 3) == 0 && __builtin_parity(byte) == 0 && __builtin_clrsbll(-big) == 23);
    CHECK(__builtin_bswap64(big) == 1L << 16);
    long long product;
    unsigned long long natural;
    uint8_t sum;
    CHECK(!__builtin_mul_overflow(big, -(1LL << 23), &product) && product == LLONG_MIN);
    CHECK(__builtin_mul_overflow(big, 1LL << 23, &product) && __builtin_mul_overflow(big, -1, &natural));
    CHECK(!__builtin_mul_overflow(big + 0ULL, 1ULL << 23, &natural) && natural == 1ULL << 63);
    CHECK(__builtin_add_overflow(byte, 253, &sum) && sum == 0 && !__builtin_sub_overflow(byte, 3, &sum));
}
