#include "kernel/base/spares.h"

#include <assert.h>

#include "cfgformat/poison.h"

/* The rest of the block is zero. Without the heap's secret, this can be neither forged nor moved.
 */
struct spare {
    uintptr_t masked_next;
    uint64_t seal;
};

static uint64_t mask_of(const struct heap *heap, const struct spare *spare)
{
    return heap->secret ^ (uintptr_t)spare;
}

static uint64_t seal_of(const struct heap *heap, const struct spare *spare)
{
    return spare->masked_next * (heap->secret | 1) ^ mask_of(heap, spare);
}

/* NULL if such blocks are not kept. */
static struct spare **bin_of(struct spares *spares, size_t cost)
{
    size_t index =
        cost < HEAP_PAGE_SIZE ? cost / SPARES_GRAIN : SPARES_SMALL_BINS + cost / HEAP_PAGE_SIZE;
    return spares != NULL && index < COUNT_OF(spares->bins) ? &spares->bins[index] : NULL;
}

static void *pop(const struct heap *heap, struct spare **bin)
{
    struct spare *spare = *bin;
    UNPOISON(spare, sizeof *spare);
    bool link_is_intact = spare->seal == seal_of(heap, spare);
    assert(link_is_intact);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): that is what masking does */
    *bin = (struct spare *)(spare->masked_next ^ mask_of(heap, spare));
    *spare = (struct spare){0};
    POISON(spare, sizeof *spare);
    return spare;
}

void *spares_take(struct heap *heap, size_t size)
{
    size_t cost = heap_cost_of(min_of(size, SPARES_MAX_SIZE));
    struct spare **bin = bin_of(heap->spares, cost);
    if (bin == NULL || *bin == NULL) {
        return heap_allocate(heap, size);
    }
    heap->spares->size -= cost;
    void *block = pop(heap, bin);
    UNPOISON(block, size);
    return block;
}

void spares_put(struct heap *heap, void *block)
{
    struct spares *spares = heap->spares;
    if (block == NULL || spares == NULL || spares->budget == 0) {
        heap_free(heap, block);
        return;
    }
    size_t cost = heap_cost_of_block(heap, block);
    struct spare *spare = block;
    UNPOISON(spare, cost);
    bool is_put_twice = spare->seal == seal_of(heap, spare);
    assert(!is_put_twice);
    struct spare **bin = bin_of(spares, cost);
    if (bin == NULL || spares->size + cost > spares->budget) {
        spares->has_overflowed |= bin != NULL;
        heap_free(heap, block);
        return;
    }
    wipe(spare, cost);
    spare->masked_next = (uintptr_t)*bin ^ mask_of(heap, spare);
    spare->seal = seal_of(heap, spare);
    POISON(spare, cost);
    *bin = spare;
    spares->size += cost;
}

void spares_release(struct heap *heap)
{
    struct spares *spares = heap->spares;
    for (size_t i = 0; i < COUNT_OF(spares->bins); i++) {
        while (spares->bins[i] != NULL) {
            heap_free(heap, pop(heap, &spares->bins[i]));
        }
    }
    spares->size = 0;
    spares->has_overflowed = false;
}

void spares_tend(struct heap *heap, size_t budget, uint64_t now_ms)
{
    struct spares *spares = heap->spares;
    /* A block must lose its memory tag when it is freed, which only the heap sees to. */
    spares->budget = heap->tag == NULL ? min_of(budget, SPARES_MAX_SIZE) : 0;
    if (spares->has_overflowed || spares->size > spares->budget || now_ms >= spares->release_ms) {
        spares_release(heap);
        spares->release_ms = now_ms + SPARES_PERIOD_MS;
    }
}
