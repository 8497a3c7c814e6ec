// Change anything, and point at anything.
// Step through the passes of each function.
#include <stdio.h>

int squares[40], calls;
volatile int extra;

int offset(int arg) {
    int scale = 2;
    return (arg + 0) + 1 + 2 + scale * 8;
}

int total(int count) {
    int sum = 0, is_broken = 0;
    int first = squares[0];
    calls++;
    for (int i = 0; i < count; i++) {
        if (is_broken) {
            putchar(first);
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
