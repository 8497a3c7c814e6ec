#include <limits.h>
#include <stddef.h>
#include <stdint.h>

static void fail(unsigned line) {
    for (unsigned place = 100; place; place /= 10) __isakit_putchar('0' + line / place % 10);
    __isakit_putchar(' ');
}

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : fail(__LINE__))
#define HAS_TYPE(value, type) _Generic(value, type: 1, default: 0)

static void test(void);

int main(int argc, char **argv) {
    CHECK(argc == 1 && argv[0][0] && !argv[1]);
    test();
    __isakit_putchar('o');
    __isakit_putchar('k');
}
