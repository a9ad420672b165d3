#include "kernel/base/watch.h"

#include <inttypes.h>

#include "cfgformat/schema.h"
#include "kernel/base/pool.h"

enum {
    MAX_REASON_SIZE = 160
};

void watch_init(struct watch *watch, const struct watch_setting *setting)
{
    *watch = (struct watch){.setting = *setting};
}

static void reset_as_stuck(const struct watch *watch, const struct watch *culprit)
{
    uint8_t room[MAX_REASON_SIZE];
    struct writer why = writer_of(BUFFER_OF(room));
    write_format(&why, "watchdog: core %u %s in %s", culprit->setting.core,
                 culprit == watch ? "is stuck" : "has stopped answering", culprit->handler);
    watch->setting.reset(writer_bytes(&why));
}

static void charge(struct watch *watch)
{
    const struct config *config = watch->setting.config;
    bool was_over = watch->charged_ms >= config->watchdog_handler_budget_ms;
    watch->charged_ms += WATCH_TICK_MS;
    if (watch->charged_ms < config->watchdog_handler_budget_ms) {
        return;
    }
    watch->overruns += !was_over;
    if (watch->charged_ms > watch->worst_ms) {
        watch->worst_ms = watch->charged_ms;
        watch->worst_handler = watch->handler;
    }
    if (config->watchdog_action == CONFIG_WATCHDOG_DROP) {
        watch->stage = WATCH_CONVICTED;
    }
}

/*
 * The first tick is free, since the handler may have begun just before it. The second hurries it,
 * unless that one would already be an overrun.
 */
void watch_tick(struct watch *watch, bool is_late)
{
    watch->has_pulse = true;
    if (watch->stage == WATCH_UNSEEN) {
        bool has_one_more = watch->setting.config->watchdog_handler_budget_ms > WATCH_TICK_MS;
        watch->stage = has_one_more ? WATCH_SEEN : WATCH_HURRIED;
        watch->charged_ms = 0;
        watch->present_ms = 0;
        return;
    }
    if (watch->stage == WATCH_SEEN) {
        watch->stage = WATCH_HURRIED;
    }
    if (!is_late && !watch->is_excused && !watch->setting.pool->is_locked) {
        charge(watch);
    }
    watch->present_ms += WATCH_TICK_MS;
    if (watch->present_ms >= watch->setting.config->watchdog_handler_budget_ms + WATCH_STUCK_MS) {
        reset_as_stuck(watch, watch);
    }
}

static uint64_t report_due_ms(const struct watch *watch)
{
    return watch->overruns != watch->reported_overruns ? watch->report_at_ms : CLOCK_NEVER;
}

static void report(struct watch *watch, struct log *log)
{
    const struct config *config = watch->setting.config;
    watch->reported_overruns = watch->overruns;
    watch->report_at_ms = log->clock->now_ms + WATCH_REPORT_INTERVAL_MS;

    uint8_t room[MAX_REASON_SIZE];
    struct writer line = writer_of(BUFFER_OF(room));
    write_format(
        &line,
        "watchdog: core %u spent over %u ms on %s, and watchdog.handler_budget_ms is %" PRIu64,
        watch->setting.core, atomic_exchange(&watch->worst_ms, 0), watch->worst_handler,
        config->watchdog_handler_budget_ms);
    if (config->watchdog_action == CONFIG_WATCHDOG_RESET) {
        watch->setting.reset(writer_bytes(&line));
        return;
    }
    log_write(log, config->watchdog_action == CONFIG_WATCHDOG_DROP ? LOG_WARNING : LOG_INFO,
              "%.*s; overruns so far: %" PRIu64, BYTES_ARG(writer_bytes(&line)),
              watch->reported_overruns);
}

static uint64_t check_due_ms(const struct watch *watch)
{
    return watch->setting.neighbour != NULL ? watch->check_at_ms : CLOCK_NEVER;
}

/*
 * A neighbour that sleeps wakes for its own check, and one that works has ticks. Checks are counted
 * as ticks are, so a pause of the whole machine costs only one.
 */
static void check_on_neighbour(struct watch *watch, uint64_t now_ms)
{
    struct watch *neighbour = watch->setting.neighbour;
    watch->check_at_ms = now_ms + WATCH_CHECK_INTERVAL_MS;
    if (atomic_exchange(&neighbour->has_pulse, false) || neighbour->handler == NULL) {
        watch->silent_checks = 0;
    } else if (++watch->silent_checks >= WATCH_STUCK_MS / WATCH_CHECK_INTERVAL_MS) {
        reset_as_stuck(watch, neighbour);
    }
}

void watch_begin_round(struct watch *watch, struct log *log)
{
    watch_enter(watch, "its loop");
    atomic_store_explicit(&watch->has_pulse, true, memory_order_relaxed);
    uint64_t now_ms = log->clock->now_ms;
    if (now_ms >= report_due_ms(watch)) {
        report(watch, log);
    }
    if (now_ms >= check_due_ms(watch)) {
        check_on_neighbour(watch, now_ms);
    }
}

uint64_t watch_due_ms(const struct watch *watch)
{
    return min_of(report_due_ms(watch), check_due_ms(watch));
}
