// Takes roots, logarithms and quotients of decimal numbers of 40 digits.
#define DECNUMDIGITS 40
#include "decNumber.h"
#include "driver.h"

int trapped(int signal) { return signal; }

int main(void) {
    decContext context;
    decContextDefault(&context, hidden(DEC_INIT_BASE));
    context.traps = 0;
    context.digits = hidden(DECNUMDIGITS);
    uint32_t checksum = 0, state = hidden(1);
    for (uint32_t n = hidden(12); n; n--) {
        decNumber x, root, logarithm;
        char text[DECNUMDIGITS + 14];
        decNumberFromUInt32(&x, next_key(&state));
        decNumberSquareRoot(&root, &x, &context);
        decNumberLn(&logarithm, &x, &context);
        decNumberDivide(&x, decNumberMultiply(&x, &x, &logarithm, &context), &root, &context);
        checksum = folded_text(checksum, decNumberToString(&x, text));
    }
    return report("decNumber", checksum, checksum != 0);
}
