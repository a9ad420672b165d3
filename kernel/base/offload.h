/*
 * The header before each frame of a virtio network card (Virtio 1.2, 5.1.6) and of a TAP device,
 * in so far as it is about checksums. The rest of it stays zero.
 */
#pragma once

#include "kernel/base/link.h"

enum {
    OFFLOAD_HEADER_SIZE = 10
};

/* For a link that finishes checksums: asks for that, if the frame is a TCP segment. */
void offload_write_header(uint8_t *header, struct bytes frame);

enum link_checksum offload_read_header(const uint8_t *header);
