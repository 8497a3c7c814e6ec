// The Gregorian calendar. Local time is UTC.
#include <errno.h>
#include <time.h>

#define DAY 86400L

static time_t floor_divide(time_t x, long y) { return x / y - (x % y < 0); }

// The days from the epoch to the start of a month. Years are counted from March, which puts leap days last.
static time_t days_before(time_t year, time_t month) {
    time_t months = year * 12 + month - 2;
    year = floor_divide(months, 12);
    int days = ((int)(months - year * 12) * 153 + 2) / 5;
    return year * 365 + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400) + days - 719468;
}

static struct tm *split(time_t moment, struct tm *parts) {
    time_t days = floor_divide(moment, DAY), year = 1971 + floor_divide(days * 400, 146097);
    while (days_before(year, 0) > days) year--;
    if (year - 1900 != (int)(year - 1900)) return errno = EOVERFLOW, NULL;
    int month = 11;
    while (days_before(year, month) > days) month--;
    long seconds = (moment % DAY + DAY) % DAY;
    *parts = (struct tm){
        .tm_sec = seconds % 60,
        .tm_min = seconds / 60 % 60,
        .tm_hour = seconds / 3600,
        .tm_mday = days - days_before(year, month) + 1,
        .tm_mon = month,
        .tm_year = year - 1900,
        .tm_wday = (days % 7 + 11) % 7,
        .tm_yday = days - days_before(year, 0),
    };
    return parts;
}

struct tm *gmtime(const time_t *moment) {
    static struct tm parts;
    return split(*moment, &parts);
}

struct tm *localtime(const time_t *moment) { return gmtime(moment); }

time_t mktime(struct tm *parts) {
    time_t days = days_before(parts->tm_year + (time_t)1900, parts->tm_mon) + parts->tm_mday - 1;
    time_t moment = ((days * 24 + parts->tm_hour) * 60 + parts->tm_min) * 60 + parts->tm_sec;
    return split(moment, parts) ? moment : -1;
}
