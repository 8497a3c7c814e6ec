// Exits with 42. `kept` is needed only after the second return, when other values have been spilled since.
typedef long long buffer[8];
static buffer outer, inner;
static int twice(int x) { return 2 * x; }
static int sum(int a, int b, int c, int d, int e) { return a + b * 2 + c * 3 + d * 4 + e * 5; }
static void dive(int depth, int value) {
    volatile char room[20];
    room[depth] = depth;
    if (depth == 0) __builtin_longjmp(inner, value);
    dive(depth - 1, value);
    room[0]++;
}
#ifdef THROUGH_POINTERS
int (*volatile unary)(int) = twice;
int (*volatile wide)(int, int, int, int, int) = sum;
void (*volatile diver)(int, int) = dive;
#else
#define unary twice
#define wide sum
#define diver dive
#endif
static int guard(int seed) {
    int kept = unary(seed), got;
    if ((got = __builtin_setjmp(inner)) != 0) return kept + got;
    int other = unary(50), more = unary(other);
    diver(5, 300);
    return other + more;
}
int main(void) {
    volatile int rounds = 0;
    if (wide(1, 2, 3, 4, 5) != 55) return 1;
    if (__builtin_setjmp(outer) < 3) {
        if (guard(rounds) != 300 + 2 * rounds) return 2;
        __builtin_longjmp(outer, ++rounds);
    }
    return rounds == 3 ? 42 : 3;
}
