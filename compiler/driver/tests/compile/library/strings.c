#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <strings.h>

#include "check.h"

static void moves_every_overlap(void) {
    _Alignas(long) char area[48];
    for (int from = 0; from < 10; from++) {
        for (int to = 0; to < 10; to++) {
            for (int i = 0; i < 48; i++) area[i] = i;
            memmove(area + to, area + from, 21);
            memset(area + 32 + from % 2, 'x', to);
            for (int i = 0; i < 48; i++) {
                int is_set = i >= 32 + from % 2 && i < 32 + from % 2 + to;
                CHECK(area[i] == (is_set ? 'x' : i >= to && i < to + 21 ? i - to + from : i));
            }
        }
    }
}

int main(void) {
    char text[16] = "xxxxxxxx", list[] = ",a,,bc;";
    moves_every_overlap();
    CHECK(!memcmp(strncpy(text, "ab", 4), "ab\0\0x", 5));
    SAME(strncat(strcat(strcpy(text, "one"), "two"), "three", 2), "onetwoth");
    CHECK(strchr(text, 'o') == text && strrchr(text, 'o') == text + 5 && strchr(text, 0) == text + 8);
    CHECK(strstr(text, "th") == text + 6 && strstr(text, "") == text && !strstr(text, "the") && !memchr(text, 'h', 7));
    CHECK(strspn(text, "neo") == 3 && strcspn(text, "hw") == 4 && !strpbrk(text, "xyz"));
    CHECK(strcmp("a", "\xe9") < 0 && strcmp("ab", "a") > 0 && !strncmp("abc", "abd", 2) && memcmp("\xe9", "a", 1) > 0);
    CHECK(!strcasecmp("MiXed", "mIxED") && strcasecmp("a", "AB") < 0);
    SAME(strtok(list, ",;"), "a");
    SAME(strtok(NULL, ",;"), "bc");
    CHECK(!strtok(NULL, ",;") && !strtok(NULL, ",;"));
    SAME(strndup("abcdef", 3), "abc");
    SAME(strerror(ERANGE), "Numerical result out of range");

    int letters = 0, marks = 0, spaces = 0, controls = 0, digits = 0;
    for (int c = EOF; c < 256; c++) {
        letters += !!isalpha(c), marks += !!ispunct(c), spaces += !!isspace(c);
        controls += !!iscntrl(c), digits += !!isxdigit(c);
    }
    CHECK(letters == 52 && marks == 32 && spaces == 6 && controls == 33 && digits == 22);
    CHECK(toupper('q') == 'Q' && tolower('Q') == 'q' && toupper('{') == '{');

    wchar_t wide[4];
    CHECK(mbstowcs(wide, "hi", 4) == 2 && wcstombs(text, wide, 9) == 2 && !strcmp(text, "hi"));
    CHECK(setlocale(LC_ALL, "") && !setlocale(LC_ALL, "fr_FR") && *localeconv()->decimal_point == '.');
}
