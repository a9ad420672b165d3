#include "kernel/base/offload.h"

enum {
    FLAG_NEEDS_CHECKSUM = 1,
    FLAG_DATA_VALID = 2,
    START_FIELD = 6,
    PLACE_FIELD = 8,

    /* In a frame of our own, which has no IP options. */
    TYPE_OFFSET = 12,
    PROTOCOL_OFFSET = 23,
    TRANSPORT_OFFSET = 34,
    TYPE_IPV4 = 0x0800,
    PROTOCOL_TCP = 6,
    TCP_CHECKSUM_PLACE = 16,
};

void offload_write_header(uint8_t *header, struct bytes frame)
{
    memset(header, 0, OFFLOAD_HEADER_SIZE);
    if (frame.size > TRANSPORT_OFFSET &&
        load_be(frame.data + TYPE_OFFSET, sizeof(uint16_t)) == TYPE_IPV4 &&
        frame.data[PROTOCOL_OFFSET] == PROTOCOL_TCP) {
        header[0] = FLAG_NEEDS_CHECKSUM;
        store_le(header + START_FIELD, sizeof(uint16_t), TRANSPORT_OFFSET);
        store_le(header + PLACE_FIELD, sizeof(uint16_t), TCP_CHECKSUM_PLACE);
    }
}

/* 5.1.6.4: a frame that still needs its checksum has never left the host's memory. */
enum link_checksum offload_read_header(const uint8_t *header)
{
    return header[0] & (FLAG_NEEDS_CHECKSUM | FLAG_DATA_VALID) ? LINK_VOUCHED_FOR : LINK_UNCHECKED;
}
