// First fit over a list of free blocks, with Knuth's boundary tags, so that freeing takes constant time.
//
// A block starts with its size and two flags. A free one also holds its links, and ends with its size again. No two
// free blocks are neighbours. The heap ends with an empty block that counts as used.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "system.h"

typedef struct block {
    size_t tag;
    struct block *next, **link;
} block;

enum { IS_FREE = 1, FOLLOWS_FREE = 2, FLAGS = 3 };

#define HEADER sizeof(size_t)
#define LARGER(x, y) ((x) > (y) ? (x) : (y))
#define GRAIN LARGER(LARGER(_Alignof(max_align_t), 2 * _Alignof(size_t)), FLAGS + 1)
#define ROUND_UP(size, multiple) (((size) + (multiple) - 1) & -(size_t)(multiple))
#define SMALLEST ROUND_UP(sizeof(block) + HEADER, GRAIN)

#ifdef __linux__
#define STEP ((size_t)1 << 16)
static size_t heap_start(void) { return __isakit_syscall(__NR_brk, 0, 0, 0); }
static int reaches(size_t end) { return (size_t)__isakit_syscall(__NR_brk, end, 0, 0) >= end; }
#else
// The linker keeps the stack out of this range.
extern char __heap_start[], __heap_end[];
#define STEP GRAIN
static size_t heap_start(void) { return (size_t)__heap_start; }
static int reaches(size_t end) { return end <= (size_t)__heap_end; }
#endif

static block *free_blocks, *last;

static size_t size_of(const block *b) { return b->tag & ~(size_t)FLAGS; }
static block *at(void *base, size_t offset) { return (block *)((size_t)base + offset); }
static size_t *size_before(block *b) { return (size_t *)b - 1; }

static void take(block *b) {
    if ((*b->link = b->next)) b->next->link = b->link;
    b->tag &= ~(size_t)IS_FREE;
    at(b, size_of(b))->tag &= ~(size_t)FOLLOWS_FREE;
}

static void absorb_next(block *b) {
    block *next = at(b, size_of(b));
    if (!(next->tag & IS_FREE)) return;
    take(next);
    b->tag += size_of(next);
}

static block *release(block *b) {
    absorb_next(b);
    size_t size = size_of(b);
    if (b->tag & FOLLOWS_FREE) {
        b = at(b, -*size_before(b));
        size += size_of(b);
    } else {
        if ((b->next = free_blocks)) b->next->link = &b->next;
        b->link = &free_blocks;
        free_blocks = b;
    }
    b->tag = size | IS_FREE;
    *size_before(at(b, size)) = size;
    at(b, size)->tag |= FOLLOWS_FREE;
    return b;
}

// Cuts a used block in two, and gives the second.
static block *split(block *b, size_t size) {
    at(b, size)->tag = size_of(b) - size;
    b->tag = size | (b->tag & FOLLOWS_FREE);
    return at(b, size);
}

static void *trim(block *b, size_t size) {
    if (size_of(b) - size >= SMALLEST) release(split(b, size));
    return at(b, HEADER);
}

// Grows the heap until its last free block has this size.
static block *grow(size_t size) {
    block *b = last ? last : (block *)(ROUND_UP(heap_start() + HEADER, GRAIN) - HEADER);
    if (last && last->tag & FOLLOWS_FREE) size -= *size_before(last);
    size = ROUND_UP(size, STEP);
    size_t end = (size_t)b + size + HEADER;
    if (end <= (size_t)b + HEADER || !reaches(end)) return NULL;
    b->tag = size | (last ? last->tag : 0);
    last = at(b, size);
    last->tag = 0;
    return release(b);
}

// Zero if no block can be so large.
static size_t block_size(size_t wanted) {
    return wanted > -(SMALLEST + HEADER) ? 0 : LARGER(ROUND_UP(wanted + HEADER, GRAIN), SMALLEST);
}

static void *fail(int cause) {
    errno = cause;
    return NULL;
}

void *malloc(size_t wanted) {
    size_t size = block_size(wanted);
    block *b = free_blocks;
    while (b && size_of(b) < size) b = b->next;
    if (!size || (!b && !(b = grow(size)))) return fail(ENOMEM);
    take(b);
    return trim(b, size);
}

void free(void *memory) {
    if (memory) release(at(memory, -HEADER));
}

void *calloc(size_t count, size_t size) {
    if (size && count > (size_t)-1 / size) return fail(ENOMEM);
    void *memory = malloc(count * size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void *realloc(void *memory, size_t wanted) {
    if (!memory) return malloc(wanted);
    block *b = at(memory, -HEADER);
    size_t size = block_size(wanted), held = size_of(b);
    if (!size) return fail(ENOMEM);
    absorb_next(b);
    if (size_of(b) < size && at(b, size_of(b)) == last && grow(LARGER(size - size_of(b), SMALLEST))) absorb_next(b);
    if (size_of(b) >= size) return trim(b, size);
    trim(b, held);
    void *moved = malloc(wanted);
    if (!moved) return NULL;
    memcpy(moved, memory, held - HEADER);
    free(memory);
    return moved;
}

void *aligned_alloc(size_t alignment, size_t wanted) {
    if (!alignment || alignment & (alignment - 1)) return fail(EINVAL);
    if (alignment <= GRAIN) return malloc(wanted);
    size_t padded = wanted + alignment + 2 * SMALLEST;
    char *memory = padded > wanted ? malloc(padded) : fail(ENOMEM);
    if (!memory) return NULL;
    block *b = split(at(memory, -HEADER), ROUND_UP((size_t)memory + SMALLEST, alignment) - (size_t)memory);
    free(memory);
    return trim(b, block_size(wanted));
}
