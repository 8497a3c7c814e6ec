/* Before each call of `check`, a line says what the debugger must show in the frames that lead to it. */

#include "../guests/guest.h"

enum colour { RED, GREEN = 5, BLUE = -1 };
struct pair { short low; long long wide; };
struct node { int key; struct node *next; unsigned flag : 3; int small : 5; enum colour colour; union { u32 all; u8 bytes[4]; }; };

struct node nodes[3];
short grid[2][3] = {{1, 2, 3}, {4, 5, -6}};
volatile int seed = 7;
int shadowed = 1000;

/* Writes `FRAME EXPRESSION = VALUE`. */
#define EXPECT(frame, value) expect(#frame " " #value " = ", sizeof #frame " " #value " = " - 1, value)

static NOINLINE void expect(const char *text, int length, long long value) {
    system_call(SYS_WRITE, 1, (long)text, length);
    if (value < 0) system_call(SYS_WRITE, 1, (long)"-", 1);
    char digits[21];
    int start = sizeof digits - 1;
    digits[start] = '\n';
    u64 rest = value < 0 ? -value : value;
    do digits[--start] = '0' + rest % 10;
    while (rest /= 10);
    system_call(SYS_WRITE, 1, (long)(digits + start), sizeof digits - start);
}

/* It overwrites registers that a call may, and one that it must save. */
__attribute__((noipa)) void check(void) {
#ifdef __x86_64__
    __asm__ volatile("or $-1, %%rbx; or $-1, %%rax; or $-1, %%rcx; or $-1, %%rdx; or $-1, %%rsi; or $-1, %%rdi"
                     ::: "rbx", "rax", "rcx", "rdx", "rsi", "rdi", "memory");
#else
    __asm__ volatile("li s1, -1; li a0, -1; li a1, -1; li a2, -1; li a3, -1; li a4, -1; li a5, -1; li t0, -1"
                     ::: "s1", "a0", "a1", "a2", "a3", "a4", "a5", "t0", "memory");
#endif
    seed = seed; /* The debugger stops here. */
}

static inline __attribute__((always_inline)) int inlined(int x, struct pair pair) {
    int shadowed = x * 3 + pair.low;
    EXPECT(1, x), EXPECT(1, shadowed), EXPECT(1, pair.low), EXPECT(1, pair.wide);
    check();
    return shadowed + (int)(pair.wide >> 33);
}

static NOINLINE int descend(int depth, signed char step, struct node *node) {
    int before = depth * seed - step;
    if (depth == 0) {
        EXPECT(1, depth), EXPECT(1, step), EXPECT(1, node->next->key), EXPECT(1, node->flag), EXPECT(1, node->small);
        EXPECT(1, node->bytes[1]), EXPECT(1, grid[1][2]), EXPECT(1, shadowed);
        check();
        return before;
    }
    if (depth == 1) EXPECT(2, before), EXPECT(2, depth), EXPECT(2, step);
    if (depth == 2) EXPECT(3, before), EXPECT(3, node->key);
    return descend(depth - 1, step - 1, node->next) ^ before;
}

int main(void) {
    int total = 0;
    for (int i = 0; i < 3; i++) nodes[i] = (struct node){i + seed, &nodes[(i + 1) % 3], i + 4, -i - 1, BLUE, {0x1234 << i}};
    for (int i = 0; i < seed; i++) {
        long long wide = (long long)seed * -1000000007 * i;
        EXPECT(2, i), EXPECT(2, total), EXPECT(2, wide);
        total += inlined(i - 2, (struct pair){-i, wide});
        EXPECT(4, i), EXPECT(4, total);
        total += descend(2, -i, &nodes[i % 3]);
    }
    return total & 1;
}
