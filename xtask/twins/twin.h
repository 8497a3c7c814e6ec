/* Tin's types and output, for the C twins of the programs in programs/. Like Tin, it writes a character at a time. */
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

typedef uint8_t u8;
typedef int16_t i16;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;

static void put(char character) {
    if (write(1, &character, 1) != 1) _exit(1);
}

static void digits(u64 value) {
    if (value >= 10) digits(value / 10);
    put('0' + value % 10);
}

static inline void print(i64 value) {
    if (value < 0) put('-');
    digits(value < 0 ? -(u64)value : (u64)value);
    put('\n');
}
