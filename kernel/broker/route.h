/*
 * Takes a message to the retained store and to every session whose subscriptions match.
 *
 * One core, the keeper, has all retained messages. Such a message goes there first, and to its
 * subscribers when the keeper has answered. Later messages from the same core wait in line behind
 * it. So each subscriber sees one publisher's messages in order; and one that subscribes meanwhile
 * gets the message live, or else finds it retained.
 */
#pragma once

#include "kernel/broker/receipt.h"
#include "kernel/broker/session.h"

/*
 * The publisher's right to the topic has been checked. `receipt`, which may be NULL, is held until
 * every core has answered and the lasting effects are flushed. It fails, with the reason logged,
 * unless every effect took place. `exchange_id` is the packet id of a QoS 2 PUBLISH, or 0.
 */
void route_message(struct broker *broker, const struct session *publisher, struct message *message,
                   uint16_t exchange_id, struct receipt *receipt);

/* Holds `receipt` until the messages that are in line now have gone to this core's subscribers. */
void route_await_line(struct broker *broker, struct receipt *receipt);

/* The last core that serves, as the first has the network card to serve. */
static inline unsigned route_keeper(const struct broker *broker)
{
    return broker->serving_count - 1;
}

static inline bool route_is_keeper(const struct broker *broker)
{
    return broker->mesh->index == route_keeper(broker);
}

/* A reference of this core's own to a message that `owner` has lent it; or NULL. */
static inline struct message *route_adopt(struct broker *broker, unsigned owner,
                                          struct message *message)
{
    return owner == broker->mesh->index ? message_share(message)
                                        : message_copy(&broker->messages, message);
}
