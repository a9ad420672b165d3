/*
 * A small TCP client that shares no code with the stack. It is legal but awkward: it cuts its
 * stream differently at each retransmission. It asserts that the broker keeps to the protocol.
 */
#pragma once

#include "tests/sim/frames.h"
#include "tests/unit/dice.h"

struct wire;

enum {
    SIM_CLIENT_MAX_STREAM_SIZE = 1 << 20,
    SIM_CLIENT_BLOCKS = 3,
};

struct sim_client {
    struct wire *wire;
    uint16_t port;
    bool is_established;
    bool was_reset;
    bool is_closing;

    /* What its SYN says. */
    uint32_t initial_sequence;
    unsigned segment_size;
    int shift; /* negative: it does not scale */
    size_t buffer_size;
    bool has_sack;
    unsigned lie_chance; /* that a SACK block is made up, in percent */

    /* Positions count the bytes of a stream from 0; a FIN takes one too. */
    uint8_t *outgoing;
    size_t written;
    size_t sent;
    size_t most_sent;
    size_t acknowledged;
    size_t send_limit;
    unsigned duplicates;
    unsigned broker_shift;
    uint32_t broker_sequence;
    uint64_t retry_at_ms;

    uint8_t *incoming;
    bool *has_arrived;
    size_t received;
    size_t consumed;
    size_t broker_end; /* SIZE_MAX until its FIN is seen */
    size_t advertised_limit;
    size_t latest[SIM_CLIENT_BLOCKS]; /* where the last segments beyond a gap began */
    size_t repeat_start;              /* of what came twice, for the next acknowledgement */
    size_t repeat_end;
};

/* Rolls its properties, and sends a SYN. */
void sim_client_connect(struct sim_client *client, struct wire *wire, uint16_t port);
void sim_client_free(struct sim_client *client);

void sim_client_write(struct sim_client *client, struct bytes data);
void sim_client_close(struct sim_client *client);

/* Up to `size` bytes, which stay where they are. */
struct bytes sim_client_read(struct sim_client *client, size_t size);

/* The broker's stream has ended, and has all been read. */
bool sim_client_saw_end(const struct sim_client *client);

void sim_client_receive(struct sim_client *client, const struct segment *segment);

/* Sends what is due. Returns when to call it next. */
uint64_t sim_client_poll(struct sim_client *client);
