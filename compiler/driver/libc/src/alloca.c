// Variable-length arrays and `alloca`. They live in a small array and then in the heap, so that every frame has a fixed size.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// What a block has beyond the request that made it, so that the next few need no `malloc`.
#define SPARE (64 * sizeof(void *))
#define ALIGN _Alignof(max_align_t)

static struct block {
    struct block *older;
    char *end;
    max_align_t contents[];
} *newest;
static max_align_t first[SPARE / sizeof(max_align_t)];
// The first free address of the newest block or else of `first`, and its end. Both are aligned.
static char *next = (char *)first, *end = (char *)first + sizeof first;

__attribute__((noinline)) static void add_block(size_t size) {
    size_t room = (size + SPARE) / ALIGN * ALIGN;
    struct block *block = size < -(sizeof *block + SPARE) ? malloc(sizeof *block + room) : NULL;
    if (!block) {
        fputs("out of memory for a variable-length array or alloca\n", stderr);
        abort();
    }
    next = (char *)block->contents;
    block->older = newest;
    block->end = end = next + room;
    newest = block;
}

void *__alloca(size_t size) {
    if (size >= (size_t)(end - next)) add_block(size);
    char *start = next;
    next = start + ((size + ALIGN - 1) & -ALIGN);
    return start;
}

void *__alloca_mark(void) { return next; }

void __alloca_release(void *mark) {
    next = mark;
    while (newest && ((uintptr_t)mark <= (uintptr_t)newest || (uintptr_t)mark > (uintptr_t)end)) {
        struct block *block = newest;
        newest = block->older;
        end = newest ? newest->end : (char *)first + sizeof first;
        free(block);
    }
}
