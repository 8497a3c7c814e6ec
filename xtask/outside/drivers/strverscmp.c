// Sorts the lines of the input as versions, by insertion.
#include <string.h>

#include "driver.h"

int strverscmp(const char *, const char *);

static char *lines[1000];

int main(void) {
    uint32_t checksum = 0, count = 0;
    for (char *line = strtok((char *)input, "\n"); line && count < 1000; line = strtok(NULL, "\n")) {
        uint32_t place = count++;
        for (; place && strverscmp(lines[place - 1], line) > 0; place--) lines[place] = lines[place - 1];
        lines[place] = line;
    }
    for (uint32_t n = 0; n < count; n++) checksum = folded_text(checksum, lines[n]);
    return report("strverscmp", checksum, count > 0);
}
