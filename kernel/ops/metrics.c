#include "kernel/ops/metrics.h"

#include <assert.h>
#include <inttypes.h>

struct row {
    const char *name;
    enum metric_kind kind;
    size_t offset;
};

#define ROW(name, kind, field) {name, METRIC_##kind, offsetof(struct census, field)}

static const struct row rows[] = {
    /* Mosquitto's names. */
    ROW("version", TEXT, version),
    ROW("uptime", SECONDS, uptime_s),
    ROW("clients/connected", GAUGE, sum.traffic.clients),
    ROW("clients/active", GAUGE, sum.traffic.clients),
    ROW("clients/disconnected", GAUGE, absent_clients),
    ROW("clients/inactive", GAUGE, absent_clients),
    ROW("clients/total", GAUGE, sum.sessions),
    ROW("clients/maximum", GAUGE, most_sessions),
    ROW("clients/expired", COUNTER, sum.traffic.expired_sessions),
    ROW("bytes/received", COUNTER, sum.traffic.received.bytes),
    ROW("bytes/sent", COUNTER, sum.traffic.sent.bytes),
    ROW("messages/received", COUNTER, sum.traffic.received.packets),
    ROW("messages/sent", COUNTER, sum.traffic.sent.packets),
    ROW("publish/messages/received", COUNTER, sum.traffic.received.messages),
    ROW("publish/messages/sent", COUNTER, sum.traffic.sent.messages),
    ROW("publish/messages/dropped", COUNTER, dropped_messages),
    ROW("publish/bytes/received", COUNTER, sum.traffic.received.payload_bytes),
    ROW("publish/bytes/sent", COUNTER, sum.traffic.sent.payload_bytes),
    ROW("messages/stored", GAUGE, sum.message_count),
    ROW("store/messages/count", GAUGE, sum.message_count),
    ROW("store/messages/bytes", GAUGE, sum.message_bytes),
    ROW("retained messages/count", GAUGE, sum.retained_count),
    ROW("subscriptions/count", GAUGE, sum.traffic.subscriptions),
    ROW("shared_subscriptions/count", GAUGE, sum.traffic.shared_subscriptions),
    ROW("heap/current", GAUGE, sum.heap_used),
    ROW("heap/maximum", GAUGE, most_heap_used),

    /* Ours. */
    ROW("name", TEXT, name),
    ROW("health/summary", TEXT, health),
    ROW("health/problems", GAUGE, problem_count),
    ROW("config/fingerprint", TEXT, fingerprint),
    ROW("certificate/days_left", GAUGE, certificate_days),
    ROW("memory/total", GAUGE, memory_size),
    ROW("memory/free", GAUGE, memory_free),
    ROW("retained messages/bytes", GAUGE, sum.retained_bytes),
    ROW("connections/open", GAUGE, sum.connections),
    ROW("connections/accepted", COUNTER, sum.traffic.sockets),
    ROW("connections/admitted", COUNTER, sum.traffic.logins),
    ROW("handshakes/full", COUNTER, sum.traffic.full_handshakes),
    ROW("handshakes/resumed", COUNTER, sum.traffic.resumed_handshakes),
    ROW("handshakes/waiting", GAUGE, sum.waiting_handshakes),
    ROW("storage/state", TEXT, storage),
    ROW("storage/disk/size", GAUGE, sum.traffic.store.disk_size),
    ROW("storage/database/used", GAUGE, sum.traffic.store.database_used),
    ROW("storage/database/capacity", GAUGE, sum.traffic.store.database_capacity),
    ROW("storage/journal/used", GAUGE, sum.traffic.store.journal_used),
    ROW("storage/journal/capacity", GAUGE, sum.traffic.store.journal_capacity),
    ROW("time/synchronised", GAUGE, is_time_synchronised),
    ROW("time/offset_ms", GAUGE, time_offset_ms),
    ROW("log/level", TEXT, log_level),
    ROW("log/lines", COUNTER, lines),
    ROW("log/dropped/console", COUNTER, sum.traffic.lines_dropped),
    ROW("log/dropped/syslog", COUNTER, lost_syslog_lines),
    ROW("statsd/dropped", COUNTER, lost_statsd_datagrams),
    ROW("watchdog/overruns", COUNTER, sum.overruns),
    ROW("cores/count", GAUGE, core_count),
    ROW("cores/silent", GAUGE, silent_cores),
    ROW("cores/dropped_frames", COUNTER, sum.traffic.dropped_frames),
    ROW("refusals/tls", COUNTER, sum.tls_failures),
    ROW("refusals/other", COUNTER, sum.violations),
};

static const struct row rows_of_a_core[] = {
    ROW("connections", GAUGE, cores[0].connections),
    ROW("sessions", GAUGE, cores[0].sessions),
    ROW("heap", GAUGE, cores[0].heap_used),
};

/* Mosquitto's: how fast these counters grow, per minute. */
static const struct row loads[] = {
    ROW("connections", LOAD, sum.traffic.logins),
    ROW("sockets", LOAD, sum.traffic.sockets),
    ROW("bytes/received", LOAD, sum.traffic.received.bytes),
    ROW("bytes/sent", LOAD, sum.traffic.sent.bytes),
    ROW("messages/received", LOAD, sum.traffic.received.packets),
    ROW("messages/sent", LOAD, sum.traffic.sent.packets),
    ROW("publish/received", LOAD, sum.traffic.received.messages),
    ROW("publish/sent", LOAD, sum.traffic.sent.messages),
    ROW("publish/dropped", LOAD, dropped_messages),
};

enum {
    LOAD_FRACTION_BITS = 16,
    DECAY_BITS = 32,
    MS_PER_MINUTE = 60 * 1000
};

/* An interval leaves exp(-interval / span) of the average. */
static const struct span {
    unsigned minutes;
    uint32_t decay;
} spans[] = {{1, 3635611325}, {5, 4154161520}, {15, 4247509579}};

static_assert(COUNT_OF(loads) == CENSUS_LOADS && COUNT_OF(spans) == CENSUS_LOAD_SPANS, "they fit");

static int64_t number_at(const struct census *census, size_t offset)
{
    return *(const int64_t *)((const char *)census + offset);
}

static void read_row(const struct census *census, const struct row *row, struct writer *name,
                     struct metric *out)
{
    write_string(name, row->name);
    out->kind = row->kind;
    if (row->kind == METRIC_TEXT) {
        out->text = (const char *)census + row->offset;
    } else {
        out->number = number_at(census, row->offset);
    }
}

static void read_load(const struct census *census, size_t index, struct writer *name,
                      struct metric *out)
{
    size_t load = index / CENSUS_LOAD_SPANS;
    size_t span = index % CENSUS_LOAD_SPANS;
    write_format(name, "load/%s/%umin", loads[load].name, spans[span].minutes);
    out->kind = METRIC_LOAD;
    out->number =
        (int64_t)((unsigned __int128)census->loads[load][span] * 100 >> LOAD_FRACTION_BITS);
}

/* Most keys never refuse anything. */
static void read_refusals(const struct census *census, size_t index, struct writer *name,
                          struct metric *out)
{
    out->number = (int64_t)census->sum.refusals[index];
    if (out->number > 0) {
        write_format(name, "refusals/%s", config_keys[index].name);
        out->kind = METRIC_COUNTER;
    }
}

static void read_core(const struct census *census, size_t index, struct writer *name,
                      struct metric *out)
{
    size_t core = index / COUNT_OF(rows_of_a_core);
    struct row row = rows_of_a_core[index % COUNT_OF(rows_of_a_core)];
    row.offset += core * sizeof *census->cores;
    write_format(name, "cores/%zu/", core);
    read_row(census, &row, name, out);
}

/* Whether the index is among the next `count`. If not, it goes on to count from behind them. */
static bool is_among(size_t *index, size_t count)
{
    bool is_there = *index < count;
    *index -= is_there ? 0 : count;
    return is_there;
}

bool metrics_read(const struct census *census, size_t index, struct metric *out)
{
    *out = (struct metric){.kind = METRIC_ABSENT};
    struct writer name = writer_of((struct buffer){(uint8_t *)out->name, sizeof out->name - 1});
    if (is_among(&index, COUNT_OF(rows))) {
        read_row(census, &rows[index], &name, out);
    } else if (is_among(&index, CONFIG_KEY_COUNT)) {
        read_refusals(census, index, &name, out);
    } else if (is_among(&index, COUNT_OF(loads) * COUNT_OF(spans))) {
        read_load(census, index, &name, out);
    } else if (is_among(&index, census->core_count * COUNT_OF(rows_of_a_core))) {
        read_core(census, index, &name, out);
    } else {
        return false;
    }
    assert(writer_ok(&name));
    return true;
}

void metric_write_value(struct writer *out, const struct metric *metric)
{
    if (metric->kind == METRIC_TEXT) {
        write_string(out, metric->text);
    } else if (metric->kind == METRIC_LOAD) {
        write_format(out, "%" PRId64 ".%02" PRId64, metric->number / 100, metric->number % 100);
    } else {
        write_format(out, "%" PRId64, metric->number);
    }
}

/* RFC 8259, 7. The text is printable, so it has no control character. */
static void write_json_string(struct writer *out, const char *text)
{
    write_u8(out, '"');
    for (; *text != '\0'; text++) {
        write_repeated(out, '\\', *text == '"' || *text == '\\');
        write_u8(out, *text);
    }
    write_u8(out, '"');
}

void metrics_write_json(struct writer *out, const struct census *census)
{
    struct metric metric;
    for (size_t index = 0; metrics_read(census, index, &metric); index++) {
        if (metric.kind == METRIC_ABSENT) {
            continue;
        }
        write_format(out, "%s\n  \"%s\": ", index == 0 ? "{" : ",", metric.name);
        if (metric.kind == METRIC_TEXT) {
            write_json_string(out, metric.text);
        } else {
            metric_write_value(out, &metric);
        }
    }
    write_string(out, "\n}\n");
}

void metrics_average_loads(struct census *census, const struct census *earlier)
{
    uint64_t elapsed_ms = max_of(census->taken_ms - earlier->taken_ms, 1);
    uint64_t per_minute = ((uint64_t)MS_PER_MINUTE << LOAD_FRACTION_BITS) / elapsed_ms;
    for (size_t load = 0; load < CENSUS_LOADS; load++) {
        size_t offset = loads[load].offset;
        uint64_t growth = number_at(census, offset) - number_at(earlier, offset);
        unsigned __int128 rate = (unsigned __int128)growth * per_minute;
        for (size_t span = 0; span < CENSUS_LOAD_SPANS; span++) {
            unsigned __int128 decay = spans[span].decay;
            uint64_t *average = &census->loads[load][span];
            *average =
                (*average * decay + rate * ((UINT64_C(1) << DECAY_BITS) - decay)) >> DECAY_BITS;
        }
    }
}
