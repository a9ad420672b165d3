#include "kernel/tls/spool.h"

#include "kernel/base/spares.h"

bool spool_fill(struct spool *spool, struct heap *heap, struct buffer *input, size_t wanted)
{
    size_t size = min_of(spool->held.size + input->size, wanted);
    if (size <= spool->held.size) {
        return true;
    }
    if (size > spool->capacity) {
        size_t capacity = min_of(2 * size, wanted);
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
