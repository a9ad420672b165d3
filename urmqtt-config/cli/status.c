#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "cfgformat/calendar.h"
#include "kernel/access/access.h"
#include "urmqtt-config/cli/remote.h"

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
        write_printable(out, text_of(metrics, name));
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
            write_printable(out, bytes_after(name, BYTES(REFUSALS).size));
            write_u8(out, '\n');
        }
    }
}

/* Written anew, and in ASCII, so that nothing in it can reach the terminal as it came. */
static bool write_json(struct call *call, const json_t *metrics)
{
    char *text = json_dumps(metrics, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    if (text == NULL) {
        return diagnose_error(call->diagnostics, NOWHERE, "there is no memory for the answer");
    }
    write_format(call->out, "%s\n", text);
    free(text);
    return true;
}

static bool print(struct call *call, struct bytes answer)
{
    json_t *metrics = json_loadb((const char *)answer.data, answer.size, 0, NULL);
    bool is_done = text_of(metrics, "health/summary").size > 0;
    if (!is_done) {
        diagnose_error(call->diagnostics, NOWHERE, "the broker gave no status, but: %.*s",
                       BYTES_ARG(bytes_head(answer, 200)));
    } else if (option_given(call, "json")) {
        is_done = write_json(call, metrics);
    } else {
        write_summary(call->out, metrics);
    }
    json_decref(metrics);
    return is_done;
}

static enum exit_status status(struct call *call)
{
    struct remote *remote;
    enum exit_status opened = remote_open(call, &remote);
    if (opened != EXIT_DONE) {
        return opened;
    }
    struct bytes answer;
    bool is_done =
        remote_ask(remote, TOPIC_QUESTIONS "status", BYTES(""), &answer) && print(call, answer);
    remote_close(remote);
    return exit_status_of(is_done);
}

COMMAND(status) = {
    .name = "status",
    .group = GROUP_OPERATE,
    .summary = "show a running broker's health at a glance",
    .description = "Asks a running broker for its present figures. It needs an identity in "
                   "acl.operator_ids.\n"
                   "With --json it prints every metric, named as under $SYS/broker/. The exit "
                   "status says whether the broker answered, not whether it is well.",
    .options = {JSON_OPTION, REMOTE_OPTIONS},
    .examples = {{"status --host mqtt.example.org --cafile ca.pem --cert operator.pem "
                  "--key operator.key",
                  "See whether anything needs attention."}},
    .run = status,
};
