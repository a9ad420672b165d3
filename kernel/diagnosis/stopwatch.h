/*
 * Repeats some work for a set time, and gives its rate.
 *
 *     struct stopwatch watch = stopwatch_start(now_ms, 100);
 *     while (stopwatch_wants_more(&watch)) {
 *         work();
 *     }
 *     rate = stopwatch_rate(&watch, units_of_one_round);
 */
#pragma once

#include "cfgformat/bytes.h"

typedef uint64_t stopwatch_clock(void); /* in milliseconds */

struct stopwatch {
    stopwatch_clock *now_ms;
    uint64_t start_ms;
    uint64_t duration_ms;
    uint64_t rounds; /* that have begun */
};

static inline struct stopwatch stopwatch_start(stopwatch_clock *now_ms, uint64_t duration_ms)
{
    return (struct stopwatch){now_ms, now_ms(), duration_ms, 0};
}

/* True at least once. */
static inline bool stopwatch_wants_more(struct stopwatch *watch)
{
    bool wants_more = watch->rounds == 0 || watch->now_ms() - watch->start_ms < watch->duration_ms;
    watch->rounds += wants_more;
    return wants_more;
}

/* For each second up to now. It is at least 1, because 0 stands for no measurement. */
static inline uint64_t stopwatch_rate(const struct stopwatch *watch, uint64_t units)
{
    uint64_t elapsed_ms = max_of(1, watch->now_ms() - watch->start_ms);
    return max_of(1, watch->rounds * units * 1000 / elapsed_ms);
}
