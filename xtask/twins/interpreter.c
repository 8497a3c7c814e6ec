#include "twin.h"

enum { PUSH, LOAD, STORE, ADD, SUBTRACT, AND, HALVE, DUPLICATE, JUMP, JUMP_IF_ZERO, PRINT, HALT };
enum { START, VALUE, STEPS };

static const u8 CODE[69] = {
    /*  0 */ PUSH, 250, STORE, START,
    /*  4 */ LOAD, START, STORE, VALUE,
    /*  8 */ LOAD, VALUE, PUSH, 1, SUBTRACT, JUMP_IF_ZERO, 46,
    /* 15 */ LOAD, STEPS, PUSH, 1, ADD, STORE, STEPS,
    /* 22 */ LOAD, VALUE, DUPLICATE, PUSH, 1, AND, JUMP_IF_ZERO, 41,
    /* 30 */ DUPLICATE, DUPLICATE, ADD, ADD, PUSH, 1, ADD, STORE, VALUE, JUMP, 8,
    /* 41 */ HALVE, STORE, VALUE, JUMP, 8,
    /* 46 */ LOAD, STEPS, PRINT, PUSH, 0, STORE, STEPS,
    /* 53 */ LOAD, START, PUSH, 1, SUBTRACT, DUPLICATE, STORE, START,
    /* 61 */ PUSH, 1, SUBTRACT, JUMP_IF_ZERO, 68, JUMP, 4,
    /* 68 */ HALT,
};

static u64 total;

static void run(const u8 *code) {
    u64 stack[8], variables[3] = {0}, *top = stack;
    for (const u8 *next = code;;) {
        u8 operation = *next++;
        if (operation == PUSH) {
            *++top = *next++;
        } else if (operation == LOAD) {
            *++top = variables[*next++];
        } else if (operation == STORE) {
            variables[*next++] = *top--;
        } else if (operation <= AND) {
            u64 right = *top--;
            *top = operation == ADD ? *top + right : operation == SUBTRACT ? *top - right : *top & right;
        } else if (operation == HALVE) {
            *top >>= 1;
        } else if (operation == DUPLICATE) {
            top[1] = *top;
            top++;
        } else if (operation == JUMP) {
            next = code + *next;
        } else if (operation == JUMP_IF_ZERO) {
            next = *top-- == 0 ? code + *next : next + 1;
        } else if (operation == PRINT) {
            total += *top--;
        } else {
            return;
        }
    }
}

int main(void) {
    for (i64 round = 0; round < 500; round++) run(CODE);
    print(total);
}
