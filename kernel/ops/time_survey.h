/*
 * Asks each of time.servers for the date, and finds what their majority says.
 *
 *     survey_adopt_servers(), survey_begin(), survey_poll() until it is over, survey_conclude()
 *
 * A date that runs on is held as its origin: the Unix time, in ms, at which `now_ms` was 0.
 */
#pragma once

#include "kernel/ops/ops.h"

enum survey_outcome {
    SURVEY_SILENT,
    SURVEY_UNREACHABLE,
    SURVEY_SLOW,
    SURVEY_ANSWERED, /* from here on, it is not asked again in this survey */
    SURVEY_UNSYNCHRONISED,
    SURVEY_NONSENSE,
    SURVEY_RESTING,
    SURVEY_DENIED,
};

struct surveyed_server {
    uint32_t address;
    uint16_t port;
    enum survey_outcome outcome;
    uint64_t nonce; /* of the request that is out, or 0 */
    int64_t origin_ms;
    unsigned complaints; /* of being asked too often, in a row */
    uint64_t rests_until_ms;
};

struct survey {
    struct ops *ops;
    struct datagram_listener listener;
    struct surveyed_server servers[CONFIG_MAX_TIME_SERVERS];
    size_t count;
    unsigned tries_left;
    uint64_t asked_at_ms;
};

/* `survey` is zeroed, and must outlive the net. */
void survey_init(struct survey *survey, struct ops *ops);

/* True if time.servers has changed. Then all is forgotten, with any survey that was under way. */
bool survey_adopt_servers(struct survey *survey);

void survey_begin(struct survey *survey);
bool survey_is_under_way(const struct survey *survey);

/* When to call it again, unless a frame comes; CLOCK_NEVER once it is over. */
uint64_t survey_poll(struct survey *survey);

/*
 * The median of the answers, if more than half of all the servers are within a second of it. Logs
 * each server that is not, and why.
 */
bool survey_conclude(const struct survey *survey, int64_t *origin_ms);
