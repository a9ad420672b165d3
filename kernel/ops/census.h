/* All that the broker reports of itself at one moment. It points at nothing, so it can be kept. */
#pragma once

#include "kernel/ops/ops.h"
#include "kernel/ops/probes.h"

enum {
    CENSUS_CERTIFICATE_WARNING_DAYS = 30,
    CENSUS_LOADS = 9,
    CENSUS_LOAD_SPANS = 3
};

struct census {
    uint64_t taken_ms;
    struct core_figures sum;
    struct core_share {
        uint64_t connections;
        uint64_t sessions;
        uint64_t heap_used;
    } cores[MESH_MAX_CORES];

    uint64_t uptime_s;
    uint64_t absent_clients;
    uint64_t most_sessions;
    uint64_t most_heap_used;
    uint64_t dropped_messages;
    uint64_t memory_size;
    uint64_t memory_free;
    uint64_t silent_cores;
    uint64_t core_count;
    int64_t certificate_days; /* of the chain's first to expire, rounded down */
    uint64_t is_time_synchronised;
    int64_t time_offset_ms;
    uint64_t lines;
    uint64_t problem_count;

    /* Printable, and ended by a NUL. */
    char version[32];
    char name[4 * 63 + 1];
    char fingerprint[2 * DIGEST_SIZE + 1];
    char storage[8];
    char log_level[8];
    char health[384];

    /* These are left to the caller. */
    uint64_t lost_syslog_lines;
    uint64_t lost_statsd_datagrams;
    uint64_t loads[CENSUS_LOADS][CENSUS_LOAD_SPANS]; /* see metrics_average_loads() */
};

/* Brings the last census, or a zeroed one, up to date with a survey. */
void census_take(struct census *census, const struct ops *ops, const struct probe *probes,
                 uint64_t started_ms);
