#include "twin.h"

enum { LENGTH = 16000000 };

static u32 table[256];
static u8 message[LENGTH];

static u32 shift_byte(u32 crc) {
    for (i64 bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
    return crc;
}

static u32 bitwise(const u8 *data, u64 length) {
    u32 crc = 0xffffffff;
    for (u64 i = 0; i < length; i++) crc = shift_byte(crc ^ data[i]);
    return ~crc;
}

static u32 by_table(const u8 *data, u64 length) {
    u32 crc = 0xffffffff;
    for (const u8 *end = data + length; data != end; data++) crc = table[(u8)crc ^ *data] ^ crc >> 8;
    return ~crc;
}

int main(void) {
    for (i64 i = 0; i < 256; i++) table[i] = shift_byte(i);
    for (i64 i = 0; i < LENGTH; i++) message[i] = i ^ i >> 3;
    print(by_table((const u8 *)"123456789", 9));
    print(bitwise(message, LENGTH));
    print(by_table(message, LENGTH));
}
