// Formats sensor readings as text, parses them back, sorts them and looks them up: the C library at work.
#include <stdlib.h>
#include <string.h>

#include "benchmark.h"

enum { COUNT = 60 };

static struct record {
    char name[12];
    int reading;
} written[COUNT], parsed[COUNT];

static char text[COUNT * 20];

static int by_name(const void *left, const void *right) {
    return strcmp(((const struct record *)left)->name, ((const struct record *)right)->name);
}

int main(void) {
    static const char *const kinds[] = {"heat", "flow", "volts", "tilt"};
    char *end = text;
    for (struct record *record = written; record != written + COUNT; record++) {
        unsigned id = next_random();
        snprintf(record->name, sizeof record->name, "%s.%04x", kinds[id % 4], id);
        record->reading = (int)(next_random() % 2000) - 1000;
        end += sprintf(end, "%s=%+d;", record->name, record->reading);
    }
    int count = 0;
    for (char *name = strtok(text, "="); name && count < COUNT; name = strtok(NULL, "="), count++) {
        strcpy(parsed[count].name, name);
        parsed[count].reading = atoi(strtok(NULL, ";"));
    }
    qsort(parsed, count, sizeof *parsed, by_name);
    uint32_t checksum = 0;
    int is_right = count == COUNT;
    for (int i = 0; i < COUNT; i++) {
        const struct record *found = bsearch(&written[i], parsed, count, sizeof *parsed, by_name);
        is_right &= found && found->reading == written[i].reading;
        checksum = mixed(checksum, parsed[i].reading);
    }
    return report("readings", checksum, is_right);
}
