// Change anything, and point at anything.
// Under Passes, step through what happens to `offset` and to `total`.
#include <stdio.h>

int squares[40], alarm;
volatile int extra;

int offset(int arg) {
    int scale = 2;
    return (arg + 0) + 1 + 2 + scale * 8;
}

int total(int count) {
    int sum = 0, is_broken = 0, code = alarm;
    for (int i = 0; i < count; i++) {
        if (is_broken) {
            putchar(code);
            is_broken = sum > 9;
        }
        squares[i] = i * i;
        sum += squares[i];
    }
    return sum;
}

int main(void) {
    printf("%d\n", total(offset(extra)));
}
