// Splits each line of the input into words, as a shell would.
#include <stdlib.h>
#include <string.h>

#include "driver.h"
#include "libiberty.h"

char *xstrdup(const char *text) { return strcpy(xmalloc(strlen(text) + 1), text); }

void xexit(int status) { exit(status); }

int main(void) {
    uint32_t checksum = 0;
    for (char *line = strtok((char *)input, "\n"); line; line = strtok(NULL, "\n")) {
        char **words = buildargv(line);
        for (int n = 0, count = countargv(words); n < count; n++) checksum = folded_text(checksum, words[n]);
        freeargv(words);
    }
    return report("argv", checksum, checksum != 0);
}
