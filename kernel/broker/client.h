/* What the broker asks of a client. What the transport asks is in broker.h. */
#pragma once

#include "kernel/broker/broker.h"

/* What the transport has learnt about a client that has yet to send its CONNECT. */
struct arrival {
    enum proof proof;
    uint8_t name_size;
    uint8_t name[];
};

/* Work for a client that takes more than one turn. Its further packets wait until that is done. */
struct errand {
    struct client *client; /* NULL once it has gone */
};

/* What most idle clients do without. */
struct annex {
    struct message *will;
    struct aliases *aliases;
    struct errand *errand;
    struct held_input *held; /* what came while it was paused */
    struct budget publishing;
    uint32_t will_delay_s;
    uint32_t max_packet_size; /* that it takes, or 0 for any */
    uint16_t receive_maximum; /* or 0, if ours is no higher */
    bool is_throttled;
    bool has_finished;
};

/* A guest's input comes in letters, and some of those are still to be opened. */
static inline bool client_may_be_unheard(const struct broker *broker, const struct client *client)
{
    return client->is_guest && broker->post.was_hurried;
}

/* For reading: all zero if it has none. */
const struct annex *client_annex(const struct client *client);

/* For writing. NULL without memory. */
struct annex *client_provide_annex(struct broker *broker, struct client *client);

/* False without memory. */
bool client_begin_errand(struct broker *broker, struct client *client, struct errand *errand);

/* Only from a letter, for it goes on with the client's input. */
void client_end_errand(struct broker *broker, struct errand *errand);

struct label client_label(const struct client *client);

/* Tells a 5.0 client the reason, and closes the connection. */
void client_dismiss(struct broker *broker, struct client *client, enum mqtt_reason reason);

/* The same with a line in the log. `key` may be NULL. */
#define client_expel(broker, client, reason, key, ...)                               \
    (tally_refusal(broker, client_label(client), key, "disconnected: " __VA_ARGS__), \
     client_dismiss(broker, client, reason))

void client_expel_for_memory(struct broker *broker, struct client *client);

void client_restart_keep_alive(struct broker *broker, struct client *client);

/* Its timer has expired. */
void client_time_out(struct broker *broker, struct client *client);
