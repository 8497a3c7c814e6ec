// Compresses text by references to its own past, and expands it again: hash chains and string comparison.
#include <string.h>

#include "benchmark.h"

enum { LENGTH = 3000, BUCKETS = 128, SHORTEST = 3, LONGEST = SHORTEST + 7, TRIES = 8, REFERENCE = 0x80 };

static char text[LENGTH + 2 * LONGEST], expanded[LENGTH + LONGEST];
static uint8_t packed[LENGTH];
// Places count from one, so that zero ends a chain.
static uint16_t newest[BUCKETS], older[LENGTH + LONGEST];

static uint16_t *chain(int place) {
    return &newest[(text[place] * 33u ^ text[place + 1] * 5u ^ text[place + 2]) % BUCKETS];
}

static int longest_match(int place, int *start) {
    int best = 0;
    for (int link = *chain(place), tries = TRIES; link && tries; link = older[link - 1], tries--) {
        int length = 0;
        while (length < LONGEST && text[link - 1 + length] == text[place + length]) length++;
        if (length > best) best = length, *start = link - 1;
    }
    return best;
}

static uint8_t *compress(uint8_t *out) {
    for (int place = 0; place < LENGTH;) {
        int start = 0, length = longest_match(place, &start);
        if (length >= SHORTEST) {
            *out++ = REFERENCE | (length - SHORTEST) << 4 | start >> 8;
            *out++ = start;
        } else {
            *out++ = text[place];
            length = 1;
        }
        for (; length; length--, place++) {
            older[place] = *chain(place);
            *chain(place) = place + 1;
        }
    }
    return out;
}

static void expand(const uint8_t *in, const uint8_t *end, char *out) {
    while (in != end) {
        int code = *in++;
        if (code < REFERENCE) {
            *out++ = code;
            continue;
        }
        const char *from = expanded + ((code & 15) << 8 | *in++);
        for (int left = (code >> 4 & 7) + SHORTEST; left; left--) *out++ = *from++;
    }
}

int main(void) {
    static const char *const words[] = {"load ", "store ", "the ", "register ", "branch ", "if ", "zero, ", "carry.\n"};
    for (char *end = text; end < text + LENGTH; end += strlen(end)) strcpy(end, words[next_random() >> 5 & 7]);
    uint8_t *end = compress(packed);
    expand(packed, end, expanded);
    return report("bytes", end - packed, !memcmp(text, expanded, LENGTH));
}
