/*
 * Carries a client's plain stream between the core of its connection and the core of its session,
 * where a guest stands in for it. The two ends are alike.
 *
 * Bytes travel in parcels. The receiver keeps a parcel until it has got rid of the content, and a
 * sender with a window's worth away sends no more. So a slow reader holds up its own stream alone,
 * and is felt at the other end as it would be without a relay.
 */
#pragma once

#include "kernel/broker/broker.h"

struct relay {
    struct letter farewell;
    struct relay *peer;
    struct client *client; /* NULL once it is forgotten */
    struct parcel *newest; /* of the peer's that are kept, in a circle */
    uint32_t away;         /* the cost of its own parcels that have not come back */
    uint32_t address;      /* with counts_at_gate */
    uint8_t peer_core;
    bool counts_at_gate : 1; /* for a forgotten connection, whose guest may still hold its input */
    bool is_plain : 1;
    bool has_left;
    bool is_shut_out; /* set before leaving: the guest is not to work off what it holds */
    bool farewell_is_back;
    bool peer_has_left;
};

/* On the connection's core. Until it is joined, it needs only heap_free(). */
struct relay *relay_create(struct broker *broker);

/* On the session's core: the other end, whose client is zeroed but for `is_guest`. Or NULL. */
struct relay *relay_create_guest(struct broker *broker, struct relay *peer, unsigned peer_core);

/* Back on the connection's core. `client` is NULL if it has gone meanwhile. */
void relay_join(struct broker *broker, struct relay *relay, struct client *client,
                struct relay *peer, unsigned peer_core);

/* False without memory. */
bool relay_send(struct broker *broker, struct relay *relay, struct bytes data);
bool relay_is_congested(const struct relay *relay);
void relay_output(struct broker *broker, struct relay *relay, struct writer *out);

/* Nothing more will be sent. What has been received can still be read. */
void relay_leave(struct broker *broker, struct relay *relay);
void relay_let_go(struct broker *broker, struct relay *relay);

/* Is to the guests what the transport is to the other clients. */
void relay_serve_guests(struct broker *broker);
