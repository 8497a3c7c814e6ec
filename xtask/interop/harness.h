// What the generated calls between C and Tin share.

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// Twelve arguments and a result: what Tin is to pass, what C is to pass, and what Tin got.
uint64_t from_tin[13], from_c[13];
extern uint64_t seen[13];

static int failures;

#define CHECK(condition) \
    if (!(condition) && failures++ < 20) printf("%s: %s\n", __func__, #condition)

// The frame pointer is pushed just below the return address, so it is aligned if the call was.
#define CHECK_ALIGNMENT() \
    volatile uintptr_t frame = (uintptr_t)__builtin_frame_address(0); \
    CHECK(frame % 16 == 0)

#define SPOIL_REGISTERS() \
    __asm__ volatile(".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; mov $-77, %%\\r; .endr" \
                     ::: "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11")

// `guarded` calls `callee` with its own arguments, and a mark in each register that the callee must preserve.
// Then `damage` is zero if they and the stack pointer were preserved.
void *callee;
uint64_t damage;
extern char guarded[];

__asm__(".pushsection .text\n"
        "guarded: pop return_address(%rip)\n"
        "  mov %rsp, stack_pointer(%rip)\n"
        "  .set mark, 0x5a5a5a5a5a5a5a00\n"
        "  .irp r, rbx, rbp, r12, r13, r14, r15\n"
        "    .lcomm saved_\\r, 8\n"
        "    .set mark, mark + 1; .set mark_\\r, mark\n"
        "    mov %\\r, saved_\\r(%rip); movabs $mark, %\\r\n"
        "  .endr\n"
        "  call *callee(%rip)\n"
        "  mov %rsp, %rcx; xor stack_pointer(%rip), %rcx\n"
        "  .irp r, rbx, rbp, r12, r13, r14, r15\n"
        "    movabs $mark_\\r, %rdx; xor %\\r, %rdx; or %rdx, %rcx; mov saved_\\r(%rip), %\\r\n"
        "  .endr\n"
        "  mov %rcx, damage(%rip)\n"
        "  jmp *return_address(%rip)\n"
        ".lcomm return_address, 8; .lcomm stack_pointer, 8\n"
        ".popsection");

static void draw_values(void) {
    static uint64_t state = 88172645463325252u;
    for (int i = 0; i < 26; i++) {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        (i < 13 ? from_tin : from_c)[i % 13] = state;
    }
}
