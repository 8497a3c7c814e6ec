/* An interpreter's dispatch loop: a stack machine that follows Collatz sequences. */
#include "guest.h"

enum { PUSH, LOAD, STORE, ADD, MULTIPLY, AND, SHIFT, EQUAL, DUPLICATE, JUMP, JUMP_IF, RETURN };

/* Variable 0 is the number, and variable 1 counts its steps. */
static const u8 collatz[] = {
    /*  0 */ LOAD, 0, PUSH, 1, EQUAL, JUMP_IF, 44,
    /*  7 */ LOAD, 1, PUSH, 1, ADD, STORE, 1,
    /* 14 */ LOAD, 0, DUPLICATE, PUSH, 1, AND, JUMP_IF, 29,
    /* 22 */ PUSH, 1, SHIFT, STORE, 0, JUMP, 0,
    /* 29 */ PUSH, 3, MULTIPLY, PUSH, 1, ADD, PUSH, 1, SHIFT, STORE, 0, JUMP, 0, RETURN, RETURN,
    /* 44 */ LOAD, 1, RETURN,
};

static __attribute__((noipa)) u32 interpret(const u8 *code, u32 argument) {
    u32 stack[16], *top = stack, variables[2] = {argument, 0};
    for (const u8 *pc = code;;) {
        switch (*pc++) {
        case PUSH: *++top = *pc++; break;
        case LOAD: *++top = variables[*pc++]; break;
        case STORE: variables[*pc++] = *top--; break;
        case ADD: top--, top[0] += top[1]; break;
        case MULTIPLY: top--, top[0] *= top[1]; break;
        case AND: top--, top[0] &= top[1]; break;
        case SHIFT: top--, top[0] >>= top[1]; break;
        case EQUAL: top--, top[0] = top[0] == top[1]; break;
        case DUPLICATE: top++, top[0] = top[-1]; break;
        case JUMP: pc = code + *pc; break;
        case JUMP_IF: pc = *top-- ? code + *pc : pc + 1; break;
        default: return *top;
        }
    }
}

int main(void) {
    u32 hash = 0;
    for (u32 n = 0; n < 20 * SIZE; n++) hash = mix(hash, interpret(collatz, 1 + n % 50000));
    return report(hash);
}
