// Matches each line of the input against some patterns.
#include <string.h>

#include "driver.h"
#include "fnmatch.h"

static const char *volatile patterns[] = {"*deflate*(*)*", "#*[a-f]", "*[0-9][0-9]*;", " ?* *[!a-z ]?", "*a*e*i*o*"};

int main(void) {
    uint32_t checksum = 0;
    for (char *line = strtok((char *)input, "\n"); line; line = strtok(NULL, "\n"))
        for (size_t n = 0; n < sizeof patterns / sizeof *patterns; n++)
            checksum = folded(checksum, fnmatch(patterns[n], line, hidden(n == 0 ? FNM_CASEFOLD : 0)) == 0);
    return report("fnmatch", checksum, checksum != 0);
}
