#include "kernel/ops/timekeeper.h"

#include <stdatomic.h>

#include "kernel/base/ring.h"
#include "kernel/ops/time_floor.h"
#include "kernel/ops/time_span.h"
#include "kernel/ops/time_survey.h"

#define FOLLOW_THE_MACHINE INT64_MIN

enum {
    SHORTEST_PAUSE_MS = 16 * 1000, /* RFC 4330 10: a client must not ask more often */
    HOLDOVER_MS = 24 * 60 * 60 * 1000,
    READING_NOISE_MS = 4, /* the machine's two clocks are not read at the same instant */
    JUMP_MS = 2000,       /* more than the real-time clock's whole seconds explain */
    NOTABLE_STEP_MS = 1000,
};

/*
 * Dates are origins, as in time_survey.h. So the date in force is a single word, which needs no
 * lock, and once it is set the machine's date can change without disturbing it.
 */
struct timekeeper {
    /* All cores read these in each round, and they seldom change. */
    _Atomic int64_t origin_ms; /* or FOLLOW_THE_MACHINE */
    _Atomic int64_t machine_origin_ms;
    struct time_floor floor; /* fixed before a second core runs */

    /* Core 0's. */
    _Alignas(RING_CACHE_LINE_SIZE) struct ops *ops;
    struct survey survey;
    bool has_heard_store;
    bool has_surveyed;
    uint64_t surveyed_at_ms;
    int64_t surveyed_machine_origin_ms;
    uint64_t retry_after_ms; /* 0 unless the last survey failed */
    bool is_from_servers;
    uint64_t confirmed_at_ms;
};

static int64_t load(const _Atomic int64_t *word)
{
    return atomic_load_explicit(word, memory_order_relaxed);
}

static void store(_Atomic int64_t *word, int64_t value)
{
    atomic_store_explicit(word, value, memory_order_relaxed);
}

static int64_t origin_of(const struct clock *clock)
{
    return clock_unix_ms(clock) - (int64_t)clock->now_ms;
}

static int64_t origin_in_force(const struct timekeeper *keeper)
{
    int64_t origin_ms = load(&keeper->origin_ms);
    return origin_ms != FOLLOW_THE_MACHINE ? origin_ms : load(&keeper->machine_origin_ms);
}

/* Of a date that shows the floor just now. */
static int64_t floor_origin(const struct timekeeper *keeper)
{
    return keeper->floor.unix_s * 1000 - (int64_t)keeper->ops->broker->clock->now_ms;
}

struct clock timekeeper_correct(struct timekeeper *timekeeper, struct clock machine)
{
    int64_t machine_origin_ms = origin_of(&machine);
    int64_t change_ms = machine_origin_ms - load(&timekeeper->machine_origin_ms);
    if (span_of(change_ms).size_ms > READING_NOISE_MS) {
        store(&timekeeper->machine_origin_ms, machine_origin_ms);
    }
    int64_t origin_ms = load(&timekeeper->origin_ms);
    struct clock date = origin_ms == FOLLOW_THE_MACHINE
                            ? machine
                            : clock_at(machine.now_ms, origin_ms + (int64_t)machine.now_ms);
    int64_t floor_s = timekeeper->floor.unix_s;
    return date.unix_s >= floor_s ? date : clock_at(machine.now_ms, floor_s * 1000);
}

/* Without the servers: the machine's date, or one that runs on from the floor until it is passed.
 */
static void keep_above_floor(struct timekeeper *keeper)
{
    struct log *log = keeper->ops->broker->log;
    int64_t machine_ms = load(&keeper->machine_origin_ms);
    int64_t origin_ms = load(&keeper->origin_ms);
    if (origin_ms != FOLLOW_THE_MACHINE && machine_ms >= origin_ms) {
        store(&keeper->origin_ms, FOLLOW_THE_MACHINE);
        log_info(log, "time: the machine's clock has caught up, and gives the date again");
    }
    if (origin_in_force(keeper) < floor_origin(keeper)) {
        store(&keeper->origin_ms, floor_origin(keeper));
        log_warning(log,
                    "time: the machine's clock is " SPAN_FORMAT " %s, so the date runs on from "
                    "there; set the host's clock%s",
                    SPAN_ARG(span_of(machine_ms - floor_origin(keeper))), keeper->floor.source,
                    keeper->floor.remedy);
    }
}

struct timekeeper *timekeeper_create(struct ops *ops)
{
    struct timekeeper *keeper = heap_allocate_pages(ops->broker->heap, sizeof *keeper);
    if (keeper != NULL) {
        keeper->ops = ops;
        keeper->floor = time_floor_of_image(ops->broker->config);
        store(&keeper->origin_ms, FOLLOW_THE_MACHINE);
        store(&keeper->machine_origin_ms, origin_of(ops->broker->clock));
        survey_init(&keeper->survey, ops);
        keep_above_floor(keeper);
    }
    return keeper;
}

void timekeeper_hear_store(struct timekeeper *timekeeper)
{
    if (timekeeper->has_heard_store) {
        return;
    }
    timekeeper->has_heard_store = true;
    const struct broker *broker = timekeeper->ops->broker;
    int64_t machine_ms = load(&timekeeper->machine_origin_ms) + (int64_t)broker->clock->now_ms;
    time_floor_raise_to_disk(&timekeeper->floor, broker, machine_ms / 1000);
    keep_above_floor(timekeeper);
}

/*
 * A date near the machine's own is no step that the servers have made up. It is the way back after
 * a pause, which our count of milliseconds misses.
 */
static bool may_step_to(const struct timekeeper *keeper, int64_t origin_ms)
{
    const struct broker *broker = keeper->ops->broker;
    if (origin_ms < floor_origin(keeper)) {
        log_warning(broker->log,
                    "time: the servers are " SPAN_FORMAT " %s, and are not followed; check them%s",
                    SPAN_ARG(span_of(origin_ms - floor_origin(keeper))), keeper->floor.source,
                    keeper->floor.remedy);
        return false;
    }
    struct span step = span_of(origin_ms - origin_in_force(keeper));
    struct span from_machine = span_of(origin_ms - load(&keeper->machine_origin_ms));
    uint64_t max_step_s = broker->config->time_max_step_s;
    if (min_of(step.size_ms, from_machine.size_ms) > max_step_s * 1000) {
        log_warning(broker->log,
                    "time: the servers are " SPAN_FORMAT " the date in force, and time.max_step_s "
                    "is %" PRIu64 "; if they are right, set the host's clock or raise that key",
                    SPAN_ARG(step), max_step_s);
        return false;
    }
    return true;
}

static void step_to(struct timekeeper *keeper, int64_t origin_ms)
{
    const struct broker *broker = keeper->ops->broker;
    struct span step = span_of(origin_ms - origin_in_force(keeper));
    bool is_news = !timekeeper_figures(keeper).is_synchronised || step.size_ms >= NOTABLE_STEP_MS;
    log_write(broker->log, is_news ? LOG_INFO : LOG_DEBUG,
              "time: synchronised; the servers were " SPAN_FORMAT " the date in force",
              SPAN_ARG(step));
    store(&keeper->origin_ms, origin_ms);
    keeper->is_from_servers = true;
    keeper->confirmed_at_ms = broker->clock->now_ms;
    keeper->retry_after_ms = 0;
}

/* A machine's clock that is below the floor is no better than what we have, which then runs on. */
static void give_up_servers(struct timekeeper *keeper)
{
    if (!keeper->is_from_servers) {
        return;
    }
    keeper->is_from_servers = false;
    if (load(&keeper->machine_origin_ms) >= floor_origin(keeper)) {
        store(&keeper->origin_ms, FOLLOW_THE_MACHINE);
        log_warning(keeper->ops->broker->log,
                    "time: no servers confirm the date, so the machine's clock gives it again");
    }
}

static void conclude_survey(struct timekeeper *keeper)
{
    uint64_t now_ms = keeper->ops->broker->clock->now_ms;
    int64_t origin_ms;
    keeper->has_surveyed = true;
    keeper->surveyed_at_ms = now_ms;
    keeper->surveyed_machine_origin_ms = load(&keeper->machine_origin_ms);
    if (survey_conclude(&keeper->survey, &origin_ms) && may_step_to(keeper, origin_ms)) {
        step_to(keeper, origin_ms);
        return;
    }
    uint64_t doubled_ms = min_of(2 * keeper->retry_after_ms, HOLDOVER_MS);
    keeper->retry_after_ms = max_of(doubled_ms, SHORTEST_PAUSE_MS);
    if (now_ms - keeper->confirmed_at_ms > HOLDOVER_MS) {
        give_up_servers(keeper);
    }
}

/* Where the machine's clock has parted from our count, the servers must say which is right. */
static uint64_t next_survey_ms(const struct timekeeper *keeper)
{
    if (!keeper->has_surveyed) {
        return 0;
    }
    uint64_t pause_ms = keeper->ops->broker->config->time_interval_s * 1000;
    int64_t jump_ms = load(&keeper->machine_origin_ms) - keeper->surveyed_machine_origin_ms;
    if (span_of(jump_ms).size_ms > JUMP_MS) {
        pause_ms = SHORTEST_PAUSE_MS;
    } else if (keeper->retry_after_ms != 0) {
        pause_ms = min_of(pause_ms, keeper->retry_after_ms);
    }
    return keeper->surveyed_at_ms + pause_ms;
}

static uint64_t consult_servers(struct timekeeper *keeper)
{
    struct survey *survey = &keeper->survey;
    if (survey_adopt_servers(survey)) {
        keeper->has_surveyed = false;
    }
    if (survey->count == 0) {
        give_up_servers(keeper);
        return CLOCK_NEVER;
    }
    if (!survey_is_under_way(survey)) {
        if (!net_is_ready(keeper->ops->net)) {
            return CLOCK_NEVER;
        }
        if (keeper->ops->broker->clock->now_ms < next_survey_ms(keeper)) {
            return next_survey_ms(keeper);
        }
        survey_begin(survey);
    }
    uint64_t deadline = survey_poll(survey);
    if (survey_is_under_way(survey)) {
        return deadline;
    }
    conclude_survey(keeper);
    return next_survey_ms(keeper);
}

uint64_t timekeeper_poll(struct timekeeper *timekeeper)
{
    uint64_t deadline = consult_servers(timekeeper);
    if (!timekeeper->is_from_servers) {
        keep_above_floor(timekeeper);
    }
    return deadline;
}

struct time_figures timekeeper_figures(const struct timekeeper *timekeeper)
{
    return (struct time_figures){
        .is_synchronised = timekeeper->is_from_servers && timekeeper->retry_after_ms == 0,
        .offset_ms = origin_in_force(timekeeper) - load(&timekeeper->machine_origin_ms),
    };
}

void timekeeper_destroy(struct timekeeper *timekeeper)
{
    if (timekeeper != NULL) {
        heap_free(timekeeper->ops->broker->heap, timekeeper);
    }
}
