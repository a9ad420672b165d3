#include "kernel/mqtt/framer.h"

#include "kernel/base/spares.h"

struct partial_packet {
    uint32_t size;
    uint32_t capacity;
    bool handed_out;
    uint8_t data[];
};

void framer_clear(struct framer *framer, struct heap *heap)
{
    spares_put(heap, framer->partial);
    framer->partial = NULL;
}

bool framer_is_between_packets(const struct framer *framer)
{
    return framer->partial == NULL || framer->partial->handed_out;
}

static struct bytes gathered(const struct framer *framer)
{
    const struct partial_packet *partial = framer->partial;
    return partial == NULL ? BYTES("") : bytes_at(partial->data, partial->size);
}

/* Looks at the start of a packet. `*wanted` is its size, or the least that it can turn out to be.
 */
static enum framer_status examine(struct bytes start, const struct framer_limits *limits,
                                  size_t *wanted, struct mqtt_packet *out)
{
    struct mqtt_header header;
    enum mqtt_header_status status = mqtt_parse_header(start, &header);
    *wanted = status == MQTT_HEADER_WHOLE ? header.size + header.body_size : start.size + 1;
    if (status == MQTT_HEADER_MALFORMED) {
        return FRAMER_MALFORMED;
    }
    if (*wanted > limits->max_packet_size) {
        return FRAMER_TOO_LARGE;
    }
    if (*wanted > start.size) {
        return FRAMER_NEEDS_MORE;
    }
    out->type = header.first_byte >> 4;
    out->flags = header.first_byte & 0xf;
    out->body = bytes_at(start.data + header.size, header.body_size);
    return FRAMER_PACKET;
}

static bool gather(struct framer *framer, const struct framer_limits *limits, struct bytes piece,
                   size_t wanted)
{
    struct bytes held = gathered(framer);
    size_t size = held.size + piece.size;
    if (framer->partial == NULL || size > framer->partial->capacity) {
        size_t capacity = max_of(min_of(2 * size, wanted), MQTT_MAX_HEADER_SIZE);
        if (capacity > FRAMER_SMALL_PACKET_SIZE &&
            heap_available(limits->heap) < limits->heap_reserve + capacity) {
            return false;
        }
        struct partial_packet *grown = spares_take(limits->heap, sizeof *grown + capacity);
        if (grown == NULL) {
            return false;
        }
        grown->capacity = capacity;
        bytes_copy(grown->data, held);
        framer_clear(framer, limits->heap);
        framer->partial = grown;
    }
    bytes_copy(framer->partial->data + held.size, piece);
    framer->partial->size = size;
    return true;
}

enum framer_status framer_next(struct framer *framer, const struct framer_limits *limits,
                               struct bytes *input, struct mqtt_packet *out)
{
    if (framer->partial != NULL && framer->partial->handed_out) {
        framer_clear(framer, limits->heap);
    }
    size_t wanted;
    enum framer_status status =
        examine(framer->partial == NULL ? *input : gathered(framer), limits, &wanted, out);
    if (status == FRAMER_PACKET) {
        *input = bytes_after(*input, wanted);
        return FRAMER_PACKET;
    }
    while (status == FRAMER_NEEDS_MORE && input->size > 0) {
        struct bytes piece = bytes_head(*input, wanted - gathered(framer).size);
        if (!gather(framer, limits, piece, wanted)) {
            return FRAMER_OUT_OF_MEMORY;
        }
        *input = bytes_after(*input, piece.size);
        status = examine(gathered(framer), limits, &wanted, out);
        framer->partial->handed_out = status == FRAMER_PACKET;
    }
    return status;
}
