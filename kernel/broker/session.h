/*
 * What the broker keeps for one client id of one identity, whether a client is connected or not.
 * Two identities never share a session, so neither can take over the other's.
 */
#pragma once

#include "kernel/broker/broker.h"

struct share;

struct session {
    struct table_node node;
    union {
        struct client *client;
        struct absence *absence; /* with is_away */
    };
    struct subscription *subscriptions;
    struct outbox *outbox; /* NULL while it has nothing to receive */
    struct exchange *exchanges;
    uint64_t number; /* by which the store knows it; 0 unless it is stored */
    uint32_t expiry_s;
    uint16_t exchange_count;
    uint16_t subscription_count;
    uint16_t last_packet_id;
    uint16_t client_id_size; /* 0 if the client id is the identity */
    uint8_t identity_size;
    uint8_t proof : 2;
    uint8_t roles : 3;
    bool is_away : 1;
    bool asked_to_persist : 1; /* in its last CONNECT */
    bool may_persist : 1;
    bool has_used_no_local : 1;
    bool has_assigned_id : 1; /* this and the next are of its last CONNECT */
    bool gave_password : 1;
    bool has_other_rights : 1;    /* than a SUBSCRIBE under way may have been checked by */
    bool takes_boot_inflight : 1; /* its receive maximum is not kept, but is as high as that */
    bool is_new : 1;              /* no earlier connection has had it */
    bool is_counted : 1;          /* among the clients of traffic.h */
    uint8_t names[];              /* the identity, then the client id */
};

void sessions_init(struct broker *broker);
void sessions_destroy(struct broker *broker);

/* The same on every core. The roles do not count. */
uint64_t session_hash(const struct broker *broker, const struct subject *who);

/* The core that the session lives on. */
unsigned session_home(const struct broker *broker, const struct subject *who);

/* NULL if there is none. */
struct session *session_find(struct broker *broker, const struct subject *who);

/* A session that cannot be found until it is listed, and until then needs only heap_free(). */
struct session *session_create(struct broker *broker, const struct subject *who);
void session_list(struct broker *broker, struct session *session);

/* Keeps the count of connected clients. */
void session_count_client(struct broker *broker, struct session *session, bool is_there);

/* For a listed session without a client. A will that was delayed is published. */
void session_destroy(struct broker *broker, struct session *session);

/* Of a session with these names that has ended, but is still on the disk; or 0. */
uint64_t session_ending_number(struct broker *broker, const struct subject *who);

/* Sets how long it outlives its connection, within the limits. */
void session_set_expiry(const struct broker *broker, struct session *session, uint32_t asked_s);

/* Deposits its present state, if it is stored. `receipt` may be NULL. */
void session_record(struct broker *broker, const struct session *session,
                    enum ledger_urgency urgency, struct receipt *receipt);

/*
 * Adds a subscription, which takes over what was announced for it: a place in `share`, or with NULL
 * the interest in its filter. NULL without memory.
 */
struct subscription *session_subscribe(struct broker *broker, struct session *session,
                                       struct bytes filter, struct share *share);

/* Removes the subscription that `link` points at. */
void session_unsubscribe(struct broker *broker, struct session *session,
                         struct subscription **link);

/* NULL while it is away. */
static inline struct client *session_client(const struct session *session)
{
    return session->is_away ? NULL : session->client;
}

static inline struct label session_label(const struct session *session)
{
    return (struct label){bytes_at(session->names, session->identity_size),
                          .proof = session->proof};
}

static inline struct subject session_subject(const struct session *session)
{
    struct bytes identity = bytes_at(session->names, session->identity_size);
    struct bytes client_id = bytes_at(session->names + identity.size, session->client_id_size);
    return (struct subject){
        {identity, client_id.size > 0 ? client_id : identity}, session->proof, session->roles};
}

static inline bool session_may_read(const struct broker *broker, const struct session *session,
                                    struct bytes topic)
{
    struct subject who = session_subject(session);
    return access_bars_reading(broker->config, &who, topic) == NULL;
}
