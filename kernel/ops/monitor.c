/*
 * Decides when the cores are surveyed: in each interval, and when an operator asks or the log level
 * changes. A question is answered by a survey that began after it came.
 */
#include "kernel/ops/monitor.h"

#include "kernel/ops/console_words.h"
#include "kernel/ops/statsd.h"
#include "kernel/ops/sys_topics.h"
#include "kernel/ops/syslog.h"

enum {
    SURVEY_PATIENCE_MS = 1000, /* then a core counts as silent */
    SURVEY_SPACING_MS = 50     /* however often operators ask */
};

struct monitor {
    struct ops *ops;
    struct history *own_history; /* if the log came without one */
    uint64_t started_ms;
    uint64_t configured_log_level;

    uint64_t refresh_at_ms;
    uint64_t may_survey_at_ms;
    uint64_t give_up_at_ms;
    bool wants_survey;
    bool is_surveying;
    bool is_refreshing;
    struct list waiting; /* inquiries, for the next survey */
    struct list served;  /* and by this one */

    struct census latest;
    struct census shown;    /* under $SYS */
    struct census reported; /* to statsd */
    bool owes_report;

    struct sys_topics topics;
    struct console_words console;
    struct syslog syslog;
    struct probe probes[];
};

struct monitor *monitor_create(struct ops *ops)
{
    struct broker *broker = ops->broker;
    struct monitor *monitor =
        heap_allocate(broker->heap, sizeof *monitor + broker->mesh->count * sizeof(struct probe));
    if (monitor != NULL && broker->log->history == NULL) {
        monitor->own_history = heap_allocate(broker->heap, sizeof *monitor->own_history);
        broker->log->history = monitor->own_history;
    }
    if (monitor == NULL || broker->log->history == NULL) {
        heap_free(broker->heap, monitor);
        return NULL;
    }
    monitor->ops = ops;
    monitor->started_ms = broker->clock->now_ms;
    monitor->configured_log_level = broker->config->observability_log_level;
    list_init(&monitor->waiting);
    list_init(&monitor->served);
    sys_topics_open(&monitor->topics, ops);
    return monitor;
}

static bool is_word(const struct inquiry *inquiry)
{
    return bytes_equal(inquiry->topic, BYTES(TOPIC_CONSOLE_IN));
}

void monitor_take(struct monitor *monitor, struct inquiry *inquiry)
{
    if (is_word(inquiry) && !console_hear(&monitor->console, monitor->ops, inquiry)) {
        inquiry_end(monitor->ops->broker, inquiry);
    } else {
        list_append(&monitor->waiting, &inquiry->node);
        monitor->wants_survey = true;
    }
}

static void answer_with_status(struct broker *broker, struct inquiry *inquiry,
                               const struct census *census)
{
    struct writer count = writer_counting();
    metrics_write_json(&count, census);
    struct buffer room = {heap_allocate(broker->heap, count.size), count.size};
    struct bytes answer = BYTES("{\"error\": \"the broker's memory has run out\"}\n");
    if (room.data != NULL) {
        struct writer json = writer_of(room);
        metrics_write_json(&json, census);
        answer = writer_bytes(&json);
    }
    inquiry_answer(broker, inquiry, BYTES(TOPIC_ANSWERS "status"), answer);
    heap_free(broker->heap, room.data);
}

static void answer_inquiries(struct monitor *monitor)
{
    struct broker *broker = monitor->ops->broker;
    for (struct list *node; (node = list_pop(&monitor->served)) != NULL;) {
        struct inquiry *inquiry = CONTAINER_OF(node, struct inquiry, node);
        if (is_word(inquiry)) {
            console_answer(broker->log, inquiry, &monitor->latest);
            inquiry_end(broker, inquiry);
        } else {
            answer_with_status(broker, inquiry, &monitor->latest);
        }
    }
}

static bool has_shown_any(const struct monitor *monitor)
{
    return monitor->topics.census != NULL;
}

/* The first waits for every core, as the broker is not ready until they all run. */
static void begin_survey(struct monitor *monitor, uint64_t now_ms)
{
    monitor->is_refreshing = now_ms >= monitor->refresh_at_ms;
    if (monitor->is_refreshing) {
        bool has_missed_one = now_ms - monitor->refresh_at_ms >= METRICS_INTERVAL_MS / 2;
        monitor->refresh_at_ms =
            (has_missed_one || !has_shown_any(monitor) ? now_ms : monitor->refresh_at_ms) +
            METRICS_INTERVAL_MS;
    }
    monitor->give_up_at_ms = has_shown_any(monitor) ? now_ms + SURVEY_PATIENCE_MS : CLOCK_NEVER;
    monitor->may_survey_at_ms = now_ms + SURVEY_SPACING_MS;
    monitor->wants_survey = false;
    monitor->is_surveying = true;
    list_move_all(&monitor->waiting, &monitor->served);
    probes_send(monitor->ops->broker, monitor->probes);
}

static void end_survey(struct monitor *monitor)
{
    monitor->is_surveying = false;
    monitor->latest.lost_syslog_lines = monitor->syslog.lost_lines;
    census_take(&monitor->latest, monitor->ops, monitor->probes, monitor->started_ms);
    if (monitor->is_refreshing) {
        if (has_shown_any(monitor)) {
            metrics_average_loads(&monitor->latest, &monitor->shown);
        }
        monitor->shown = monitor->latest;
        monitor->owes_report = true;
        sys_topics_refresh(&monitor->topics, &monitor->shown);
    }
    answer_inquiries(monitor);
}

static uint64_t next_survey_ms(const struct monitor *monitor)
{
    return min_of(monitor->refresh_at_ms,
                  monitor->wants_survey ? monitor->may_survey_at_ms : CLOCK_NEVER);
}

static uint64_t run_surveys(struct monitor *monitor)
{
    const struct broker *broker = monitor->ops->broker;
    uint64_t now_ms = broker->clock->now_ms;
    if (!monitor->is_surveying && now_ms >= next_survey_ms(monitor)) {
        begin_survey(monitor, now_ms);
    }
    if (monitor->is_surveying &&
        (now_ms >= monitor->give_up_at_ms || probes_count_silent(broker, monitor->probes) == 0)) {
        end_survey(monitor);
    }
    return monitor->is_surveying ? monitor->give_up_at_ms : next_survey_ms(monitor);
}

static void follow_configured_log_level(struct monitor *monitor)
{
    const struct broker *broker = monitor->ops->broker;
    if (monitor->configured_log_level != broker->config->observability_log_level) {
        monitor->configured_log_level = broker->config->observability_log_level;
        broker->log->level = (enum log_level)monitor->configured_log_level;
        monitor->wants_survey = true;
    }
}

/* Without an address it waits, so that the counters lose nothing. */
static void report_to_statsd(struct monitor *monitor)
{
    const struct ops *ops = monitor->ops;
    struct bytes endpoint = ops->broker->config->observability_metrics_udp;
    if (!monitor->owes_report || !net_is_ready(ops->net)) {
        return;
    }
    if (endpoint.size > 0) {
        monitor->latest.lost_statsd_datagrams +=
            statsd_send(ops->net, endpoint, &monitor->shown, &monitor->reported);
    }
    monitor->reported = monitor->shown;
    monitor->owes_report = false;
}

uint64_t monitor_poll(struct monitor *monitor)
{
    follow_configured_log_level(monitor);
    uint64_t deadline = run_surveys(monitor);
    report_to_statsd(monitor);
    deadline = min_of(deadline, sys_topics_poll(&monitor->topics));
    return min_of(deadline, syslog_poll(&monitor->syslog, monitor->ops));
}

void monitor_halt(struct monitor *monitor)
{
    for (struct list *node; (node = list_pop(&monitor->served)) != NULL ||
                            (node = list_pop(&monitor->waiting)) != NULL;) {
        inquiry_end(monitor->ops->broker, CONTAINER_OF(node, struct inquiry, node));
    }
}

void monitor_destroy(struct monitor *monitor)
{
    if (monitor == NULL) {
        return;
    }
    struct broker *broker = monitor->ops->broker;
    notices_close(broker);
    if (monitor->own_history != NULL) {
        broker->log->history = NULL;
    }
    heap_free(broker->heap, monitor->own_history);
    heap_free(broker->heap, monitor);
}
