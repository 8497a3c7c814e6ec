#include "format.h"

#include "conversion.h"

// For what would cost a small machine far more bytes in line than it saves in time.
#define APART __attribute__((noinline))

void __print(struct printer *p, const char *text, size_t length) {
    if (p->count < 0) return;
    p->count = length > (size_t)(__INT_MAX__ - p->count) ? -1 : p->count + (int)length;
    if (!p->stream) {
        for (; length && p->room; length--, p->room--) *p->next++ = *text++;
    } else if (__write(p->stream, text, length) != length) {
        p->count = -1;
    }
}

APART void __print_repeated(struct printer *p, char character, int count) {
    for (; count > 0; count--) __print(p, &character, 1);
}

// Leaves in `width` the padding that is still due.
void __start_field(struct printer *p, const char *prefix, size_t length) {
    size_t prefix_length = 0;
    while (prefix[prefix_length]) prefix_length++;
    length += prefix_length;
    int padding = length < (size_t)p->width ? p->width - (int)length : 0;
    p->width = 0;
    if (p->flags & LEFT) p->width = padding, padding = 0;
    if (!(p->flags & ZEROS)) __print_repeated(p, ' ', padding), padding = 0;
    __print(p, prefix, prefix_length);
    __print_repeated(p, '0', padding);
}

char *__digits(char *end, unsigned long long value, unsigned base, char ten) {
    while (value) {
        unsigned digit = 0;
        if (value == (size_t)value) {
            digit = (size_t)value % base;
            value = (size_t)value / base;
        } else {
            // Far smaller than the routine for a division of several words.
            for (int left = __LONG_LONG_WIDTH__; left; left--) {
                digit = 2 * digit + ((long long)value < 0);
                value <<= 1;
                if (digit >= base) digit -= base, value |= 1;
            }
        }
        *--end = digit + (digit < 10 ? '0' : ten - 10);
    }
    return end;
}

static unsigned long long next_integer(struct printer *p, enum length length, int is_signed) {
    if (length >= LONG_LONG) return va_arg(p->arguments, long long);
    unsigned long value, mask = -1;
    if (length == LONG) {
        value = va_arg(p->arguments, long);
    } else {
        unsigned narrow = length == INT ? -1u : length == SHORT ? (unsigned short)-1 : (unsigned char)-1;
        value = va_arg(p->arguments, unsigned) & narrow;
        mask = narrow;
    }
    return is_signed && value > mask / 2 ? value | ~(unsigned long long)mask : value;
}

static APART void print_integer(struct printer *p, enum length length) {
    char letter = p->letter, prefix[3] = {0}, digits[22], *end = digits + sizeof digits;
    int is_signed = letter == 'd' || letter == 'i';
    unsigned base = is_signed || letter == 'u' ? 10 : letter == 'o' ? 8 : 16;
    unsigned long long value =
        letter == 'p' ? (size_t)va_arg(p->arguments, void *) : next_integer(p, length, is_signed);
    if (is_signed && (*prefix = sign_of(p, (long long)value < 0)) == '-') value = -value;
    char *first = __digits(end, value, base, letter == 'X' ? 'A' : 'a');
    int count = end - first, least = p->precision;
    if (least < 0) least = 1;
    else p->flags &= ~ZEROS;
    if (least < count) least = count;
    if (letter == 'p' || p->flags & ALTERNATE) {
        if (base == 8 && least == count) least++;
        if (base == 16 && (count || letter == 'p')) prefix[0] = '0', prefix[1] = letter == 'X' ? 'X' : 'x';
    }
    __start_field(p, prefix, least);
    __print_repeated(p, '0', least - count);
    __print(p, first, count);
}

static void print_text(struct printer *p, int is_wide) {
    char character;
    const char *text = &character;
    size_t length = 1;
    if (p->letter == 'c') {
        character = is_wide ? (char)va_arg(p->arguments, __WINT_TYPE__) : (char)va_arg(p->arguments, int);
        is_wide = 0;
    } else {
        if (!(text = va_arg(p->arguments, const char *))) text = "(null)", is_wide = 0;
        for (length = 0; length != (size_t)p->precision; length++)
            if (is_wide ? !((const wchar_t *)text)[length] : !text[length]) break;
    }
    __start_field(p, "", length);
    if (!is_wide) __print(p, text, length);
    else for (const wchar_t *wide = (const wchar_t *)text; length; length--) __print_repeated(p, *wide++, 1);
}

static APART int next_count(struct printer *p, const char **format) {
    if (**format != '*') return read_count(format);
    ++*format;
    return va_arg(p->arguments, int);
}

static int flag_of(char character) {
    int flag = LEFT;
    for (const char *next = "-+ #0"; *next; next++, flag <<= 1)
        if (*next == character) return flag;
    return 0;
}

// Takes what follows a `%`, and gives what follows the conversion.
static const char *convert(struct printer *p, const char *format) {
    p->flags = 0;
    for (int flag; (flag = flag_of(*format)); format++) p->flags |= flag;
    p->width = next_count(p, &format);
    if (p->width < 0) p->flags |= LEFT, p->width = -(unsigned)p->width;
    p->precision = -1;
    if (*format == '.') {
        format++;
        int precision = next_count(p, &format);
        if (precision >= 0) p->precision = precision;
    }
    enum length length = read_length(&format);
    char letter = p->letter = *format, small = letter | ('a' - 'A');
    if (letter == 'd' || letter == 'i' || letter == 'u' || letter == 'o' || letter == 'p' || small == 'x') {
        print_integer(p, length);
    } else if (letter == 's' || letter == 'c') {
        print_text(p, length == LONG);
    } else if (small == 'a' || (small >= 'e' && small <= 'g')) {
        __format_float(p, length == LONG_LONG);
    } else {
        p->width = 0;
        if (letter == 'n') store_integer(va_arg(p->arguments, void *), length, p->count);
        else if (letter == '%') __print(p, format, 1);
        else p->count = -1;
    }
    __print_repeated(p, ' ', p->width);
    return format + 1;
}

int __format(FILE *stream, char *text, size_t room, const char *format, va_list arguments) {
    struct printer p;
    p.stream = stream, p.next = text, p.room = room - 1, p.count = 0;
    if (!room) p.room = 0;
    va_copy(p.arguments, arguments);
    while (p.count >= 0 && *format) {
        const char *start = format;
        while (*format && *format != '%') format++;
        if (format != start) __print(&p, start, format - start);
        else format = convert(&p, format + 1);
    }
    va_end(p.arguments);
    if (room) *p.next = 0;
    return p.count;
}
