// AES-128, on the example of its standard and then in counter mode: bytes, table look-ups and exclusive ors.
#include <string.h>

#include "benchmark.h"

enum { BLOCK = 16, ROUNDS = 10, LENGTH = 512 };

static uint8_t sbox[256], keys[(ROUNDS + 1) * BLOCK], message[LENGTH];

static uint8_t doubled(uint8_t x) { return x << 1 ^ (x & 0x80 ? 0x1b : 0); }

// The powers of 3 are all of the field but zero, which makes inverses easy.
static void make_sbox(void) {
    uint8_t powers[255], power = 1;
    for (int i = 0; i < 255; i++, power ^= doubled(power)) powers[i] = power;
    sbox[0] = 0x63;
    for (int i = 0; i < 255; i++) {
        unsigned inverse = powers[i ? 255 - i : 0];
        unsigned spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
        sbox[powers[i]] = spread ^ spread >> 8 ^ 0x63;
    }
}

static void expand_key(void) {
    uint8_t constant = 1;
    for (uint8_t *key = keys + BLOCK; key != keys + sizeof keys; key += BLOCK, constant = doubled(constant)) {
        for (int i = 0; i < 4; i++) key[i] = key[i - BLOCK] ^ sbox[key[(i + 1) % 4 - 4]];
        key[0] ^= constant;
        for (int i = 4; i < BLOCK; i++) key[i] = key[i - BLOCK] ^ key[i - 4];
    }
}

static void mix_column(uint8_t *column) {
    uint8_t first = column[0], all = first ^ column[1] ^ column[2] ^ column[3];
    for (int i = 0; i < 3; i++) column[i] ^= all ^ doubled(column[i] ^ column[i + 1]);
    column[3] ^= all ^ doubled(column[3] ^ first);
}

static void encrypt(uint8_t *state) {
    for (int i = 0; i < BLOCK; i++) state[i] ^= keys[i];
    for (int round = 1; round <= ROUNDS; round++) {
        uint8_t next[BLOCK];
        for (unsigned i = 0; i < BLOCK; i++) next[i] = sbox[state[i * 5 % BLOCK]];
        for (int i = 0; round < ROUNDS && i < BLOCK; i += 4) mix_column(next + i);
        for (int i = 0; i < BLOCK; i++) state[i] = next[i] ^ keys[round * BLOCK + i];
    }
}

int main(void) {
    uint8_t example[BLOCK];
    for (int i = 0; i < BLOCK; i++) keys[i] = i, example[i] = i * 0x11;
    make_sbox();
    expand_key();
    encrypt(example);
    for (int start = 0; start < LENGTH; start += BLOCK) {
        message[start] = start / BLOCK;
        encrypt(message + start);
    }
    uint32_t checksum = 0;
    for (int i = 0; i < LENGTH; i++) checksum = mixed(checksum, message[i]);
    const char *known = "\x69\xc4\xe0\xd8\x6a\x7b\x04\x30\xd8\xcd\xb7\x80\x70\xb4\xc5\x5a";
    return report("key stream", checksum, !memcmp(example, known, BLOCK));
}
