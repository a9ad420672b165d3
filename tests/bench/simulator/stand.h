/*
 * The broker's whole stack on a test stand: simulated cores that take turns on this thread, a clock
 * that moves only when told to, and a link that loses nothing. Only the broker's work is timed.
 */
#pragma once

#include "kernel/base/history.h"
#include "kernel/crypto/csprng.h"
#include "kernel/main/configuration.h"
#include "kernel/main/crew.h"
#include "tests/sim/frames.h"

enum {
    STAND_MAX_FRAMES = 1024 /* each way, between two runs */
};

struct frames {
    size_t count;
    struct frame each[STAND_MAX_FRAMES];
};

/* In the thread's processor time. */
struct stopwatch {
    int64_t total_ns;
    int64_t longest_round_ns;
};

struct stand {
    struct frames inward;
    struct frames outward; /* the caller empties it */
    struct clock now;
    unsigned core_count;

    struct crew *crew;
    uint64_t due_ms[MESH_MAX_CORES];
    struct pool pool;
    struct heap heap;
    struct clock clock;
    struct log log;
    struct history history;
    struct csprng random;
    struct link link;
    struct configuration configuration;
};

struct footprint {
    size_t blocks; /* as $SYS/broker/heap/current counts */
    size_t pages;  /* with the gaps in slabs, and what describes each page */
};

/* Says why, and ends the program. */
_Noreturn void give_up(const char *why);

/* `blob` is a packed configuration for BROKER_ADDRESS. A stand lasts until the program ends. */
void stand_start(struct stand *stand, struct bytes blob, unsigned core_count, size_t memory_size);

/* Core 0 has a round, in which it takes the inward frames. Then all run until they would sleep. */
void stand_run(struct stand *stand, struct stopwatch *stopwatch);

struct broker *stand_broker(struct stand *stand, unsigned core);

struct footprint stand_footprint(struct stand *stand);
