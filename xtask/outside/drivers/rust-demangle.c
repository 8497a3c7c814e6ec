// Demangles each of the Rust names in the input. A zero ends each.
#include <stdlib.h>
#include <string.h>

#include "demangle.h"
#include "driver.h"

int main(void) {
    uint32_t checksum = 0;
    for (const char *name = (char *)input, *end = name + input_size; name < end; name += strlen(name) + 1) {
        char *text = rust_demangle(name, hidden(DMGL_RUST));
        if (text) checksum = folded_text(checksum, text);
        free(text);
    }
    return report("rust-demangle", checksum, checksum != 0);
}
