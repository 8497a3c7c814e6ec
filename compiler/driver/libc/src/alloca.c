// Variable-length arrays and `alloca`. They live in the heap, so that every frame has a fixed size.
#include <stdio.h>
#include <stdlib.h>

static union header {
    union header *older;
    max_align_t alignment;
} *newest;

void *__alloca(size_t size) {
    union header *header = size < -sizeof *header ? malloc(sizeof *header + size) : NULL;
    if (!header) {
        fputs("out of memory for a variable-length array or alloca\n", stderr);
        abort();
    }
    header->older = newest;
    newest = header;
    return header + 1;
}

void *__alloca_mark(void) { return newest; }

void __alloca_release(void *mark) {
    while (newest != mark) {
        union header *header = newest;
        newest = header->older;
        free(header);
    }
}
