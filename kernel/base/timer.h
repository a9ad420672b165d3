/*
 * A hierarchical timer wheel. Starting and stopping a timer is O(1), and so is a tick on which
 * nothing is due, however many are running. Distant timers are sorted as their time nears, at most
 * TIMER_MOVES_PER_CALL in a call. While more wait for that, the deadline is now, and timers that
 * fall due come once it is done.
 *
 * A timer has no callback. Its owner keeps a wheel for each kind of timer, drains it with
 * timer_next_expired(), and finds its own struct with CONTAINER_OF.
 */
#pragma once

#include "kernel/base/clock.h"
#include "kernel/base/list.h"

enum {
    TIMER_LEVELS = 8,
    TIMER_SLOT_BITS = 6,
    TIMER_SLOTS = 1 << TIMER_SLOT_BITS,
    TIMER_MOVES_PER_CALL = 1024
};

/* A zeroed timer is stopped. */
struct timer {
    struct list node;
    uint64_t due_ms;
};

struct timer_wheel {
    uint64_t now_ms;
    struct list expired;
    struct list falling;             /* the rest of the slot that the wheel has reached */
    uint64_t occupied[TIMER_LEVELS]; /* a bit for each slot that may hold a timer */
    struct list slots[TIMER_LEVELS][TIMER_SLOTS];
};

void timer_wheel_init(struct timer_wheel *wheel, uint64_t now_ms);

/* Moves the timer if it is running. `due_ms` must be below 2^48. */
void timer_start(struct timer_wheel *wheel, struct timer *timer, uint64_t due_ms);

static inline void timer_stop(struct timer *timer)
{
    list_remove(&timer->node);
}

static inline bool timer_is_running(const struct timer *timer)
{
    return list_is_linked(&timer->node);
}

/* Stops and returns a timer that is due by `now_ms`; NULL if there is none for this turn. */
struct timer *timer_next_expired(struct timer_wheel *wheel, uint64_t now_ms);

/* When to drain the wheel next: no later than any timer is due, or CLOCK_NEVER. */
uint64_t timer_wheel_deadline(const struct timer_wheel *wheel);
