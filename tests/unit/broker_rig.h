/* A broker on any number of cores with no network, and clients that speak to it in bytes. */
#pragma once

#include "kernel/broker/broker.h"
#include "tests/unit/dice.h"
#include "tests/unit/rig.h"

enum {
    RIG_MAX_CORES = 8,
    RIG_RING_SIZE = 4,
    RIG_ADDRESS = 0x0a000001
};

struct rig_core {
    struct broker_rig *test;
    struct mesh mesh;
    struct heap heap; /* core 0 has the rig's instead */
    struct broker broker;
    struct watch watch; /* it gets no ticks, so a test sets its stage */
    struct rig_ring {
        void *items[RIG_RING_SIZE];
        unsigned count;
    } inboxes[RIG_MAX_CORES];
};

struct rig_client {
    struct client client;
    struct broker *broker;
};

struct broker_rig {
    struct rig rig;
    struct config config; /* the defaults, with 1 MB in reserve; a test may change it at any time */
    struct rig_core cores[RIG_MAX_CORES];
    unsigned core_count;
    struct dice dice;
    bool (*poll_store)(
        void); /* after the last core's turn, if set. True while it has more to do. */
    bool store_is_busy;
    unsigned lag_percent;   /* the chance that a ring with something in it seems empty */
    unsigned hurry_percent; /* the chance that a look into a ring ends the handler's time */
    struct rig_client clients[48];
    size_t client_count;
};

void broker_rig_init(struct broker_rig *test, unsigned core_count);

/* Its deposits gather in the last core's inbox, for the test or a store to answer. */
void broker_rig_init_with_disk(struct broker_rig *test, unsigned core_count);

/* Forgets the clients, and aborts if any memory stays behind. */
void broker_rig_destroy(struct broker_rig *test);

static inline struct broker *broker_of(struct client *client)
{
    return CONTAINER_OF(client, struct rig_client, client)->broker;
}

/* A client that has sent nothing. Each comes to the next core. With no name it has no certificate.
 */
struct client *broker_rig_open_as(struct broker_rig *test, enum proof proof, const char *name);

static inline struct client *broker_rig_open(struct broker_rig *test, const char *identity)
{
    return broker_rig_open_as(test, PROOF_CERTIFICATE, identity);
}

/* Forgets it, and lets it come anew to that core. */
void broker_rig_reopen(struct broker_rig *test, struct client *client, unsigned core,
                       const char *identity);

/* One turn of one core's loop, without the transport's part. */
void broker_rig_turn(struct broker_rig *test, unsigned core);

/* Turns, until nothing is under way. False if nothing was. */
bool broker_rig_run(struct broker_rig *test);

void broker_rig_wait(struct broker_rig *test, uint64_t ms);

/* All that the broker has for the client, pulled in small pieces. Valid until the next call. */
struct bytes broker_rig_drain(struct broker_rig *test, struct client *client);

/* The live blocks of all cores. */
size_t broker_rig_blocks(const struct broker_rig *test);
