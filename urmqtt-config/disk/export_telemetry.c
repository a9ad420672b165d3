#include "urmqtt-config/cli/telemetry_output.h"
#include "urmqtt-config/disk/opened_disk.h"

static bool print_record(void *context, const struct journal_record *record)
{
    return telemetry_output_add(context, record);
}

static bool print_records(struct opened_disk *disk)
{
    struct telemetry_output output;
    struct journal *journal =
        telemetry_output_init(&output, disk->call) ? disk_open_journal(disk) : NULL;
    if (journal == NULL) {
        return false;
    }
    telemetry_output_begin(&output);
    bool is_whole = disk_read_journal(disk, journal, output.query, print_record, &output);
    journal_close(journal);
    return is_whole && !output.has_failed;
}

static enum exit_status export_telemetry(struct call *call)
{
    struct telemetry_output output;
    return telemetry_output_init(&output, call) ? disk_run(call, print_records) : EXIT_USAGE;
}

COMMAND(export_telemetry) = {
    .name = "export-telemetry",
    .group = GROUP_EXPORT,
    .summary = "print the telemetry journal as JSON lines or CSV",
    .description =
        "Prints each record's time, topic, payload and encoding, oldest first. The encoding is "
        "\"text\", or \"base64\" for any other payload. Of a damaged journal it prints all that is "
        "intact, and then fails.\n" TELEMETRY_DESCRIPTION,
    .operands = {DISK_OPERAND},
    .options = {{"format", "jsonl|csv", "one JSON object a line, or CSV with a header",
                 .required = true},
                TELEMETRY_OPTIONS},
    .examples = {{"export-telemetry broker.img --format jsonl --since 12h", "The last half day."},
                 {"export-telemetry broker.img --format csv --topic 'devices/pump-7/#' > pump.csv",
                  "One device, for a spreadsheet."}},
    .run = export_telemetry,
};
