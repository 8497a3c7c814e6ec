#include <time.h>

#include "check.h"

int main(void) {
    char text[64];
    SAME(ctime(&(time_t){-1}), "Wed Dec 31 23:59:59 1969\n");
    struct tm parts = {.tm_year = 99, .tm_mon = 14, .tm_mday = 0, .tm_sec = 3600};
    CHECK(mktime(&parts) == 951786000);
    CHECK(strftime(text, sizeof text, "%A %F %r %j", &parts) == 34);
    SAME(text, "Tuesday 2000-02-29 01:00:00 AM 060");
    CHECK(strftime(text, sizeof text, "%G-W%V-%u %U %W", gmtime(&(time_t){1609459200})));
    SAME(text, "2020-W53-5 00 00");
    CHECK(!strftime(text, 4, "%Y", &parts) && difftime(1, 3) == -2);
}
