/* What crew.c shares with hub.c, which is core 0's end of the lanes, and spoke.c, the other end. */
#pragma once

#include "kernel/base/lane.h"
#include "kernel/crypto/csprng.h"
#include "kernel/main/core.h"
#include "kernel/main/crew.h"
#include "kernel/net/follower.h"
#include "kernel/net/steering.h"
#include "kernel/ops/ops.h"

enum {
    CREW_RECORDS_PER_TURN = 64 /* from one lane, so that a flood cannot keep the rest waiting */
};

enum record_kind {
    RECORD_FRAME,
    RECORD_VOUCHED_FRAME, /* inward, and LINK_VOUCHED_FOR */
    RECORD_BULLETIN,      /* a struct net_bulletin */
    RECORD_SEED,
    RECORD_GREETING, /* empty: the core's loop runs */
    RECORD_LINE,     /* a struct line_head, and the text */
};

struct line_head {
    uint64_t suppressed_before;
    enum log_level level;
};

struct member {
    struct lane inward; /* core 0 has this one too, so that it steers before it works */
    struct lane outward;
    struct lane reports; /* apart from the frames, so that a stuck link does not silence the log */

    /* Its own. Core 0 uses the machine's in place of the next five. */
    struct heap heap;
    struct log log;
    struct clock clock;
    struct csprng random;
    struct link link;
    struct crew *crew;
    struct fabric_port *port;
    struct core *core;
    bool found_link_full; /* in this round */
    bool has_greeted;
    bool has_served;

    /* Core 0's notes on it. */
    _Alignas(RING_CACHE_LINE_SIZE) uint32_t bulletin_version;
    bool is_owed_a_seed;
    uint64_t dropped_frames;
    uint64_t complain_at_ms;
};

struct crew {
    struct crew_machine machine;
    struct fabric fabric;
    uint8_t *lane_room;
    struct steering *steering;
    struct broker *brokers[MESH_MAX_CORES];
    struct store *store; /* or NULL */
    bool is_stopping;

    /* Core 0's. */
    _Alignas(RING_CACHE_LINE_SIZE) unsigned greetings;
    unsigned first_sender;
    bool found_link_full; /* in this round */
    bool was_ready;
    struct ops ops;
    struct floor_listener floor_listener;
    struct clock lone_time; /* the machine's, while one core stands in for all */

    struct member members[];
};

void hub_steer(struct crew *crew, struct buffer frame, enum link_checksum checksum);
uint64_t hub_poll(struct crew *crew);
bool hub_may_sleep(struct crew *crew);

/* Whether every other core runs, and will know the address before it sees a frame. */
bool hub_has_everyone(const struct crew *crew);

/* Takes all that the core has sent, as far as the link has room. */
void hub_drain(struct crew *crew, struct member *member);

/* Makes the member's link and log lead to core 0. */
void spoke_init(struct member *member);

/* For core 0's member too. */
void spoke_take_inward(struct member *member);

uint64_t spoke_poll(struct member *member);
bool spoke_may_sleep(struct member *member);
