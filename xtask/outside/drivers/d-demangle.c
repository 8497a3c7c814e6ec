// Demangles each of the D names in the input. A zero ends each.
#include <stdlib.h>
#include <string.h>

#include "demangle.h"
#include "driver.h"

int main(void) {
    uint32_t checksum = 0;
    for (const char *name = (char *)input, *end = name + input_size; name < end; name += strlen(name) + 1) {
        char *text = dlang_demangle(name, hidden(DMGL_DLANG));
        if (text) checksum = folded_text(checksum, text);
        free(text);
    }
    return report("d-demangle", checksum, checksum != 0);
}
