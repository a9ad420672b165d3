/*
 * What one core is doing, and for how long it has been at it. See docs/watchdog.md.
 *
 * The core's loop divides its work into handlers with watch_enter(), and a timer interrupts that
 * same core with watch_tick(). A handler is charged for the ticks that arrive, never by the clock,
 * so time in which the core did not run is not held against it.
 *
 *     for (;;) {
 *         watch_begin_round()
 *         watch_enter() for each piece of work, and after a client's, watch_convicts()
 *         sleep no longer than watch_due_ms()
 *     }
 */
#pragma once

#include <stdatomic.h>

#include "kernel/base/log.h"
#include "kernel/base/ring.h"

struct config;
struct pool;

enum {
    WATCH_TICK_MS = 10,
    WATCH_STUCK_MS = 10 * 1000, /* beyond the budget; or of a neighbour's silence */
    WATCH_CHECK_INTERVAL_MS = 2000,
    WATCH_REPORT_INTERVAL_MS = 10 * 1000
};

struct watch_setting {
    const struct config *config;
    unsigned core;

    /* Ticks do not count while it is locked: this core may be waiting for one that is stalled. */
    const struct pool *pool;

    /* The core whose health this one checks, or NULL. All of them must then check one. */
    struct watch *neighbour;

    /* Says why, and resets the machine. It is called from watch_tick() too. */
    void (*reset)(struct bytes why);
};

enum watch_stage {
    WATCH_UNSEEN, /* no tick has come since the handler began */
    WATCH_SEEN,
    WATCH_HURRIED,
    WATCH_CONVICTED
};

struct watch {
    _Alignas(RING_CACHE_LINE_SIZE) const char *_Atomic handler; /* NULL before the first round */
    _Atomic enum watch_stage stage;
    atomic_bool has_pulse; /* cleared by the core that checks on this one */
    atomic_bool is_excused;
    _Atomic uint64_t overruns;

    /* The tick's. */
    uint32_t charged_ms;
    uint32_t present_ms; /* with the ticks that were not charged */

    /* The longest overrun since the last report. */
    const char *_Atomic worst_handler;
    _Atomic uint32_t worst_ms;

    /* The loop's. */
    uint64_t reported_overruns;
    uint64_t report_at_ms;
    uint64_t check_at_ms;
    uint32_t silent_checks;

    struct watch_setting setting;
};

void watch_init(struct watch *watch, const struct watch_setting *setting);

/*
 * At least WATCH_TICK_MS after the last one, from an interrupt or a signal. A tick `is_late` if it
 * came so long after it was due that the core cannot have been running.
 */
void watch_tick(struct watch *watch, bool is_late);

/* Reports overruns, and checks on the neighbour, when either is due by the log's clock. */
void watch_begin_round(struct watch *watch, struct log *log);

uint64_t watch_due_ms(const struct watch *watch);

/* The rest of this handler has no budget, but can still be found stuck. */
static inline void watch_excuse(struct watch *watch)
{
    if (watch != NULL) {
        watch->is_excused = true;
    }
}

/* The last handler has ended, and this one begins. The name reads as in "the timers". */
static inline void watch_enter(struct watch *watch, const char *handler)
{
    if (watch != NULL) {
        /* In this order, a tick in between cannot blame the new one for the old one's time. */
        atomic_store_explicit(&watch->stage, WATCH_UNSEEN, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst);
        atomic_store_explicit(&watch->handler, handler, memory_order_relaxed);
        atomic_store_explicit(&watch->is_excused, false, memory_order_relaxed);
    }
}

/* A handler that has a run of work then leaves the rest to a later round. */
static inline bool watch_hurries(const struct watch *watch)
{
    return watch != NULL &&
           atomic_load_explicit(&watch->stage, memory_order_relaxed) >= WATCH_HURRIED;
}

/* Whether the connection that this handler works for is to be dropped. */
static inline bool watch_convicts(const struct watch *watch)
{
    return watch != NULL &&
           atomic_load_explicit(&watch->stage, memory_order_relaxed) == WATCH_CONVICTED;
}
