#include <inttypes.h>

#include "cfgformat/calendar.h"
#include "kernel/ops/heritage.h"
#include "urmqtt-config/disk/boot_image.h"
#include "urmqtt-config/lib/time_text.h"

/* Each part is told if it can be, whatever is wrong with the others. */
struct findings {
    uint64_t growth_due;
    struct boot_image image;
    bool has_pushed;
    struct digest pushed;
    bool has_database;
    struct database_info database;
    bool has_journal;
    struct journal_summary journal;
    bool has_records;
    int64_t earliest_ms;
};

static bool note_earliest(void *context, const struct journal_record *record)
{
    struct findings *findings = context;
    findings->has_records = true;
    findings->earliest_ms = record->unix_ms;
    return false;
}

/* As the next boot would. What one build's policy refuses is no damage to the disk. */
static void find_pushed(struct opened_disk *disk, struct findings *findings)
{
    struct heritage heritage = {.packed = &findings->image.configuration.blob,
                                .policy.is_development_build = true};
    if (!heritage_read(&heritage, &disk->file.disk, &disk->heap, BYTES(""), &disk->why)) {
        disk_fail(disk);
    }
    findings->has_pushed = heritage.pushed != NULL;
    findings->pushed = heritage_blob(&heritage)->fingerprint;
    heritage_free(&heritage, &disk->heap);
}

static void find_out(struct opened_disk *disk, struct findings *findings)
{
    findings->growth_due = volume_growth_due(disk->volume);
    if (boot_image_read(disk, &findings->image) && findings->image.place != NULL) {
        find_pushed(disk, findings);
    }
    findings->has_database =
        database_info(&disk->database, &findings->database, &disk->why) || disk_fail(disk);
    struct journal *journal = disk_open_journal(disk);
    findings->has_journal = journal != NULL;
    if (journal != NULL) {
        findings->journal = journal_summarise(journal);
        disk_read_journal(disk, journal, JOURNAL_EVERYTHING, note_earliest, findings);
    }
    journal_close(journal);
}

static void write_database(struct writer *out, const struct findings *findings)
{
    const struct database_info *database = &findings->database;
    if (findings->has_database) {
        write_format(out,
                     "database uses %" PRIu64 " of %" PRIu64 " KiB, and %" PRIu64 " KiB of log\n"
                     "database holds %" PRIu64 " sessions, %" PRIu64 " subscriptions, %" PRIu64
                     " queued and %" PRIu64 " retained messages\n",
                     database->used >> 10, database->capacity >> 10, database->log_size >> 10,
                     database->sessions, database->subscriptions, database->queued,
                     database->retained);
    }
    for (unsigned which = 0; which < COUNT_OF(database->backups); which++) {
        if (database->backups[which].exists) {
            write_format(out, "backup-%c has %" PRIu64 " KiB, from ", 'a' + which,
                         database->backups[which].size >> 10);
            write_time(out, database->backups[which].unix_s);
            write_u8(out, '\n');
        }
    }
}

static void write_text(struct opened_disk *disk, const struct findings *findings)
{
    struct writer *out = disk->call->out;
    write_format(out, "disk %" PRIu64 " MiB", disk->file.disk.geometry.size >> 20);
    if (findings->growth_due > 0) {
        write_format(out, ", with %" PRIu64 " MiB to grow into", findings->growth_due >> 20);
    }
    write_u8(out, '\n');
    volume_describe(out, disk->volume);
    if (findings->image.place != NULL) {
        write_format(out, "image %s, release ", findings->image.place);
        write_escaped(out, findings->image.configuration.image.manifest.release);
        write_string(out, "\nfingerprint ");
        write_hex(out, BYTES_OF(findings->image.configuration.blob.fingerprint.bytes));
        write_u8(out, '\n');
    }
    if (findings->has_pushed) {
        write_string(out, "pushed over it, and in force: ");
        write_hex(out, BYTES_OF(findings->pushed.bytes));
        write_u8(out, '\n');
    }
    write_database(out, findings);
    if (findings->has_journal) {
        const struct journal_summary *journal = &findings->journal;
        write_format(out, "journal uses %u of %u segments of %u KiB, in %u rings\n",
                     journal->segment_count, journal->slot_count, journal->segment_size >> 10,
                     journal->ring_count);
    }
    if (findings->has_records) {
        write_string(out, "journal starts at ");
        write_time_ms(out, findings->earliest_ms);
        write_u8(out, '\n');
    }
}

static void write_image_json(struct json *json, const struct findings *findings)
{
    const struct boot_image *image = &findings->image;
    json_begin_object(json);
    json_string(json_key(json, "place"), image->place);
    json_text(json_key(json, "release"), image->configuration.image.manifest.release);
    json_hex(json_key(json, "fingerprint"), BYTES_OF(image->configuration.blob.fingerprint.bytes));
    json_key(json, "pushed");
    findings->has_pushed ? json_hex(json, BYTES_OF(findings->pushed.bytes)) : json_null(json);
    json_end_object(json);
}

static void write_database_json(struct json *json, const struct database_info *database)
{
    json_begin_object(json);
    json_number(json_key(json, "schema"), database->schema_version);
    json_number(json_key(json, "capacity"), database->capacity);
    json_number(json_key(json, "used"), database->used);
    json_number(json_key(json, "log"), database->log_size);
    json_number(json_key(json, "sessions"), database->sessions);
    json_number(json_key(json, "subscriptions"), database->subscriptions);
    json_number(json_key(json, "queued"), database->queued);
    json_number(json_key(json, "retained"), database->retained);
    json_end_object(json);
}

static void write_backups_json(struct json *json, const struct database_info *database)
{
    json_begin_array(json);
    for (unsigned which = 0; which < COUNT_OF(database->backups); which++) {
        const struct database_backup_info *backup = &database->backups[which];
        if (backup->exists) {
            json_begin_object(json);
            json_string(json_key(json, "region"), which == 0 ? "backup-a" : "backup-b");
            json_number(json_key(json, "generation"), backup->generation);
            json_time(json_key(json, "time"), backup->unix_s);
            json_number(json_key(json, "size"), backup->size);
            json_end_object(json);
        }
    }
    json_end_array(json);
}

static void write_journal_json(struct json *json, const struct findings *findings)
{
    uint8_t room[32];
    struct writer start = writer_of(BUFFER_OF(room));
    write_time_ms(&start, findings->earliest_ms);
    json_begin_object(json);
    json_number(json_key(json, "segment_size"), findings->journal.segment_size);
    json_number(json_key(json, "slots"), findings->journal.slot_count);
    json_number(json_key(json, "segments"), findings->journal.segment_count);
    json_number(json_key(json, "rings"), findings->journal.ring_count);
    json_key(json, "start");
    findings->has_records ? json_text(json, writer_bytes(&start)) : json_null(json);
    json_end_object(json);
}

static void write_json(struct json *json, struct opened_disk *disk, const struct findings *findings)
{
    static const char *const regions[REGION_COUNT] = {"records",  "database", "wal",
                                                      "backup-a", "backup-b", "journal"};
    json_begin_object(json);
    json_number(json_key(json, "size"), disk->file.disk.geometry.size);
    json_number(json_key(json, "growth_due"), findings->growth_due);
    json_number(json_key(json, "format"), VOLUME_FORMAT);
    json_hex(json_key(json, "volume"), volume_id(disk->volume));
    json_begin_object(json_key(json, "regions"));
    for (enum volume_region region = 0; region < REGION_COUNT; region++) {
        json_number(json_key(json, regions[region]),
                    volume_region(disk->volume, region)->geometry.size);
    }
    json_end_object(json);
    json_key(json, "image");
    findings->image.place != NULL ? write_image_json(json, findings) : json_null(json);
    json_key(json, "database");
    findings->has_database ? write_database_json(json, &findings->database) : json_null(json);
    write_backups_json(json_key(json, "backups"), &findings->database);
    json_key(json, "journal");
    findings->has_journal ? write_journal_json(json, findings) : json_null(json);
    json_end_object(json);
}

static bool describe(struct opened_disk *disk)
{
    struct findings findings = {0};
    struct json json = json_of(disk->call->out);
    find_out(disk, &findings);
    option_given(disk->call, "json") ? write_json(&json, disk, &findings)
                                     : write_text(disk, &findings);
    return disk->call->diagnostics->errors == 0;
}

static enum exit_status info(struct call *call)
{
    return disk_run(call, describe);
}

COMMAND(info) = {
    .name = "info",
    .group = GROUP_INSPECT,
    .summary = "print what a disk holds, and how full it is",
    .description = "Prints the regions, the image that the disk boots, and what is in the "
                   "database, its backups and the journal. A damaged part is left out, with an "
                   "error.",
    .operands = {DISK_OPERAND},
    .options = {JSON_OPTION},
    .examples = {{"info broker.img", "What is on it?"},
                 {"info /dev/vg0/broker --json", "The same for a script."}},
    .run = info,
};
