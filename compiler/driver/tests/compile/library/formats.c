#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "check.h"

static char text[400];

#define PRINTS(expected, ...) CHECK(sprintf(text, __VA_ARGS__) == sizeof expected - 1 && !strcmp(text, expected))

static void printing(void) {
    PRINTS("  -42|42   |+0042|   007||0x1f|017|%", "%5d|%-5u|%+05i|%06.3d|%.0d|%#x|%#o|%%", -42, 42, 42, 7, 0, 31, 15);
    PRINTS("-9223372036854775808 FFFFFFFF", "%" PRId64 " %" PRIX32, INT64_MIN, UINT32_MAX);
    PRINTS("ab  |  x|wide", "%*.*s|%3c|%ls", -4, 2, "abc", 'x', L"wide");
    PRINTS("0 2 2 0.1 1e+01 0.10000000000000000555", "%.0f %.0f %.0f %.1f %.0e %.20f", 0.5, 1.5, 2.5, 0.05, 9.5, 0.1);
    PRINTS("4.94066e-324 1.79769E+308 0.0001 1e+06 1.00", "%g %G %g %g %#.3g", 5e-324, DBL_MAX, 1e-4, 999999.5, 1.0);
    PRINTS("0x1.8p+1 -0X2P+0 -0.0   inf NAN", "%a %.0A %.1f %05f %F", 3.0, -1.5, -0.0, INFINITY, NAN);
    int count;
    CHECK(snprintf(text, 4, "%d%n", 12345, &count) == 5 && count == 5 && !strcmp(text, "123"));
    CHECK(snprintf(NULL, 0, "%f", DBL_MAX) == 316);
}

static void converting(void) {
    char *end;
    CHECK(strtol(" -0x1Fg", &end, 0) == -31 && *end == 'g' && strtol("0x", &end, 16) == 0 && *end == 'x');
    CHECK(strtoul("-1", NULL, 10) == ULONG_MAX && strtol("zz", NULL, 36) == 1295 && atoi("\t-32768x") == -32768);
    FAILS(strtoll("-9223372036854775809", NULL, 10) == LLONG_MIN, ERANGE);
    FAILS(strtoull("18446744073709551615", NULL, 10) == ULLONG_MAX, 0);
    CHECK(strtod("9007199254740993", NULL) == 0x1p53 && atof("9007199254740993.0000000001") == 0x1p53 + 2);
    CHECK(strtod("2.4703282292062328e-324", NULL) == 5e-324 && strtof("0x.8p1e", &end) == 1 && *end == 'e');
    CHECK(strtod("1e+", &end) == 1 && *end == 'e' && isnan(atof("NaN(1)")) && atof("-Infinity") == -INFINITY);
    FAILS(strtod("1e309", NULL) == HUGE_VAL, ERANGE);
}

static void scanning(void) {
    int number, taken;
    int8_t small;
    float single;
    double real;
    CHECK(sscanf("12345 0x7f,1.5e1", "%3d%*d %" SCNi8 " ,%f%n", &number, &small, &single, &taken) == 3);
    CHECK(number == 123 && small == 127 && single == 15 && taken == 16);
    CHECK(sscanf("key=1e", "%[^=]=%lf", text, &real) == 1 && !strcmp(text, "key"));
    CHECK(sscanf("  ", "%d", &number) == EOF && sscanf("x", "%d", &number) == 0);
}

static void streams(void) {
    int number;
    CHECK(scanf("%d", &number) == 1 && number == 42 && ungetc('!', stdin) == '!');
    SAME(fgets(text, 80, stdin), "! apples\n");
    CHECK(fread(text, 2, 9, stdin) == 1 && feof(stdin) && getchar() == EOF && !ferror(stdin));
    CHECK(fputc('x', stdin) == EOF && ferror(stdin));
    FAILS(!fopen("data", "r"), ENOENT);
}

int main(void) {
    printing();
    converting();
    scanning();
    streams();
}
