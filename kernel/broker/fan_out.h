/* Gives a message to every matching subscription, on this core and on those that may have one. */
#pragma once

#include "kernel/broker/journey.h"

/* What tells this publisher's "no local" subscriptions from others, even after it has gone. */
uint64_t fan_out_mark(const struct broker *broker, const struct session *publisher);

void fan_out(struct broker *broker, struct journey *journey);

/* Queues this core's copy of the original, which is NULL if there was no memory for it. */
void fan_out_to(struct broker *broker, const struct subscription *subscription,
                const struct message *original, struct message *message, struct carrier *carrier);
