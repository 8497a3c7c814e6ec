/* Long blocks with more live values than the host has registers: ChaCha's rounds, then a CRC of their output. */
#include "guest.h"

#define ROTATE(x, n) ((x) << (n) | (x) >> (32 - (n)))
#define HALF(a, b, c, d, m, n) a += b, d = ROTATE(d ^ a, m), c += d, b = ROTATE(b ^ c, n)
#define QUARTER(a, b, c, d) HALF(x[a], x[b], x[c], x[d], 16, 12), HALF(x[a], x[b], x[c], x[d], 8, 7)

static NOINLINE void scramble(u32 *x) {
    for (int round = 0; round < 10; round++) {
        QUARTER(0, 4, 8, 12), QUARTER(1, 5, 9, 13), QUARTER(2, 6, 10, 14), QUARTER(3, 7, 11, 15);
        QUARTER(0, 5, 10, 15), QUARTER(1, 6, 11, 12), QUARTER(2, 7, 8, 13), QUARTER(3, 4, 9, 14);
    }
}

int main(void) {
    static u32 remainders[256], state[16];
    for (u32 byte = 0; byte < 256; byte++) {
        u32 remainder = byte;
        for (int bit = 0; bit < 8; bit++) remainder = remainder >> 1 ^ (remainder & 1 ? 0xEDB88320 : 0);
        remainders[byte] = remainder;
    }
    u32 crc = ~0u;
    for (u32 block = 0; block < 50 * SIZE; block++) {
        state[block % 16] += block + 1;
        scramble(state);
        for (u32 i = 0; i < sizeof state; i++) crc = crc >> 8 ^ remainders[(crc ^ ((u8 *)state)[i]) & 255];
    }
    return report(~crc);
}
