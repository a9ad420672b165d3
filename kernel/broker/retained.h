/*
 * The retained messages, in the order of their topics, with each identity's share counted.
 *
 * The order lets a new subscription walk them at its reader's pace, holding only the topic that it
 * has reached, while others change the store.
 */
#pragma once

#include "cfgformat/schema.h"
#include "kernel/base/siphash.h"
#include "kernel/base/table.h"
#include "kernel/base/timer.h"
#include "kernel/broker/message.h"

struct retained {
    struct messages *messages;
    struct retained_entry *root;
    struct table owners;
    struct siphash_key key;
    uint64_t count;
    uint64_t bytes;
    uint64_t version; /* counts what has been stored */
    struct timer_wheel expiries;
    struct noticeboard *noticeboard; /* on core 0: the broker's own, see notices.h */
};

/* Finds what was retained when it began, and has not been replaced since. */
struct retained_walk {
    uint64_t version;
    struct message *reached;
    bool begun;
};

void retained_init(struct retained *store, struct messages *messages, struct siphash_key key,
                   uint64_t now_ms);
void retained_destroy(struct retained *store);

/*
 * The key of the limit that storing this message would exceed, or NULL. An empty `owner` has no
 * limits of its own.
 */
const struct config_key *retained_exceeded_limit(struct retained *store,
                                                 const struct config *config,
                                                 const struct message *message, struct bytes owner);

/* Replaces the topic's message. False, with nothing changed, if there is no memory. */
bool retained_store(struct retained *store, struct message *message, struct bytes owner);
void retained_remove(struct retained *store, struct bytes topic);

/* Removes a message whose time is up. False if there is none. */
bool retained_expire_one(struct retained *store, uint64_t now_ms);

/* False only if a walk with this filter would find nothing. */
bool retained_may_match(struct retained *store, struct bytes filter);

struct retained_walk retained_walk_begin(const struct retained *store);
void retained_walk_end(struct retained *store, struct retained_walk *walk);

/*
 * Looks at one more message, which costs O(log n). False at the end. Otherwise `*found` is the
 * message if the filter matches it, or NULL.
 */
bool retained_walk_step(struct retained *store, struct retained_walk *walk, struct bytes filter,
                        struct message **found);
