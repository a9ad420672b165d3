/*
 * The part of subscriptions.h for filters that one session has to itself, as most devices do.
 *
 * A loner is a subscription and its filter in one block, and the filter is kept without the
 * session's identity. So devices/sensor-7/cmd/# takes 48 bytes, however long that name is. A filter
 * has at most one loner, and any further subscribers go on its edge.
 *
 * Each key here is that of a whole filter without a +, and so has no parent.
 */
#pragma once

#include "kernel/broker/subscriptions.h"

void loners_init(struct subscriptions *index, struct heap *heap);

/* NULL if there is none. */
struct subscription *loners_find(struct subscriptions *index, const struct edge_key *key);

/* NULL if the filter has one already or outgrows a stem_room, or without memory. */
struct subscription *loners_add(struct subscriptions *index, const struct edge_key *key,
                                struct session *session);

void loners_remove(struct subscriptions *index, struct subscription *subscription);

struct bytes loner_literal(const struct subscription *subscription, struct stem_room *room);
