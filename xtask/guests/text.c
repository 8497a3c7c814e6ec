/* Work on bytes: compressing made-up prose by finding repeats, and a sieve of primes. */
#include "guest.h"

#define LENGTH 4096

static u8 text[LENGTH + 32], composite[LENGTH];
static u16 last_seen[1024];

static void write_prose(void) {
    static const char *const words[] = {"the ", "register ", "of ", "a ", "machine ", "holds ", "each ", "word. "};
    for (u8 *at = text; at < text + LENGTH;)
        for (const char *word = words[next_random() % 8]; *word;) *at++ = *word++;
}

static NOINLINE u32 compressed_size(void) {
    u32 size = 0;
    memset(last_seen, 0, sizeof last_seen);
    for (u32 at = 1; at < LENGTH;) {
        u32 slot = (text[at] * 961 + text[at + 1] * 31 + text[at + 2]) % 1024, earlier = last_seen[slot], length = 0;
        last_seen[slot] = at;
        while (length < 24 && text[earlier + length] == text[at + length]) length++;
        size += length < 3 ? 1 : 2;
        at += length < 3 ? 1 : length;
    }
    return size;
}

static NOINLINE u32 count_primes(u32 limit) {
    u32 count = 0;
    memset(composite, 0, limit);
    for (u32 n = 2; n < limit; n++) {
        if (composite[n]) continue;
        count++;
        for (u32 multiple = n * n; multiple < limit; multiple += n) composite[multiple] = 1;
    }
    return count;
}

int main(void) {
    u32 hash = 0;
    for (u32 round = 0; round < SIZE; round++) {
        write_prose();
        hash = mix(mix(hash, compressed_size()), count_primes(LENGTH - round % 64));
    }
    return report(hash);
}
