/*
 * A message to the broker itself, on one of the reserved topics of access.h. It waits on core 0 for
 * the layer above, and its answer goes to the client that sent it. That client's further packets
 * wait until then, so each has one inquiry at most.
 */
#pragma once

#include "kernel/broker/client.h"

/* Any core that has it may read these, and use the letter and the node. */
struct inquiry {
    struct letter letter;
    struct list node;
    struct bytes topic;
    struct bytes payload;
    struct label who;

    /* Private. */
    struct errand errand;
    struct message *message;
    struct answer_parcel *answer;
    uint8_t origin;
    bool lacks_memory;
    uint8_t name[];
};

/* The client's right to the topic has been checked. False without memory. */
bool inquiry_begin(struct broker *broker, struct client *client, struct message *message);

/* On core 0: the next that waits, or NULL. One of the next two must follow, on any core. */
struct inquiry *inquiry_take(struct broker *broker);

/* Sends a copy, at QoS 0 and whether or not the client has subscribed. */
void inquiry_answer(struct broker *broker, struct inquiry *inquiry, struct bytes topic,
                    struct bytes payload);
void inquiry_end(struct broker *broker, struct inquiry *inquiry);

/*
 * Room for an answer of exactly `size` bytes, which inquiry_end() on the same core sends. Without
 * memory it has no data, and the inquiry is as it was.
 */
struct writer inquiry_draft_answer(struct broker *broker, struct inquiry *inquiry,
                                   struct bytes topic, size_t size);
