#include "format.h"
#include "variadic.h"

int vfprintf(FILE *stream, const char *format, va_list arguments) {
    return __format(stream, NULL, 0, format, arguments);
}

int vprintf(const char *format, va_list arguments) { return __format(stdout, NULL, 0, format, arguments); }
int vsprintf(char *text, const char *format, va_list arguments) { return __format(NULL, text, -1, format, arguments); }

int vsnprintf(char *text, size_t size, const char *format, va_list arguments) {
    return __format(NULL, text, size, format, arguments);
}

int fprintf(FILE *stream, const char *format, ...) { FORWARD(__format(stream, NULL, 0, format, arguments)); }
int printf(const char *format, ...) { FORWARD(__format(stdout, NULL, 0, format, arguments)); }
int sprintf(char *text, const char *format, ...) { FORWARD(__format(NULL, text, -1, format, arguments)); }

int snprintf(char *text, size_t size, const char *format, ...) {
    FORWARD(__format(NULL, text, size, format, arguments));
}
