/*
 * One core's allocator, over a pool of pages that it may share with others. Blocks carry no header:
 * small ones come from this core's own slabs, with no lock; large ones are runs of the pool.
 *
 * Memory is wiped when it is freed, so every new block is zeroed and no secret outlives its owner.
 * Running out is normal: every caller handles NULL.
 */
#pragma once

#include "kernel/base/pool.h"

enum {
    HEAP_PAGE_SIZE = POOL_PAGE_SIZE,
    HEAP_SIZE_CLASSES = 44
};

struct heap {
    size_t used;   /* by live blocks, each counted at the size of its class or run */
    size_t blocks; /* how many are live */
    size_t limit;  /* `used` never grows beyond it; the owner may lower it */

    /* The owner may set it before the first block: platform_tagger in platform.h. */
    void *(*tag)(void *block, size_t size, bool in_use);

    struct spares *spares; /* the owner may set it: spares.h */

    struct pool *pool;
    uint8_t owner;
    uint64_t secret;
    struct list open_slabs[HEAP_SIZE_CLASSES]; /* those with a free block */
};

/* `secret` is random, and masks the free lists. */
void heap_init(struct heap *heap, struct pool *pool, uint64_t secret);

/* Zeroed and aligned to 16 bytes; or NULL. */
void *heap_allocate(struct heap *heap, size_t size);

/* The same, aligned to a page: for what must not share a cache line with its neighbours. */
void *heap_allocate_pages(struct heap *heap, size_t size);

/*
 * NULL is ignored. Anything else but a live block of this very heap fails an assertion: a block
 * that was lent to another core must be sent home to be freed.
 */
void heap_free(struct heap *heap, void *block);

/* What such a block adds to `used`. The second has the assertions of heap_free(). */
size_t heap_cost_of(size_t size);
size_t heap_cost_of_block(const struct heap *heap, void *block);

/* Gives the pool the empty slab that each size class may be keeping for its next block. */
void heap_trim(struct heap *heap);

/* How many bytes this core could still have if no other took any, not counting gaps in slabs. */
size_t heap_available(const struct heap *heap);
