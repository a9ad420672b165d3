/* What one core has carried since the boot, and holds now. The cores' figures add up. */
#pragma once

#include <stdint.h>

/* Zero but on the store's core, so that a disk that hangs cannot keep them from being read. */
struct store_figures {
    uint64_t has_failed;
    uint64_t is_full;
    uint64_t disk_size;
    uint64_t database_used;
    uint64_t database_capacity;
    uint64_t journal_used;
    uint64_t journal_capacity;
};

struct direction {
    uint64_t bytes; /* of MQTT, without TLS */
    uint64_t packets;
    uint64_t messages;
    uint64_t payload_bytes;
};

struct traffic {
    uint64_t sockets;
    uint64_t full_handshakes;
    uint64_t resumed_handshakes;
    uint64_t logins;
    uint64_t expired_sessions;
    struct direction received;
    struct direction sent;
    uint64_t oversized_messages; /* for their subscriber */
    uint64_t dropped_frames;     /* on core 0, for a core that was behind */
    uint64_t lines_heard;        /* of the log, from core 0 */
    uint64_t lines_dropped;      /* on the way to a subscriber */

    uint64_t clients;
    uint64_t subscriptions;
    uint64_t shared_subscriptions;
    struct store_figures store;
};
