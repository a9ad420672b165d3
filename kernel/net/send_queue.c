#include "kernel/net/send_queue.h"

#include <assert.h>

#include "kernel/base/spares.h"

enum {
    MIN_CAPACITY = 128,
    MAX_CAPACITY = 1 << 30, /* offsets must stay well within half the sequence space */
};

static bool grow(struct send_queue *queue, struct heap *heap, size_t needed)
{
    size_t capacity = MIN_CAPACITY;
    while (capacity < needed) {
        capacity *= 2;
    }
    uint8_t *ring = spares_take(heap, capacity);
    if (ring == NULL) {
        return false;
    }
    if (queue->ring != NULL) {
        struct writer out = writer_of((struct buffer){ring, capacity});
        send_queue_copy(queue, 0, queue->size, &out);
        spares_put(heap, queue->ring);
    }
    *queue = (struct send_queue){.ring = ring, .capacity = capacity, .size = queue->size};
    return true;
}

static size_t index_of(const struct send_queue *queue, size_t offset)
{
    return (queue->start + offset) & (queue->capacity - 1);
}

bool send_queue_append(struct send_queue *queue, struct heap *heap, struct bytes data)
{
    if (data.size == 0) {
        return true;
    }
    size_t needed = queue->size + data.size;
    if (needed > MAX_CAPACITY || (needed > queue->capacity && !grow(queue, heap, needed))) {
        return false;
    }
    size_t end = index_of(queue, queue->size);
    bytes_copy(queue->ring + end, bytes_head(data, queue->capacity - end));
    bytes_copy(queue->ring, bytes_after(data, queue->capacity - end));
    queue->size = needed;
    return true;
}

void send_queue_copy(const struct send_queue *queue, size_t offset, size_t size, struct writer *out)
{
    if (size == 0) {
        return;
    }
    assert(offset + size <= queue->size);
    size_t first = index_of(queue, offset);
    size_t before_wrap = min_of(size, queue->capacity - first);
    write_bytes(out, bytes_at(queue->ring + first, before_wrap));
    write_bytes(out, bytes_at(queue->ring, size - before_wrap));
}

void send_queue_drop(struct send_queue *queue, struct heap *heap, size_t size)
{
    assert(size <= queue->size);
    queue->start = index_of(queue, size);
    queue->size -= size;
    if (queue->size == 0) {
        spares_put(heap, queue->ring);
        *queue = (struct send_queue){0};
    }
}
