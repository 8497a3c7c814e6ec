// Prints and reads numbers in COUNT random formats.
#include <errno.h>
#include <stdlib.h>

#include "operands.h"

static char format[32], text[1600];

static char one_of(const char *choices) { return choices[below(strlen(choices))]; }

static void choose_format(const char *flags, int most_precision, const char *length, char letter) {
    char *end = format + sprintf(format, "%%");
    for (int left = below(4); left; left--) *end++ = one_of(flags);
    if (below(2)) end += sprintf(end, "%u", 1 + below(30));
    if (below(3)) {
        *end++ = '.';
        if (below(16)) end += sprintf(end, "%u", below(most_precision));
    }
    sprintf(end, "%s%c", length, letter);
}

#define SHOW(value) show(snprintf(text, room, format, value))

static void show(int length) { printf("%s [%s] %d\n", format, text, length); }

// The values fit the narrowest types that C allows, so every machine prints the same.
static void try_integer(size_t room) {
    static const char *const lengths[] = {"", "h", "z", "t", "l", "ll", "j"};
    char letter = one_of("diuoxX");
    int is_signed = letter == 'd' || letter == 'i', length = below(7);
    choose_format(is_signed ? "-+ 0" : letter == 'u' ? "-0" : "-#0", 25, lengths[length], letter);
    long long bits = random_pattern();
    if (length < 5) bits = length == 4 ? (int32_t)bits : (int16_t)bits;
    if (length < 5 && !is_signed) bits &= length == 4 ? 0xffffffff : 0xffff;
    if (length < 2) SHOW((int)bits);
    else if (length < 4) SHOW((size_t)bits);
    else if (length == 4) SHOW((long)bits);
    else SHOW(bits);
}

static void read_back(void) {
    char *end;
    errno = 0;
    double value = strtod(text, &end);
    printf("%llx %d %d", double_bits(value), (int)(end - text), errno);
    printf(" %llx", float_bits(strtof(text, NULL)));
    errno = 0;
    long long whole = strtoll(text, &end, below(2) ? 0 : 2 + below(35));
    printf(" %lld %d %d\n", whole, (int)(end - text), errno);
}

static void try_float(size_t room) {
    double value = below(4) ? any_double() : below(30000) / 16.0;
    char letter = one_of("aAeEfFgG");
    // glibc drops the zeros that `%#g` must keep, when rounding carries it into the other style.
    choose_format(letter == 'g' || letter == 'G' ? "-+ 0" : "-+ #0", below(16) ? 20 : 800, "", letter);
    SHOW(value);
    read_back();
}

// A float's neighbours are doubles, and so is the point half-way between them.
static void try_tie(void) {
    as_float low = {any_float()}, high = {.bits = low.bits + 1};
    if (low.value - low.value != 0 || high.value - high.value != 0) return;
    sprintf(text, "%.130e", ((double)low.value + high.value) / 2);
    if (below(2)) strchr(text, 'e')[-1] = '1';
    read_back();
}

static void try_jumble(void) {
    int length = below(24);
    for (int i = 0; i < length; i++) text[i] = one_of(i > 1 ? "00123456789999..eEp-+xa" : " -+0019.x");
    text[length] = 0;
    printf("[%s] ", text);
    read_back();
}

static void try_scan(void) {
    long long first = 0, second = 0;
    double real = 0;
    char word[16] = "";
    int taken = 0;
    char *end = text + sprintf(text, "%lld ", (long long)random_pattern());
    end += sprintf(end, "%llx,", (unsigned long long)random_pattern());
    sprintf(end, "%.17g abc-]xyz", any_double());
    unsigned width = 2 + below(60);
    snprintf(format, sizeof format, "%%%ulli%%llx,%%lf %%%u[]a-c-]%%n", width, 1 + below(9));
    int count = sscanf(text, format, &first, &second, &real, word, &taken);
    printf("%s [%s] %d %lld %llx %llx %s %d\n", format, text, count, first, second, double_bits(real), word, taken);
}

int main(void) {
    for (long index = 0; index < COUNT; index++) {
        size_t room = below(8) ? sizeof text : 1 + below(12);
        switch (below(10)) {
        case 0: choose_format("-", 12, "", 's'), SHOW("character" + below(10)); break;
        case 1: try_tie(); break;
        case 2: try_jumble(); break;
        case 3: try_scan(); break;
        case 4: case 5: case 6: try_integer(room); break;
        default: try_float(room);
        }
    }
}
