/* An Ethernet port as the network stack sees it: a driver, a TAP device or a simulated wire. */
#pragma once

#include "cfgformat/bytes.h"

enum {
    LINK_ADDRESS_SIZE = 6,
    LINK_MAX_FRAME_SIZE = 1514
};

/* What the port says of the TCP or UDP checksum in a frame that has arrived. */
enum link_checksum {
    LINK_UNCHECKED,
    LINK_VOUCHED_FOR, /* the data is intact, whatever the field holds */
};

struct link {
    uint8_t address[LINK_ADDRESS_SIZE];

    /*
     * Room for one frame of LINK_MAX_FRAME_SIZE, the same until it is sent. NULL while the port is
     * full; the loop then polls the stack again once there is room.
     */
    uint8_t *(*reserve)(struct link *link);

    /* Sends the first `size` bytes of the reserved room. */
    void (*send)(struct link *link, size_t size);

    /* Every TCP segment is to be sent with only the sum of its pseudo-header in the field. */
    bool finishes_checksums;
};
