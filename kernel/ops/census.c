#include "kernel/ops/census.h"

#include <inttypes.h>

#include "cfgformat/calendar.h"
#include "kernel/base/history.h"
#include "kernel/ops/timekeeper.h"
#include "kernel/tls/certificate.h"

/* Clears the field, and keeps room for its NUL. */
static struct writer rewrite(struct buffer field)
{
    memset(field.data, 0, field.size);
    return writer_of((struct buffer){field.data, field.size - 1});
}

static void set_text(struct buffer field, struct bytes text)
{
    struct writer out = rewrite(field);
    write_escaped(&out, text);
}

static int64_t certificate_days(const struct broker *broker)
{
    struct config_list chain = broker->config->tls_cert;
    int64_t end = INT64_MAX / 2;
    for (size_t i = 0; i < chain.count; i++) {
        struct certificate certificate;
        if (certificate_parse(chain.items[i], &certificate) && certificate.not_after < end) {
            end = certificate.not_after;
        }
    }
    int64_t left_s = end - broker->clock->unix_s;
    return left_s / SECONDS_PER_DAY - (left_s % SECONDS_PER_DAY < 0);
}

static uint64_t count_dropped_messages(const struct core_figures *sum)
{
    const struct config_key *const full_queues[] = {
        CONFIG_KEY(limits_max_queued_per_session),
        CONFIG_KEY(limits_max_queued_per_offline_session),
        CONFIG_KEY(limits_max_queued_bytes_per_session),
    };
    uint64_t count = sum->traffic.oversized_messages;
    for (size_t i = 0; i < COUNT_OF(full_queues); i++) {
        count += sum->refusals[full_queues[i] - config_keys];
    }
    return count;
}

static const char *storage_state(const struct broker *broker, const struct store_figures *store)
{
    if (store->has_failed) {
        return "failed";
    }
    if (store->is_full) {
        return "full";
    }
    return broker->ledger.has_database ? "disk" : "ram";
}

/* For the next problem's words. */
static struct writer *add_problem(struct census *census, struct writer *health)
{
    write_string(health, census->problem_count++ > 0 ? "; " : "");
    return health;
}

static void judge_health(struct census *census, const struct config *config)
{
    struct writer health = rewrite(BUFFER_OF(census->health));
    census->problem_count = 0;
    if (census->sum.traffic.store.has_failed) {
        write_string(add_problem(census, &health), "the store has failed until a reboot");
    } else if (census->sum.traffic.store.is_full) {
        write_string(add_problem(census, &health), "the database is full");
    }
    if (census->memory_free < config->memory_min_free_mb << 20) {
        write_string(add_problem(census, &health), "free memory is under memory.min_free_mb");
    }
    if (census->silent_cores > 0) {
        write_format(add_problem(census, &health),
                     "%" PRIu64 " of %" PRIu64 " cores did not answer", census->silent_cores,
                     census->core_count);
    }
    if (census->certificate_days < 0) {
        write_string(add_problem(census, &health), "tls.cert has expired");
    } else if (census->certificate_days < CENSUS_CERTIFICATE_WARNING_DAYS) {
        write_format(add_problem(census, &health), "tls.cert expires within %d days",
                     CENSUS_CERTIFICATE_WARNING_DAYS);
    }
    if (config->time_servers.count > 0 && !census->is_time_synchronised) {
        write_string(add_problem(census, &health), "the date is not confirmed by time.servers");
    }
    write_string(&health, census->problem_count == 0 ? "ok" : "");
}

static void count_cores(struct census *census, const struct broker *broker,
                        const struct probe *probes)
{
    const struct core_figures *sum = &census->sum;
    probes_add_up(broker, probes, &census->sum);
    census->core_count = broker->mesh->count;
    census->silent_cores = probes_count_silent(broker, probes);
    for (unsigned core = 0; core < census->core_count; core++) {
        const struct core_figures *own = &probes[core].latest;
        census->cores[core] = (struct core_share){own->connections, own->sessions, own->heap_used};
    }
    census->absent_clients = sum->sessions - sum->traffic.clients;
    census->most_sessions = max_of(census->most_sessions, sum->sessions);
    census->most_heap_used = max_of(census->most_heap_used, sum->heap_used);
    census->dropped_messages = count_dropped_messages(sum);
}

static void write_texts(struct census *census, const struct ops *ops)
{
    const struct broker *broker = ops->broker;
    set_text(BUFFER_OF(census->version), BYTES("urMQTT version " URMQTT_VERSION));
    set_text(BUFFER_OF(census->name), broker->config->name);
    set_text(BUFFER_OF(census->log_level), bytes_of_string(log_level_name(broker->log->level)));
    set_text(BUFFER_OF(census->storage),
             bytes_of_string(storage_state(broker, &census->sum.traffic.store)));
    struct writer fingerprint = rewrite(BUFFER_OF(census->fingerprint));
    write_hex(&fingerprint, BYTES_OF(heritage_blob(&ops->heritage)->fingerprint.bytes));
}

void census_take(struct census *census, const struct ops *ops, const struct probe *probes,
                 uint64_t started_ms)
{
    const struct broker *broker = ops->broker;
    struct time_figures time = timekeeper_figures(ops->timekeeper);
    census->taken_ms = broker->clock->now_ms;
    census->uptime_s = (census->taken_ms - started_ms) / 1000;
    census->memory_size = broker->heap->pool->page_count * POOL_PAGE_SIZE;
    census->memory_free = heap_available(broker->heap);
    census->certificate_days = certificate_days(broker);
    census->is_time_synchronised = time.is_synchronised;
    census->time_offset_ms = time.offset_ms;
    census->lines = broker->log->history->end;
    count_cores(census, broker, probes);
    write_texts(census, ops);
    judge_health(census, broker->config);
}
