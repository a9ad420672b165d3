#include "kernel/base/heap.h"

#include <assert.h>

#include "cfgformat/poison.h"

enum {
    GRAIN = 16,
    LAST_FINE_SIZE = 512, /* classes are a grain apart up to here, then four to each doubling */
    FINE_CLASSES = LAST_FINE_SIZE / GRAIN,
    LAST_SLAB_SIZE = 4096,
    SLAB_PAGES = 4,
    SLAB_SIZE = SLAB_PAGES * HEAP_PAGE_SIZE,
    NO_BLOCK = SLAB_SIZE,            /* ends a slab's list of free offsets */
    LARGE_CLASS = HEAP_SIZE_CLASSES, /* a run that is one block */
    TAG_BITS = 8
};

/* What a free block holds. Without the secret, its link can be neither changed nor moved. */
struct free_block {
    uint64_t masked_next;
    uint64_t seal;
};

static unsigned log2_of(uint64_t value)
{
    return 63 - __builtin_clzll(value);
}

static unsigned class_of_size(size_t size)
{
    size_t last = max_of(size, 1) - 1;
    if (last < LAST_FINE_SIZE) {
        return last / GRAIN;
    }
    unsigned doublings = log2_of(last / LAST_FINE_SIZE);
    return FINE_CLASSES + 4 * doublings + (last >> (log2_of(last) - 2)) % 4;
}

static size_t size_of_class(unsigned size_class)
{
    if (size_class < FINE_CLASSES) {
        return (size_class + 1) * (size_t)GRAIN;
    }
    unsigned coarse = size_class - FINE_CLASSES;
    return ((size_t)LAST_FINE_SIZE / 4 << coarse / 4) * (5 + coarse % 4);
}

static void scrub(struct buffer memory)
{
    UNPOISON(memory.data, memory.size);
    wipe(memory.data, memory.size);
    POISON(memory.data, memory.size);
}

static void *retag(const struct heap *heap, void *block, size_t size, bool in_use)
{
    return heap->tag != NULL ? heap->tag(block, size, in_use) : block;
}

static struct pool_run *take_run(struct heap *heap, size_t length, unsigned size_class)
{
    struct buffer dirty;
    struct pool_run *run = pool_take(heap->pool, length, heap->owner, &dirty);
    if (run == NULL) {
        heap_trim(heap);
        run = pool_take(heap->pool, length, heap->owner, &dirty);
    }
    if (run != NULL) {
        scrub(dirty);
        run->size_class = size_class;
    }
    return run;
}

static void release_run(struct heap *heap, struct pool_run *run)
{
    list_remove(&run->node);
    scrub(pool_memory_of(heap->pool, run));
    pool_give_back(heap->pool, run);
}

static struct pool_run *first_slab(const struct list *open)
{
    return list_is_empty(open) ? NULL : CONTAINER_OF(open->next, struct pool_run, node);
}

static struct pool_run *open_slab(struct heap *heap, unsigned size_class)
{
    struct pool_run *slab = first_slab(&heap->open_slabs[size_class]);
    if (slab != NULL) {
        return slab;
    }
    slab = take_run(heap, SLAB_PAGES, size_class);
    if (slab != NULL) {
        pool_index_run(slab);
        slab->free_offset = NO_BLOCK;
        list_append(&heap->open_slabs[size_class], &slab->node);
    }
    return slab;
}

static uint64_t mask_of(const struct heap *heap, const struct free_block *block)
{
    return heap->secret ^ (uintptr_t)block;
}

static struct free_block link_to(const struct heap *heap, const struct free_block *block,
                                 uint64_t next)
{
    uint64_t masked_next = next ^ mask_of(heap, block);
    return (struct free_block){masked_next, masked_next * (heap->secret | 1)};
}

static bool is_free(const struct heap *heap, const struct free_block *block)
{
    uint64_t next = block->masked_next ^ mask_of(heap, block);
    return next <= NO_BLOCK && block->seal == link_to(heap, block, next).seal;
}

static void *take_block(struct heap *heap, unsigned size_class)
{
    struct pool_run *slab = open_slab(heap, size_class);
    if (slab == NULL) {
        return NULL;
    }
    size_t size = size_of_class(size_class);
    uint8_t *memory = pool_memory_of(heap->pool, slab).data;
    struct free_block *block;
    if (slab->free_offset == NO_BLOCK) {
        block = (void *)(memory + slab->carved_size);
        slab->carved_size += size;
        assert(slab->carved_size <= SLAB_SIZE);
    } else {
        block = (void *)(memory + slab->free_offset);
        UNPOISON(block, sizeof *block);
        bool link_is_intact = is_free(heap, block);
        assert(link_is_intact);
        slab->free_offset = block->masked_next ^ mask_of(heap, block);
        scrub((struct buffer){(uint8_t *)block, sizeof *block});
    }
    if (++slab->live_blocks == SLAB_SIZE / size) {
        list_remove(&slab->node);
    }
    return block;
}

static void *take_large_block(struct heap *heap, size_t pages)
{
    struct pool_run *run = take_run(heap, pages, LARGE_CLASS);
    return run == NULL ? NULL : pool_memory_of(heap->pool, run).data;
}

static void release_block(struct heap *heap, struct pool_run *slab, size_t offset, size_t size)
{
    struct free_block *block = (void *)(pool_memory_of(heap->pool, slab).data + offset);
    UNPOISON(block, size);
    bool is_freed_twice = is_free(heap, block);
    assert(!is_freed_twice);
    wipe(block, size);
    *block = link_to(heap, block, slab->free_offset);
    POISON(block, size);
    slab->free_offset = offset;

    struct list *open = &heap->open_slabs[slab->size_class];
    if (!list_is_linked(&slab->node)) {
        list_append(open, &slab->node);
    }
    /* A class keeps its last slab, or one block coming and going would cost a slab each time. */
    if (--slab->live_blocks == 0 && open->next != open->previous) {
        release_run(heap, slab);
    }
}

void heap_init(struct heap *heap, struct pool *pool, uint64_t secret)
{
    *heap = (struct heap){
        .limit = pool->page_count * HEAP_PAGE_SIZE,
        .pool = pool,
        .owner = pool_new_owner(pool),
        .secret = secret,
    };
    for (unsigned size_class = 0; size_class < HEAP_SIZE_CLASSES; size_class++) {
        list_init(&heap->open_slabs[size_class]);
    }
}

static size_t room_under_limit(const struct heap *heap)
{
    return heap->limit - min_of(heap->limit, heap->used);
}

size_t heap_cost_of(size_t size)
{
    size_t padded = size + POISON_GAP;
    return padded <= LAST_SLAB_SIZE
               ? size_of_class(class_of_size(padded))
               : (padded + HEAP_PAGE_SIZE - 1) / HEAP_PAGE_SIZE * HEAP_PAGE_SIZE;
}

void *heap_allocate(struct heap *heap, size_t size)
{
    if (size > room_under_limit(heap)) {
        return NULL;
    }
    size_t cost = heap_cost_of(size);
    if (cost > room_under_limit(heap)) {
        return NULL;
    }
    void *block = cost <= LAST_SLAB_SIZE ? take_block(heap, class_of_size(cost))
                                         : take_large_block(heap, cost / HEAP_PAGE_SIZE);
    if (block == NULL) {
        return NULL;
    }
    heap->used += cost;
    heap->blocks++;
    UNPOISON(block, size);
    return retag(heap, block, cost, true);
}

void *heap_allocate_pages(struct heap *heap, size_t size)
{
    return heap_allocate(heap, max_of(size, LAST_SLAB_SIZE + 1));
}

struct location {
    struct pool_run *run;
    size_t offset;
    size_t size;
};

__attribute__((always_inline)) static inline struct location locate(const struct heap *heap,
                                                                    void *block)
{
    if (heap->tag != NULL) {
        (void)*(volatile uint8_t *)block; /* a stale tag faults, even if the block is used again */
    }
    uint64_t place = (uint64_t)((uintptr_t)block - (uintptr_t)heap->pool->memory) << TAG_BITS;
    place >>= TAG_BITS;
    struct pool_run *run = pool_run_at(heap->pool, place);
    bool is_lent_to_this_heap = run != NULL && run->owner == heap->owner;
    assert(is_lent_to_this_heap);

    struct buffer memory = pool_memory_of(heap->pool, run);
    uint64_t offset = place - (memory.data - heap->pool->memory);
    bool is_large = run->size_class == LARGE_CLASS;
    size_t size = is_large ? memory.size : size_of_class(run->size_class);
    bool starts_a_block = is_large ? offset == 0 : offset < run->carved_size && offset % size == 0;
    assert(starts_a_block);
    return (struct location){run, offset, size};
}

size_t heap_cost_of_block(const struct heap *heap, void *block)
{
    size_t size = locate(heap, block).size;
    UNPOISON(block, sizeof(struct free_block));
    bool is_freed_twice = is_free(heap, block);
    assert(!is_freed_twice);
    return size;
}

void heap_free(struct heap *heap, void *block)
{
    if (block == NULL) {
        return;
    }
    struct location at = locate(heap, block);
    retag(heap, pool_memory_of(heap->pool, at.run).data + at.offset, at.size, false);
    heap->used -= at.size;
    heap->blocks--;
    if (at.run->size_class == LARGE_CLASS) {
        release_run(heap, at.run);
    } else {
        release_block(heap, at.run, at.offset, at.size);
    }
}

/* A slab is only kept empty while it is alone, so it is still the first. */
void heap_trim(struct heap *heap)
{
    for (unsigned size_class = 0; size_class < HEAP_SIZE_CLASSES; size_class++) {
        struct pool_run *slab = first_slab(&heap->open_slabs[size_class]);
        if (slab != NULL && slab->live_blocks == 0) {
            release_run(heap, slab);
        }
    }
}

size_t heap_available(const struct heap *heap)
{
    return min_of(pool_available(heap->pool), room_under_limit(heap));
}
