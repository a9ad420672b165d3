#include "kernel/net/reassembly.h"

#include <assert.h>

static size_t page_index(const struct reassembly *held, uint32_t offset)
{
    return (held->origin + offset) / REASSEMBLY_PAGE_SIZE % REASSEMBLY_PAGES;
}

/* From `offset` to the end of its page, which must exist. */
static struct buffer rest_of_page(const struct reassembly *held, uint32_t offset)
{
    size_t skipped = (held->origin + offset) % REASSEMBLY_PAGE_SIZE;
    return (struct buffer){held->pages[page_index(held, offset)] + skipped,
                           REASSEMBLY_PAGE_SIZE - skipped};
}

static bool provide_page(uint8_t **page, struct reassembly_pool *pool)
{
    size_t allowed = pool->heap->limit / REASSEMBLY_HEAP_SHARE / REASSEMBLY_PAGE_SIZE;
    if (*page == NULL && pool->page_count * (pool->other_pools + 1) < allowed) {
        *page = heap_allocate(pool->heap, REASSEMBLY_PAGE_SIZE);
        pool->page_count += *page != NULL;
    }
    return *page != NULL;
}

static void release_page(uint8_t **page, struct reassembly_pool *pool)
{
    pool->page_count -= *page != NULL;
    heap_free(pool->heap, *page);
    *page = NULL;
}

static bool store(struct reassembly *held, struct reassembly_pool *pool, uint32_t offset,
                  struct bytes data)
{
    while (data.size > 0) {
        if (!provide_page(&held->pages[page_index(held, offset)], pool)) {
            return false;
        }
        struct buffer room = rest_of_page(held, offset);
        bytes_copy(room.data, bytes_head(data, room.size));
        data = bytes_after(data, room.size);
        offset += room.size;
    }
    return true;
}

bool reassembly_insert(struct reassembly *held, struct reassembly_pool *pool, uint32_t offset,
                       struct bytes data)
{
    assert(data.size > 0 && offset + data.size <= REASSEMBLY_CAPACITY);
    struct range *ranges = held->ranges;
    struct range merged = {offset, offset + data.size, ++held->insertions};

    /* The new range swallows those from `first` up to `after`. */
    size_t first = 0;
    while (first < held->range_count && ranges[first].end < merged.start) {
        first++;
    }
    size_t after = first;
    for (; after < held->range_count && ranges[after].start <= merged.end; after++) {
        merged.start = min_of(merged.start, ranges[after].start);
        merged.end = max_of(merged.end, ranges[after].end);
    }

    size_t count = held->range_count + 1 - (after - first);
    if (count > REASSEMBLY_MAX_RANGES || !store(held, pool, offset, data)) {
        return false;
    }
    memmove(ranges + first + 1, ranges + after, (held->range_count - after) * sizeof *ranges);
    ranges[first] = merged;
    held->range_count = count;
    return true;
}

uint32_t reassembly_ready(const struct reassembly *held)
{
    return held->range_count > 0 && held->ranges[0].start == 0 ? held->ranges[0].end : 0;
}

size_t reassembly_latest(const struct reassembly *held, struct range *out, size_t most)
{
    size_t count = 0;
    for (size_t i = reassembly_ready(held) > 0; i < held->range_count; i++) {
        struct range range = held->ranges[i];
        for (size_t place = 0; place < count; place++) {
            if ((int32_t)(range.last_insertion - out[place].last_insertion) > 0) {
                struct range older = out[place];
                out[place] = range;
                range = older;
            }
        }
        if (count < most) {
            out[count++] = range;
        }
    }
    return count;
}

struct buffer reassembly_peek(const struct reassembly *held)
{
    uint32_t ready = reassembly_ready(held);
    if (ready == 0) {
        return (struct buffer){0};
    }
    struct buffer rest = rest_of_page(held, 0);
    return (struct buffer){rest.data, min_of(rest.size, ready)};
}

void reassembly_advance(struct reassembly *held, struct reassembly_pool *pool, uint32_t size)
{
    assert(size <= REASSEMBLY_CAPACITY);
    size_t last = page_index(held, size);
    for (size_t i = page_index(held, 0); i != last; i = (i + 1) % REASSEMBLY_PAGES) {
        release_page(&held->pages[i], pool);
    }
    held->origin += size;

    size_t kept = 0;
    for (size_t i = 0; i < held->range_count; i++) {
        struct range range = held->ranges[i];
        if (range.end > size) {
            range.start -= min_of(range.start, size);
            range.end -= size;
            held->ranges[kept++] = range;
        }
    }
    held->range_count = kept;
}

void reassembly_clear(struct reassembly *held, struct reassembly_pool *pool)
{
    for (size_t i = 0; i < REASSEMBLY_PAGES; i++) {
        release_page(&held->pages[i], pool);
    }
    held->range_count = 0;
}
