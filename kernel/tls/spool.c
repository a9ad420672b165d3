#include "kernel/tls/spool.h"

#include "kernel/base/spares.h"

/* A stream is cut anywhere. With only a few sizes, there is soon a spare block of each. */
static size_t capacity_for(size_t size, size_t wanted)
{
    size_t capacity = SPARES_GRAIN;
    while (capacity < size) {
        capacity *= 2;
    }
    return capacity <= HEAP_PAGE_SIZE ? capacity : min_of(capacity, wanted);
}

bool spool_fill(struct spool *spool, struct heap *heap, struct buffer *input, size_t wanted)
{
    size_t size = min_of(spool->held.size + input->size, wanted);
    if (size <= spool->held.size) {
        return true;
    }
    if (size > spool->capacity) {
        size_t capacity = capacity_for(size, wanted);
        uint8_t *larger = spares_take(heap, capacity);
        if (larger == NULL) {
            return false;
        }
        bytes_copy(larger, bytes_of_buffer(spool->held));
        spares_put(heap, spool->held.data);
        spool->held.data = larger;
        spool->capacity = capacity;
    }
    struct buffer more = buffer_take(input, size - spool->held.size);
    bytes_copy(spool->held.data + spool->held.size, bytes_of_buffer(more));
    spool->held.size = size;
    return true;
}

void spool_clear(struct spool *spool, struct heap *heap)
{
    spares_put(heap, spool->held.data);
    *spool = (struct spool){0};
}
