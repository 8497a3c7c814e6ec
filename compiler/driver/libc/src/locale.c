// The only locale is "C", in which a character is never longer than one `char`.
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define UNSET CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX

char *setlocale(int category, const char *name) {
    int is_known = !name || !*name || !strcmp(name, "C") || !strcmp(name, "POSIX");
    return is_known && (unsigned)category <= LC_ALL ? "C" : NULL;
}

struct lconv *localeconv(void) {
    static struct lconv conventions = {".", "", "", "", "", "", "", "", "", "", UNSET, UNSET};
    return &conventions;
}

int strcoll(const char *left, const char *right) { return strcmp(left, right); }

size_t strxfrm(char *to, const char *from, size_t size) {
    size_t length = strlen(from);
    if (length < size) strcpy(to, from);
    return length;
}

int mbtowc(wchar_t *to, const char *from, size_t size) {
    if (!from) return 0;
    if (!size) return -1;
    if (to) *to = (unsigned char)*from;
    return *from != 0;
}

int mblen(const char *text, size_t size) { return mbtowc(NULL, text, size); }

int wctomb(char *to, wchar_t wide) {
    if (!to) return 0;
    if ((wchar_t)(unsigned char)wide != wide) return errno = EILSEQ, -1;
    *to = wide;
    return 1;
}

size_t mbstowcs(wchar_t *to, const char *from, size_t size) {
    size_t count = 0;
    while ((!to || count < size) && mbtowc(to ? to + count : NULL, from + count, 1)) count++;
    return count;
}

size_t wcstombs(char *to, const wchar_t *from, size_t size) {
    size_t count = 0;
    for (char unused; !to || count < size; count++) {
        if (wctomb(to ? to + count : &unused, from[count]) < 0) return -1;
        if (!from[count]) break;
    }
    return count;
}
