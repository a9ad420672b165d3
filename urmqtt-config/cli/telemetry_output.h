/* How `urmqtt-config telemetry` and `urmqtt-disk export-telemetry` choose and print records. */
#pragma once

#include "kernel/store/journal_reader.h"
#include "urmqtt-config/cli/command.h"
#include "urmqtt-config/lib/time_text.h"

/* Beside these, the command has a --format. */
#define TELEMETRY_OPTIONS                                                                         \
    {"since", "TIME", "only from this time on"}, {"until", "TIME", "only before this time"},      \
    {                                                                                             \
        "topic", "FILTER", "only topics that match one of these MQTT filters", .repeatable = true \
    }

#define TELEMETRY_DESCRIPTION                                                                     \
    "In CSV, an apostrophe is put before whatever a spreadsheet might run as a formula. To undo " \
    "that, remove one at the start of a field and after each semicolon, tab or line break.\n"     \
    "A TIME is " TIME_FORMS "."

struct telemetry_output {
    struct call *call;
    struct journal_query query;
    struct words filters;
    bool is_csv;
    bool has_failed;
};

/* On false, return EXIT_USAGE. */
bool telemetry_output_init(struct telemetry_output *output, struct call *call);

/* Prints the header, if the format has one. */
void telemetry_output_begin(struct telemetry_output *output);

/* Prints it if its topic is wanted. False if stdout takes no more. */
bool telemetry_output_add(struct telemetry_output *output, const struct journal_record *record);
