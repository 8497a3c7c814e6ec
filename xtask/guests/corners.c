/* Every instruction on the values most likely to go wrong, often enough to be translated. */
#include "guest.h"

static const u32 values[] = {0, 1, 2, 31, 32, 0x7F, 0x8000, 0x7FFFFFFF, 0x80000000, 0xDEADBEEF, -2u, -1u};

#define COUNT (sizeof values / sizeof *values)
#define RUN(code)                                                                                                      \
    __asm__ volatile(code : "=&r"(result) : "r"(x), "r"(y), "r"(bytes + y % 8) : "memory");                            \
    hash = hash * 33 + result;
#define BINARY(name) RUN(#name " %0, %1, %2")
#define IMMEDIATE(name, low, high) RUN(#name " %0, %1, " #low) RUN(#name " %0, %1, " #high)
#define BRANCH(name) RUN("li %0, 1\n" #name " %1, %2, 1f\nli %0, 2\n1:")
#define MEMORY(store, load) RUN(#store " %1, 1(%3)\n" #load " %0, 0(%3)")

int main(void) {
    static u8 bytes[16];
    u32 hash = 0, result;
    for (u32 i = 0; i < SIZE * 12 * COUNT * COUNT; i++) {
        u32 x = values[i % COUNT], y = values[i / COUNT % COUNT];
        BINARY(add) BINARY(sub) BINARY(sll) BINARY(slt) BINARY(sltu) BINARY(xor) BINARY(srl) BINARY(sra) BINARY(or)
        BINARY(and) BINARY(mul) BINARY(mulh) BINARY(mulhsu) BINARY(mulhu)
        BINARY(div) BINARY(divu) BINARY(rem) BINARY(remu)
        IMMEDIATE(addi, -2048, 2047) IMMEDIATE(slti, -1, 1) IMMEDIATE(sltiu, -1, 1) IMMEDIATE(xori, -1, 85)
        IMMEDIATE(ori, -256, 1) IMMEDIATE(andi, -2, 255)
        IMMEDIATE(slli, 0, 31) IMMEDIATE(srli, 0, 31) IMMEDIATE(srai, 0, 31)
        BRANCH(beq) BRANCH(bne) BRANCH(blt) BRANCH(bge) BRANCH(bltu) BRANCH(bgeu)
        MEMORY(sb, lw) MEMORY(sh, lh) MEMORY(sw, lhu) MEMORY(sw, lb) MEMORY(sh, lbu)
        RUN("lui %0, 0xFFFFF") RUN("auipc %0, 0x80000") RUN("la %0, 1f + 1\njalr %0, 0(%0)\n1: fence")
    }
    return report(hash);
}
