#include <stdio.h>
#include <time.h>

static const char DAYS[][10] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
static const char MONTHS[][10] = {"January", "February", "March",     "April",   "May",      "June",
                                  "July",    "August",   "September", "October", "November", "December"};

static long year_of(const struct tm *t) { return t->tm_year + 1900L; }
static int days_in(long year) { return 365 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)); }
static int days_since_monday(const struct tm *t) { return (t->tm_wday + 6) % 7; }

// In ISO 8601, a week belongs to the year of its Thursday. Gives the week's number.
static int iso_week(const struct tm *t, long *year) {
    int thursday = t->tm_yday - days_since_monday(t) + 3;
    *year = year_of(t);
    if (thursday < 0) thursday += days_in(--*year);
    else if (thursday >= days_in(*year)) thursday -= days_in((*year)++);
    return thursday / 7 + 1;
}

static const char *longhand(char letter) {
    switch (letter) {
    case 'c': return "%a %b %e %T %Y";
    case 'D': case 'x': return "%m/%d/%y";
    case 'F': return "%Y-%m-%d";
    case 'h': return "%b";
    case 'n': return "\n";
    case 'r': return "%I:%M:%S %p";
    case 'R': return "%H:%M";
    case 't': return "\t";
    case 'T': case 'X': return "%H:%M:%S";
    case 'z': return "+0000";
    case 'Z': return "UTC";
    default: return NULL;
    }
}

static size_t field(char *to, size_t room, char letter, const struct tm *t) {
    long number, year;
    int week = iso_week(t, &year), digits = 2, name_length = letter < 'a' ? -1 : 3;
    switch (letter) {
    case 'a': case 'A': return snprintf(to, room, "%.*s", name_length, DAYS[(unsigned)t->tm_wday % 7]);
    case 'b': case 'B': return snprintf(to, room, "%.*s", name_length, MONTHS[(unsigned)t->tm_mon % 12]);
    case 'e': return snprintf(to, room, "%2d", t->tm_mday);
    case 'p': return snprintf(to, room, t->tm_hour < 12 ? "AM" : "PM");
    case 'C': number = year_of(t) / 100; break;
    case 'd': number = t->tm_mday; break;
    case 'g': number = year % 100; break;
    case 'G': number = year, digits = 1; break;
    case 'H': number = t->tm_hour; break;
    case 'I': number = (t->tm_hour + 11) % 12 + 1; break;
    case 'j': number = t->tm_yday + 1, digits = 3; break;
    case 'm': number = t->tm_mon + 1; break;
    case 'M': number = t->tm_min; break;
    case 'S': number = t->tm_sec; break;
    case 'u': number = days_since_monday(t) + 1, digits = 1; break;
    case 'U': number = (t->tm_yday + 7 - t->tm_wday) / 7; break;
    case 'V': number = week; break;
    case 'w': number = t->tm_wday, digits = 1; break;
    case 'W': number = (t->tm_yday + 7 - days_since_monday(t)) / 7; break;
    case 'y': number = year_of(t) % 100; break;
    case 'Y': number = year_of(t), digits = 1; break;
    default: return snprintf(to, room, "%c", letter);
    }
    return snprintf(to, room, "%0*ld", digits, number);
}

// Gives the length, which is at least `room` if the text does not fit.
static size_t expand(char *to, size_t room, const char *format, const struct tm *t) {
    size_t length = 0;
    for (; *format && length < room; format++) {
        if (*format != '%' || !format[1]) {
            to[length++] = *format;
            continue;
        }
        format += (format[1] == 'E' || format[1] == 'O') && format[2] ? 2 : 1;
        const char *inner = longhand(*format);
        length += inner ? expand(to + length, room - length, inner, t) : field(to + length, room - length, *format, t);
    }
    return length;
}

size_t strftime(char *to, size_t room, const char *format, const struct tm *t) {
    size_t length = expand(to, room, format, t);
    if (length >= room) return 0;
    to[length] = 0;
    return length;
}

char *asctime(const struct tm *t) {
    static char text[26];
    return strftime(text, sizeof text, "%c\n", t) ? text : NULL;
}

char *ctime(const time_t *moment) {
    struct tm *parts = localtime(moment);
    return parts ? asctime(parts) : NULL;
}
