#include "stream.h"

int fputc(int character, FILE *stream) {
    char text = character;
    return __write(stream, &text, 1) ? (unsigned char)text : EOF;
}

int putc(int character, FILE *stream) { return fputc(character, stream); }

int putchar(int character) { return fputc(character, stdout); }

int fputs(const char *text, FILE *stream) {
    size_t length = 0;
    while (text[length]) length++;
    return __write(stream, text, length) == length ? 1 : EOF;
}

int puts(const char *text) { return fputs(text, stdout) == EOF ? EOF : fputc('\n', stdout); }

size_t fwrite(const void *items, size_t size, size_t count, FILE *stream) {
    return size ? __write(stream, items, size * count) / size : 0;
}
