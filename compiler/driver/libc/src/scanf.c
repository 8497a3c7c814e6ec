#include <string.h>

#include "conversion.h"
#include "scanner.h"
#include "variadic.h"

struct conversion {
    char letter;
    enum length length;
    // Null if the result is not wanted.
    void *place;
    // What stands between the brackets of `%[`.
    const char *set, *set_end;
};

static int is_in_set(const struct conversion *c, unsigned char character) {
    int is_inverted = *c->set == '^';
    for (const char *next = c->set + is_inverted; next != c->set_end; next++) {
        unsigned char first = *next, last = first;
        if (c->set_end - next > 2 && next[1] == '-' && (unsigned char)next[2] >= first) last = *(next += 2);
        if (character >= first && character <= last) return !is_inverted;
    }
    return is_inverted;
}

static void store_character(const struct conversion *c, size_t index, int character) {
    if (!c->place) return;
    if (c->length == LONG) ((wchar_t *)c->place)[index] = character;
    else ((char *)c->place)[index] = character;
}

static int scan_text(struct scanner *s, const struct conversion *c) {
    size_t count = 0;
    for (int next; (next = __look(s)) != EOF; store_character(c, count++, __advance(s)))
        if (c->letter == 's' ? isspace(next) : c->letter == '[' && !is_in_set(c, next)) break;
    if (c->letter == 'c') return s->taken == s->limit;
    if (count) store_character(c, count, 0);
    return count != 0;
}

// A field that is only the start of a number, such as `1e`, does not match.
static int is_whole(const struct scanner *s) { return s->matched && s->matched == s->taken; }

static int scan_integer(struct scanner *s, const struct conversion *c) {
    char letter = c->letter;
    int base = letter == 'i' ? 0 : letter == 'o' ? 8 : letter == 'd' || letter == 'u' ? 10 : 16;
    unsigned long long value = __scan_integer(s, base, letter == 'd' || letter == 'i', -1);
    if (!is_whole(s)) return 0;
    if (c->place && letter == 'p') *(void **)c->place = (void *)(size_t)value;
    else if (c->place) store_integer(c->place, c->length, value);
    return 1;
}

static int scan_float(struct scanner *s, const struct conversion *c) {
    bits64 bits = __scan_float(s, c->length == INT ? 32 : 64);
    if (!is_whole(s)) return 0;
    if (!c->place) return 1;
    if (c->length == INT) *(float *)c->place = float_of(bits);
    else if (c->length == LONG) *(double *)c->place = double_of(bits);
    else *(long double *)c->place = double_of(bits);
    return 1;
}

static int scan_field(struct scanner *s, const struct conversion *c, int width) {
    if (!width && c->letter == 'c') width = 1;
    if (width) s->limit = s->taken + width;
    s->matched = 0;
    int matches = strchr("cs[", c->letter)       ? scan_text(s, c)
                  : strchr("diouxXp", c->letter) ? scan_integer(s, c)
                                                 : strchr("aAeEfFgG", c->letter) && scan_float(s, c);
    s->limit = -1;
    return matches;
}

static int scan(struct scanner s, const char *format, va_list arguments) {
    int stored = 0;
    for (; *format; format++) {
        if (isspace(*format)) {
            __skip_space(&s);
            continue;
        }
        if (*format != '%' || format[1] == '%') {
            if (*format == '%') format++, __skip_space(&s);
            int next = __look(&s);
            if (next != (unsigned char)*format) return next == EOF && !stored ? EOF : stored;
            __advance(&s);
            continue;
        }
        int is_wanted = *++format != '*';
        format += !is_wanted;
        int width = read_count(&format);
        struct conversion c = {.length = read_length(&format)};
        if (!(c.letter = *format)) break;
        if (is_wanted) c.place = va_arg(arguments, void *);
        if (c.letter == 'n') {
            if (is_wanted) store_integer(c.place, c.length, s.taken);
            continue;
        }
        if (c.letter == '[') {
            c.set = ++format;
            format += *format == '^';
            if (!*format || !(format = c.set_end = strchr(format + 1, ']'))) break;
        } else if (c.letter != 'c') {
            __skip_space(&s);
        }
        if (__look(&s) == EOF) return stored ? stored : EOF;
        if (!scan_field(&s, &c, width)) break;
        stored += is_wanted;
    }
    return stored;
}

int vfscanf(FILE *stream, const char *format, va_list arguments) {
    return scan((struct scanner){.stream = stream, .limit = -1}, format, arguments);
}

int vsscanf(const char *text, const char *format, va_list arguments) {
    return scan(scanner_of(text), format, arguments);
}

int vscanf(const char *format, va_list arguments) { return vfscanf(stdin, format, arguments); }
int scanf(const char *format, ...) { FORWARD(vfscanf(stdin, format, arguments)); }
int fscanf(FILE *stream, const char *format, ...) { FORWARD(vfscanf(stream, format, arguments)); }
int sscanf(const char *text, const char *format, ...) { FORWARD(vsscanf(text, format, arguments)); }
