/*
 * From a client's stream to its packets. The stream is paused during an errand, while the client
 * is ahead of its rate, and when it has had its turn. What has arrived by then is held, and the
 * transport stops reading.
 */
#pragma once

#include "kernel/broker/client.h"

static inline bool input_is_paused(const struct client *client)
{
    return client->annex != NULL && (client->annex->errand != NULL || client->annex->is_throttled);
}

/* The pause is over: handles what was held, which may start the next. */
void input_resume(struct broker *broker, struct client *client);
