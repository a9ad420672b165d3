/*
 * Brings a new subscription the retained messages that it matches, at its reader's pace. A replay
 * is a letter that shuttles between the session's core and the keeper, and fetches a batch each
 * time. For a filter under $SYS it goes to core 0 instead, and fetches what notices.h has.
 */
#pragma once

#include "kernel/broker/receipt.h"
#include "kernel/broker/session.h"

struct replay;

enum replay_status {
    REPLAY_FOUND,
    REPLAY_PENDING, /* the client is stirred when there is more */
    REPLAY_ENDED,
    REPLAY_OUT_OF_MEMORY,
};

struct replayed {
    struct message *message; /* with a reference for the caller */
    uint32_t subscription_id;
    uint8_t qos;
};

/*
 * Puts a replay into the session's outbox. `receipt` is held until the keeper has noted the moment:
 * what is retained after that, the subscription gets as it is published. False without memory.
 */
bool replay_begin(struct broker *broker, const struct subscription *subscription,
                  struct bytes filter, struct receipt *receipt);

enum replay_status replay_next(struct broker *broker, struct replay *replay, struct replayed *out);

/* At any time. */
void replay_end(struct broker *broker, struct replay *replay);
