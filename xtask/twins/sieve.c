#include "twin.h"

enum { LIMIT = 30000000 };

static bool composite[LIMIT];

int main(void) {
    for (u64 n = 2; n * n < LIMIT; n++) {
        if (composite[n]) continue;
        for (u64 multiple = n * n; multiple < LIMIT; multiple += n) composite[multiple] = true;
    }
    u64 count = 0, twins = 0, last = 2;
    for (u64 n = 2; n < LIMIT; n++) {
        if (!composite[n]) {
            count++;
            if (n - last == 2) twins++;
            last = n;
        }
    }
    print(count);
    print(last);
    print(twins);
}
