/*
 * One core's part of the MQTT broker. It sees plain bytes and knows nothing of the transport, which
 * embeds a struct client in each of its connections and calls, in this order:
 *
 *     broker_admits()      before it spends anything on a stranger
 *     client_open()
 *     client_identify()    once it knows what proof the client has
 *     client_receive()     with each piece of the stream
 *     client_forget()      when the connection is gone
 *
 * The broker never calls out. It marks a client as stirred when there is something to send or the
 * client's state has changed. The transport collects those with broker_take_stirred(), and pulls
 * with client_output() as much as it can send. So messages wait in their sessions, shared and
 * unencrypted, until the network can take them. A turn of the loop is:
 *
 *     client_receive()     for all that has arrived
 *     broker_run()
 *     client_output()      for each stirred client
 *     broker_flush()
 *
 * A connection may arrive on any core. Its session lives on the core that its names hash to, and
 * relay.h carries the stream there. route.h takes messages from core to core.
 */
#pragma once

#include "kernel/base/spares.h"
#include "kernel/base/timer.h"
#include "kernel/base/watch.h"
#include "kernel/broker/gate.h"
#include "kernel/broker/interest.h"
#include "kernel/broker/ledger.h"
#include "kernel/broker/login.h"
#include "kernel/broker/post.h"
#include "kernel/broker/retained.h"
#include "kernel/broker/subscriptions.h"
#include "kernel/broker/tally.h"
#include "kernel/broker/traffic.h"
#include "kernel/crypto/csprng.h"
#include "kernel/mqtt/framer.h"

struct broker {
    const struct config *config;
    struct heap *heap;
    struct log *log;
    const struct clock *clock;
    struct csprng *random;
    struct mesh *mesh;
    struct watch *watch;        /* or NULL */
    const uint8_t *common_seed; /* CSPRNG_SEED_SIZE random bytes, the same on every core */
    struct ledger ledger;

    unsigned serving_count;        /* from four cores up, a database has the last to itself */
    struct siphash_key common_key; /* for what all cores must hash alike */
    unsigned boot_inflight;        /* limits.max_inflight_qos1 as it was at first */
    struct post post;
    struct tally tally;
    struct traffic traffic;
    struct messages messages;
    struct list inquiries; /* on core 0 */
    struct gate gates[2];  /* by whether the listener is plain */
    struct logins logins;
    struct list stirred;
    struct list stirred_guests;
    struct table sessions;
    struct table endings; /* of stored sessions, until they are flushed */
    struct table exchanges;
    struct subscriptions subscriptions;
    struct subscriptions shares;
    struct table shares_by_name;
    struct interest interest;
    struct list departures;
    struct retained retained; /* empty but on the keeper */
    struct timer_wheel client_timers;
    struct timer_wheel stall_timers;
    struct timer_wheel absence_timers;
};

enum client_state {
    CLIENT_UNKNOWN,
    CLIENT_IDENTIFIED,
    CLIENT_CONNECTED,
    CLIENT_RELAYED, /* connected, on another core */
    CLIENT_CLOSED
};

struct client {
    struct timer timer; /* for the CONNECT, then for keep-alive or the rate limit */
    struct list stirred;
    union {
        struct flight *flight;   /* the transport's own, with is_waiting */
        struct arrival *arrival; /* while identified */
        struct session *session; /* while connected */
        struct relay *relay;     /* with has_relay */
    };
    struct annex *annex;     /* NULL while it needs none */
    struct replies *replies; /* NULL while none is owed */
    struct framer framer;
    uint32_t address;
    uint16_t keep_alive_s;
    uint16_t state : 3;
    uint16_t version : 3;
    bool is_plain : 1;
    bool is_bridge : 1;
    bool is_arriving : 1; /* it holds a place at the gate */
    bool is_guest : 1;    /* its connection is on another core */
    bool has_relay : 1;
    bool has_begun : 1; /* this and the next are the transport's own */
    bool is_waiting : 1;
    bool wants_probe : 1; /* it has no keep-alive and is silent; the transport clears this */
};

/*
 * The caller has set the fields up to the ledger, and zeroed the rest. The seed is not read
 * afterwards. False if there is no memory; broker_destroy() must follow either way.
 */
bool broker_init(struct broker *broker);

/* Handles and sends letters, and takes no new input. False if it found none. */
bool broker_pass_letters(struct broker *broker);

/*
 * To stop, close the ledger and forget every client on every core. Then call broker_settle() on all
 * cores in turn, until it is false for a whole round. Then each may be destroyed.
 */
bool broker_settle(struct broker *broker);
void broker_destroy(struct broker *broker);

/* How many of the cores take connections and sessions. */
static inline unsigned broker_serving_count(unsigned core_count, bool has_database)
{
    return core_count - (has_database && core_count >= 4);
}

/* Logs the reason if not. */
static inline bool broker_admits(struct broker *broker, uint32_t address, bool is_plain)
{
    return gate_admits(broker, &broker->gates[is_plain], address);
}

/* Reads the mesh, runs the timers that are due, and does a slice of the password checks. */
void broker_run(struct broker *broker);

/* Makes `out` the list of the stirred clients. Each counts as stirred until it is taken off. */
void broker_take_stirred(struct broker *broker, struct list *out);

/* Writes to the mesh. Returns when the next turn is due, which may be now; or CLOCK_NEVER. */
uint64_t broker_flush(struct broker *broker);

/* False without memory, and then there is nothing to forget. */
bool client_open(struct broker *broker, struct client *client, uint32_t address, bool is_plain);

/* The name is that of a certificate, and empty without one. */
void client_identify(struct broker *broker, struct client *client, enum proof proof,
                     struct bytes name);

void client_receive(struct broker *broker, struct client *client, struct bytes data);

/* Writes what is waiting, up to the writer's room. A packet may be cut anywhere. */
void client_output(struct broker *broker, struct client *client, struct writer *out);

/* Puts the client at the end of the line for broker_take_stirred(). */
void client_stir(struct broker *broker, struct client *client);

/* While this holds, the transport should stop reading. The client is stirred when it may end. */
bool client_is_congested(const struct broker *broker, const struct client *client);

/* Its stream has ended: closes it once all that it sent has been handled. */
void client_finish(struct broker *broker, struct client *client);

/*
 * Ends the MQTT connection, and sees to its will. The transport should send what client_output()
 * still gives for a closed client, and then close its end.
 */
void client_close(struct broker *broker, struct client *client);

/* Closes it if need be, and lets go of it. */
void client_forget(struct broker *broker, struct client *client);
