/*
 * Finds the subscriptions that match a topic.
 *
 * It is a trie that branches only at wildcards, and whose edges all live in one hash table. So no
 * level has a node of its own, and a topic is matched in a few look-ups, however many devices there
 * are. The first subscriber to a filter like devices/sensor-7/cmd/# needs no edge: see loners.h.
 */
#pragma once

#include "kernel/base/siphash.h"
#include "kernel/base/table.h"

struct subscription {
    struct subscription *next_of_session;
    union {
        struct session *session;
        struct share *share; /* in the index of shares */
    };
    uint32_t id; /* or 0 */
    uint8_t qos;
    bool needs_checks : 1; /* it reaches beyond the session's rights */
    bool no_local : 1;
    bool retain_as_published : 1;
    bool is_shared : 1;
    bool is_loner : 1; /* the index's own */
};

/* An edge is some literal levels, and then one of these. */
enum edge_ending {
    EDGE_END,
    EDGE_PLUS,
    EDGE_HASH,
    EDGE_ENDINGS
};

/* For each ending, a bit for each number of literal levels that an edge from here has had. */
struct edge_hints {
    uint16_t depths[EDGE_ENDINGS];
};

struct edge_key {
    struct edge *parent;  /* which ends in a +; NULL at the root */
    struct bytes literal; /* the levels, with the slashes between them */
    unsigned depth;       /* their number */
    enum edge_ending ending;
};

static inline uint16_t edge_hint_bit(const struct edge_key *key)
{
    return 1 << min_of(key->depth, 15);
}

/*
 * Filters that differ only in where they have a + can all match one topic, and with enough of them
 * a single message would take seconds. Up to the third + there are a few thousand such ways at
 * most. Each further + is a deep edge, and an index has room for only so many.
 */
enum {
    SUBSCRIPTIONS_FREE_PLUSES = 3,
    SUBSCRIPTIONS_MAX_DEEP_EDGES = 4096
};

struct subscriptions {
    struct table edges;
    struct table loners;
    struct siphash_key key;
    struct edge_hints from_root;
    struct edge_hints of_loners;
    size_t deep_edge_count;
};

void subscriptions_init(struct subscriptions *index, struct heap *heap, struct siphash_key key);

/*
 * Each of these takes the head of one session's list. Finding gives the link that points at the
 * subscription with exactly this filter, or NULL. Adding gives `size` bytes that start with one.
 */
struct subscription **subscriptions_find(struct subscriptions *index, struct subscription **list,
                                         struct bytes filter);
struct subscription *subscriptions_add(struct subscriptions *index, struct subscription **list,
                                       struct bytes filter, size_t size);

/* False if the filter would add a deep edge beyond the limit. Adding does not ask this itself. */
bool subscriptions_have_room_for(struct subscriptions *index, struct bytes filter);

/* Adds a plain subscription to the session's own list, in less memory if it can. */
struct subscription *subscriptions_add_for(struct subscriptions *index, struct session *session,
                                           struct bytes filter);

struct stem_room {
    uint8_t bytes[UINT8_MAX];
};

/* As topic_filter_stem() of its filter. It may be put together in `room`. */
struct bytes subscription_stem(const struct subscription *subscription, struct stem_room *room);

/* Removes the subscription that `link` points at. */
void subscriptions_remove(struct subscriptions *index, struct subscription **link);

/* `visit` must not add or remove subscriptions. */
typedef void subscription_fn(void *context, const struct subscription *subscription);
void subscriptions_match(struct subscriptions *index, struct bytes topic, subscription_fn *visit,
                         void *context);
