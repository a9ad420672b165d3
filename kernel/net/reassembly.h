/*
 * Bytes that arrived but cannot be delivered yet, because of a gap before them or a pause.
 *
 * They lie in a ring whose pages exist only where something is held. Offsets count from the first
 * byte that has not been delivered.
 */
#pragma once

#include "kernel/base/heap.h"

enum {
    REASSEMBLY_PAGE_SIZE = 4096,
    REASSEMBLY_PAGES = 128,
    REASSEMBLY_CAPACITY = (REASSEMBLY_PAGES - 1) * REASSEMBLY_PAGE_SIZE, /* no page is met twice */
    REASSEMBLY_MAX_RANGES = 32,
    REASSEMBLY_HEAP_SHARE = 8, /* all pages together take at most one part in this many */
};

struct reassembly_pool {
    struct heap *heap;
    size_t page_count;
    unsigned other_pools; /* one on each other core, with an equal part of the share */
};

struct range {
    uint32_t start;
    uint32_t end;
    uint32_t last_insertion;
};

/* A zeroed one is empty. */
struct reassembly {
    uint32_t origin; /* where offset 0 lies in the ring */
    uint32_t range_count;
    uint32_t insertions;
    struct range ranges[REASSEMBLY_MAX_RANGES]; /* ascending, with a gap between any two */
    uint8_t *pages[REASSEMBLY_PAGES];
};

/* False if a limit is reached; then none of it is held. It must end within the capacity. */
bool reassembly_insert(struct reassembly *held, struct reassembly_pool *pool, uint32_t offset,
                       struct bytes data);

/* How many bytes there are before the first gap. */
uint32_t reassembly_ready(const struct reassembly *held);

/* Up to `most` of the ranges beyond that gap, those that were added to last first. */
size_t reassembly_latest(const struct reassembly *held, struct range *out, size_t most);

/* The first of the bytes that are ready, up to a page. */
struct buffer reassembly_peek(const struct reassembly *held);

/* Moves on by `size` bytes, whether they were held or went past. */
void reassembly_advance(struct reassembly *held, struct reassembly_pool *pool, uint32_t size);

void reassembly_clear(struct reassembly *held, struct reassembly_pool *pool);
