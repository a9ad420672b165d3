/*
 * A session's messages, from when they match until the client has them. They leave in the order in
 * which they came.
 *
 * When a connected client's outbox is full, QoS 0 is dropped. QoS 1 and 2 still join the queue, but
 * hold their publisher's receipt until there is room for them, which slows the publisher down.
 */
#pragma once

#include "kernel/broker/receipt.h"
#include "kernel/broker/session.h"

struct replay;

/* A sequence is a number from the ledger, and then the packet id, which must outlast a reboot. */
enum {
    SEQUENCE_ID_BITS = 16
};

/* A stored session has queued a message, and holds it back until the store has that on record. */
struct pledge {
    struct pledge *next;
    struct delivery *delivery; /* NULL if the session has ended */
    struct session *session;

    uint64_t session_number;
    uint64_t sequence;
    uint32_t subscription_id;
    uint8_t qos;
    bool retain;
};

enum pledge_outcome {
    PLEDGE_STORED,
    PLEDGE_UNSTORED, /* it is sent all the same, as nobody will publish it again */
    PLEDGE_CANCELLED
};

/* What brought a message to this core. */
struct carrier {
    struct receipt *receipt; /* may be NULL */
    struct pledge *pledges;
};

struct restored_delivery {
    struct message *message; /* NULL if its PUBREC had come */
    uint64_t sequence;
    uint32_t subscription_id;
    uint8_t qos;
    bool retain;
    bool may_have_been_sent;
    bool is_cancelled;
};

/*
 * For the subscription's session. A message that a limit discards is logged, and counts as handled.
 * False if there is no memory for it, so that it must not be acknowledged.
 */
bool outbox_offer(struct broker *broker, const struct subscription *subscription,
                  struct message *message, struct carrier *carrier);

/* Ends the carrier's pledges. */
void outbox_redeem(struct broker *broker, struct carrier *carrier, enum pledge_outcome outcome);

/* At boot, in any order, and then the second once. False without memory. */
bool outbox_restore(struct broker *broker, struct session *session,
                    const struct restored_delivery *restored);
void outbox_finish_restoring(struct broker *broker, struct session *session);

struct outbox_size {
    size_t waiting; /* without those beyond the limits, whose publishers wait */
    size_t in_flight;
    uint64_t bytes; /* of all three */
};

struct outbox_size outbox_measure(const struct session *session);

/* Whether the message would be within the limits. */
bool outbox_has_room(const struct broker *broker, const struct session *session,
                     const struct message *message);

/* Queues retained messages as one entry, which unfolds as the client reads. False if no memory. */
bool outbox_add_replay(struct broker *broker, struct session *session, struct replay *replay);
size_t outbox_replay_count(const struct session *session);

/* Whether it holds publishers up, and needs an acknowledgement from its client to let them go. */
bool outbox_awaits_acknowledgement(const struct session *session);

/* Whether a PUBLISH has been written in part, so that no other packet may be. */
bool outbox_is_mid_packet(const struct session *session);

/* Finishes such a packet, as far as there is room. */
void outbox_finish_packet(struct broker *broker, struct session *session, struct writer *out);

/* Writes further messages. It may expel the client, for lack of memory. */
void outbox_write(struct broker *broker, struct session *session, struct writer *out);

/* Takes a PUBACK, PUBREC or PUBCOMP. False if there is no memory for the answer. */
bool outbox_acknowledge(struct broker *broker, struct session *session, enum mqtt_type type,
                        struct mqtt_acknowledgement acknowledgement);

/* The client has left: readies what it did not acknowledge to be sent again. */
void outbox_suspend(struct broker *broker, struct session *session);

/* A client has come, and has its CONNACK. False if there is no memory. */
bool outbox_resume(struct broker *broker, struct session *session);

void outbox_destroy(struct broker *broker, struct session *session);

/* A session whose client has stopped reading; or NULL. */
struct session *outbox_next_stalled(struct broker *broker);
