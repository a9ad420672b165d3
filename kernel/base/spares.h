/*
 * The blocks that a message has used, kept for the next. So a steady stream asks nothing of the
 * heap, and nothing of the pool, whose lock all cores share. Still no idle connection holds a
 * buffer.
 *
 * spares_take() and spares_put() behave as heap_allocate() and heap_free(), with the same checks,
 * and are just those on a heap that has no spares. A block from either may go back through either.
 */
#pragma once

#include "kernel/base/heap.h"

enum {
    SPARES_MAX_SIZE = 4 << 20, /* of all together */
    SPARES_PERIOD_MS = 10 * 1000,

    SPARES_GRAIN = 16,
    SPARES_SMALL_BINS = HEAP_PAGE_SIZE / SPARES_GRAIN,
    SPARES_MAX_PAGES = 128, /* of one */
};

struct spares {
    size_t size; /* the heap counts this much as used */
    size_t budget;
    bool has_overflowed;
    uint64_t release_ms;
    struct spare *bins[SPARES_SMALL_BINS + SPARES_MAX_PAGES + 1];
};

void *spares_take(struct heap *heap, size_t size);
void spares_put(struct heap *heap, void *block);

/*
 * For the end of each round, once heap->spares is set. It gives all back to the heap once in a
 * period, and when they do not fit the budget: a few blocks that a long queue left could pin many
 * slabs.
 */
void spares_tend(struct heap *heap, size_t budget, uint64_t now_ms);

void spares_release(struct heap *heap);

/* What the heap's other blocks take. */
static inline size_t spares_aside(const struct heap *heap)
{
    return heap->used - (heap->spares != NULL ? heap->spares->size : 0);
}
