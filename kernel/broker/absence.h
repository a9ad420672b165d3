/* A session without its client: its will, which may be delayed, and its expiry. */
#pragma once

#include "kernel/broker/session.h"

/* The client has left. `will` may be NULL. A session that does not persist is destroyed. */
void absence_begin(struct broker *broker, struct session *session, struct message *will,
                   uint32_t will_delay_s);

/* For a session from the store. False without memory; it is away either way. */
bool absence_restore(struct broker *broker, struct session *session, uint64_t away_for_s);

/* MQTT 5.0, 3.1.3.2.2: this decides whether a delayed will is forgotten or published. */
enum absence_ending {
    ABSENCE_ENDED_BY_CLIENT,
    ABSENCE_OUTLASTED_SESSION
};

/* Does nothing unless the session is away. */
void absence_end(struct broker *broker, struct session *session, enum absence_ending ending);

/* Until the session expires; 0 unless it is away. */
uint64_t absence_time_left_ms(const struct broker *broker, const struct session *session);

/* For a session that is away. True if its time was up, and it is gone. */
bool absence_expire_if_due(struct broker *broker, struct session *session);

/* Publishes one delayed will, or ends one session. False if none is due. */
bool absence_run_a_timer(struct broker *broker);
