#include "urmqtt-config/cli/status_text.h"

#include <inttypes.h>
#include <jansson.h>

#include "cfgformat/calendar.h"

#define REFUSALS "refusals/"

static int64_t number_of(const json_t *metrics, const char *name)
{
    return json_integer_value(json_object_get(metrics, name));
}

static struct bytes text_of(const json_t *metrics, const char *name)
{
    const json_t *value = json_object_get(metrics, name);
    return bytes_at(json_string_value(value), json_string_length(value));
}

static void write_uptime(struct writer *out, uint64_t seconds)
{
    write_format(out, "%" PRIu64 " d %02u:%02u:%02u", seconds / SECONDS_PER_DAY,
                 (unsigned)(seconds / 3600 % 24), (unsigned)(seconds / 60 % 60),
                 (unsigned)(seconds % 60));
}

static void write_mebibytes(struct writer *out, uint64_t size)
{
    write_format(out, "%" PRIu64 ".%u MiB", size >> 20, (unsigned)(size % (1 << 20) * 10 >> 20));
}

/* The forms: text, mebibytes, duration, and else a number. */
static void write_metric(struct writer *out, const json_t *metrics, char form, const char *name)
{
    if (form == 't') {
        write_escaped(out, text_of(metrics, name));
    } else if (form == 'm') {
        write_mebibytes(out, number_of(metrics, name));
    } else if (form == 'd') {
        write_uptime(out, number_of(metrics, name));
    } else {
        write_format(out, "%" PRId64, number_of(metrics, name));
    }
}

/* Each %x in the form takes the next name, as write_metric() says. */
struct line {
    const char *label;
    const char *form;
    const char *names[4];
    const char *condition; /* a metric that must not be 0, or NULL */
};

#pragma clang diagnostic ignored "-Wmissing-field-initializers"

static const struct line lines[] = {
    {"health", "%t", {"health/summary"}},
    {"broker", "%t, %t, up %d", {"name", "version", "uptime"}},
    {"fingerprint", "%t", {"config/fingerprint"}},
    {"certificate", "%n days left", {"certificate/days_left"}},
    {"clients",
     "%n connected, %n away, %n subscriptions",
     {"clients/connected", "clients/disconnected", "subscriptions/count"}},
    {"messages",
     "%n received, %n sent, %n dropped, %n retained",
     {"publish/messages/received", "publish/messages/sent", "publish/messages/dropped",
      "retained messages/count"}},
    {"handshakes",
     "%n full, %n resumed, %n waiting",
     {"handshakes/full", "handshakes/resumed", "handshakes/waiting"}},
    {"cores", "%n, with %n overruns", {"cores/count", "watchdog/overruns"}},
    {"memory", "%m free of %m", {"memory/free", "memory/total"}},
    {"storage", "%t", {"storage/state"}},
    {"database",
     "%m of %m",
     {"storage/database/used", "storage/database/capacity"},
     "storage/database/capacity"},
    {"journal",
     "%m of %m",
     {"storage/journal/used", "storage/journal/capacity"},
     "storage/journal/capacity"},
    {"time", "synchronised, %n ms from the machine's", {"time/offset_ms"}, "time/synchronised"},
    {"log level", "%t", {"log/level"}},
};

static void write_line(struct writer *out, const json_t *metrics, const struct line *line)
{
    const char *const *name = line->names;
    write_format(out, "%-13s", line->label);
    for (const char *form = line->form; *form != '\0'; form++) {
        if (*form == '%') {
            write_metric(out, metrics, *++form, *name++);
        } else {
            write_u8(out, *form);
        }
    }
    write_u8(out, '\n');
}

static void write_summary(struct writer *out, json_t *metrics)
{
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        if (lines[i].condition == NULL || number_of(metrics, lines[i].condition) != 0) {
            write_line(out, metrics, &lines[i]);
        }
    }
    for (void *each = json_object_iter(metrics); each != NULL;
         each = json_object_iter_next(metrics, each)) {
        struct bytes name = bytes_of_string(json_object_iter_key(each));
        int64_t count = json_integer_value(json_object_iter_value(each));
        if (bytes_start_with(name, BYTES(REFUSALS)) && count > 0) {
            write_format(out, "%-13s%" PRId64 " by ", "refused", count);
            write_escaped(out, bytes_after(name, BYTES(REFUSALS).size));
            write_u8(out, '\n');
        }
    }
}

static int take_piece(const char *piece, size_t size, void *out)
{
    write_bytes(out, bytes_at(piece, size));
    return 0;
}

/* JSON is written anew, and in ASCII, so that nothing can reach the terminal as it came. */
bool status_write(struct writer *out, struct bytes answer, bool as_json)
{
    json_t *metrics = json_loadb((const char *)answer.data, answer.size, 0, NULL);
    bool is_status = text_of(metrics, "health/summary").size > 0;
    if (is_status && as_json) {
        is_status =
            json_dump_callback(metrics, take_piece, out,
                               JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15)) == 0;
        write_u8(out, '\n');
    } else if (is_status) {
        write_summary(out, metrics);
    }
    json_decref(metrics);
    return is_status;
}
