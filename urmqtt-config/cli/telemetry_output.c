#include "urmqtt-config/cli/telemetry_output.h"

#include "cfgformat/topic.h"
#include "kernel/access/filter.h"
#include "urmqtt-config/lib/telemetry_text.h"

enum {
    BATCH_SIZE = 64 << 10
};

static bool read_time(struct call *call, const char *name, int64_t *unix_ms)
{
    const char *text = option_value(call, name);
    return text == NULL || time_parse(bytes_of_string(text), call->now, unix_ms) ||
           diagnose_error(call->diagnostics, NOWHERE, "--%s cannot be \"%s\"; give " TIME_FORMS,
                          name, text);
}

bool telemetry_output_init(struct telemetry_output *output, struct call *call)
{
    const char *format = option_value(call, "format");
    *output = (struct telemetry_output){.call = call,
                                        .query = JOURNAL_EVERYTHING,
                                        .filters = option_values(call, "topic"),
                                        .is_csv = format != NULL && strcmp(format, "csv") == 0};
    for (size_t i = 0; i < output->filters.count; i++) {
        if (!topic_filter_is_valid(bytes_of_string(output->filters.items[i]))) {
            return diagnose_error(call->diagnostics, NOWHERE,
                                  "--topic cannot be \"%s\"; + must fill a level, and # the last",
                                  output->filters.items[i]);
        }
    }
    struct journal_query *query = &output->query;
    return read_time(call, "since", &query->since_ms) &&
           read_time(call, "until", &query->until_ms) &&
           (query->since_ms < query->until_ms ||
            diagnose_error(call->diagnostics, NOWHERE, "--since must be earlier than --until"));
}

void telemetry_output_begin(struct telemetry_output *output)
{
    write_string(output->call->out, output->is_csv ? TELEMETRY_CSV_HEADER : "");
}

static bool is_wanted(struct words filters, struct bytes topic)
{
    for (size_t i = 0; i < filters.count; i++) {
        if (filter_covers(bytes_of_string(filters.items[i]), topic, NULL)) {
            return true;
        }
    }
    return filters.count == 0;
}

bool telemetry_output_add(struct telemetry_output *output, const struct journal_record *record)
{
    struct writer *out = output->call->out;
    if (is_wanted(output->filters, record->topic)) {
        output->is_csv ? telemetry_write_csv(out, record) : telemetry_write_json(out, record);
    }
    output->has_failed = out->size >= BATCH_SIZE && !call_flush(output->call);
    return !output->has_failed;
}
