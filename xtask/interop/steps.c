long walk(long a, long b, long c);

long outside(long x) { return x + 1; }

int main(void) {
    long sum = 0;
    for (long a = -1; a < 3; a += 3) sum += walk(a, 2, 3);
    return sum != 175;
}
