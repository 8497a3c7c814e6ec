// Its object holds each kind of thing that the IR can store.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

struct pair { signed char low; unsigned bits : 5; long long wide; };
enum colour { RED, GREEN = 7 };
volatile int seven = 7;
static const char *const names[] = {"zero", "one"};
__attribute__((weak)) int shared;
static jmp_buf back;

static struct pair widen(struct pair p) { p.wide *= p.low; p.bits += 30; return p; }
static int sum(int count, ...) {
    va_list rest;
    va_start(rest, count);
    int total = 0;
    while (count--) total += va_arg(rest, int);
    va_end(rest);
    return total;
}
static void leave(int code) { longjmp(back, code); }

int main(void) {
    int n = seven, row[n], copy;
    unsigned u = -n;
    void (*volatile indirect)(int) = leave;
    for (int i = 0; i < n; i++) row[i] = i * i - (i << 2);
    struct pair p = widen((struct pair){-n, 3, 1LL << 40});
    __asm__("add %0, %1, %1" : "=r"(copy) : "r"(n));
    printf("%d %d %u %u %d %d %d\n", -n / 2, -n % 4, u / 9, u >> 28, -n >> 1, (n & 5) | (n ^ 9), u < 3);
    printf("%lld %d %s %d %d %d\n", p.wide, p.bits, names[n & 1], sum(3, row[1], row[6], GREEN), copy, shared);
    printf("%g %d\n", (n + 0.5f) * 2 / 3.0 - 1, (int)(n * 1.5));
    switch (setjmp(back)) {
    case 0: indirect(n);
    case 7: return 0;
    }
    return 1;
}
