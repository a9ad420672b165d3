/* The file of --cursor holds the next question, without its filter. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "kernel/ops/questions.h"
#include "kernel/ops/records_text.h"
#include "urmqtt-config/cli/files.h"
#include "urmqtt-config/cli/remote.h"
#include "urmqtt-config/cli/telemetry_output.h"

enum {
    MAX_FILTER_SIZE = 1024 /* a longer one is applied only here */
};

struct fetch {
    struct call *call;
    struct telemetry_output output;
    const char *cursor_path; /* or NULL */
    struct records_question next;
    bool has_more;
    bool has_losses;
    uint8_t cursor[QUESTION_MAX_SIZE];
    uint8_t room[UINT16_MAX + QUESTION_MAX_SIZE]; /* for a question, or the texts of one line */
};

static bool load_cursor(struct fetch *fetch)
{
    struct bytes text;
    if (!file_read(fetch->call, fetch->cursor_path, QUESTION_MAX_SIZE, &text)) {
        return false;
    }
    struct writer room = writer_of(BUFFER_OF(fetch->cursor));
    struct writer why = REASON_ROOM;
    return (records_question_read(text, &fetch->next, &room, &why) && text.size > 0) ||
           diagnose_error(fetch->call->diagnostics, location_of_file(fetch->cursor_path),
                          "it holds no cursor of this command; name another file, "
                          "or remove it to start anew");
}

/* What the cursor has passed must be on the disk before the cursor is. */
static bool save_cursor(struct fetch *fetch)
{
    if (fetch->cursor_path == NULL) {
        return true;
    }
    if (fdatasync(STDOUT_FILENO) != 0 && errno != EINVAL && errno != EROFS) {
        return diagnose_error(fetch->call->diagnostics, NOWHERE,
                              "cannot write to standard output: %s", strerror(errno));
    }
    struct writer text = writer_of(BUFFER_OF(fetch->room));
    records_question_write(&text, &fetch->next);
    return file_write(fetch->call, fetch->cursor_path, writer_bytes(&text), FILE_PUBLIC,
                      FILE_REPLACE);
}

static void tell_losses(struct fetch *fetch, const struct records_end *end)
{
    struct diagnostics *diagnostics = fetch->call->diagnostics;
    if (end->other_journal != 0) {
        diagnose(diagnostics, true, NOWHERE,
                 "the cursor is of another journal, as after a reboot without a disk; what that "
                 "one held unread is lost, and this one is read from its start");
    }
    if (end->overtaken_segments > 0) {
        diagnose(diagnostics, true, NOWHERE,
                 "%" PRIu64 " segments of the journal were discarded before they were read to "
                 "their end; read more often, or give the journal more room or days",
                 end->overtaken_segments);
    }
    if (end->damaged_bytes > 0 || end->damaged_labels > 0) {
        diagnose(diagnostics, true, NOWHERE,
                 "the journal is damaged: %" PRIu64 " bytes and %" PRIu64
                 " labels were passed over; its other records are intact",
                 end->damaged_bytes, end->damaged_labels);
    }
    fetch->has_losses |= diagnostics->errors > 0;
}

/* With no `output` it only checks. */
static bool read_page(struct fetch *fetch, struct bytes page, struct telemetry_output *output,
                      struct records_end *end)
{
    struct reader in = reader_of(page);
    struct writer why = REASON_ROOM;
    for (;;) {
        struct writer room = writer_of(BUFFER_OF(fetch->room));
        struct journal_record record;
        enum records_item item = records_read(&in, &record, end, &room, &why);
        if (item != RECORDS_RECORD) {
            return item == RECORDS_END || diagnose_reason(fetch->call->diagnostics, NOWHERE, &why);
        }
        if (output != NULL && !telemetry_output_add(output, &record)) {
            return false;
        }
    }
}

static bool take_page(struct fetch *fetch, struct bytes page)
{
    struct records_end end;
    if (!read_page(fetch, page, NULL, &end)) {
        return false;
    }
    if (end.more != 0 && bytes_equal(end.cursor, fetch->next.cursor)) {
        return diagnose_error(fetch->call->diagnostics, NOWHERE,
                              "the broker's answers make no headway");
    }
    if (fetch->next.cursor.size == 0) {
        telemetry_output_begin(&fetch->output);
    }
    if (!read_page(fetch, page, &fetch->output, &end)) {
        return false;
    }
    tell_losses(fetch, &end);
    bytes_copy(fetch->cursor, end.cursor);
    fetch->next.cursor = bytes_at(fetch->cursor, end.cursor.size);
    fetch->has_more = end.more != 0;
    if (!fetch->has_more) {
        fetch->next.since = INT64_MIN; /* all that follows is new, even if the clock steps back */
    }
    return call_flush(fetch->call) && save_cursor(fetch);
}

/* A request to stop waits until the output and the cursor agree. */
static bool take_page_whole(struct fetch *fetch, struct bytes page)
{
    sigset_t requests;
    sigset_t before;
    sigemptyset(&requests);
    if (fetch->cursor_path != NULL) {
        sigaddset(&requests, SIGINT);
        sigaddset(&requests, SIGTERM);
        sigaddset(&requests, SIGHUP);
    }
    sigprocmask(SIG_BLOCK, &requests, &before);
    bool is_taken = take_page(fetch, page);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return is_taken;
}

static bool fetch_all(struct fetch *fetch, struct remote *remote)
{
    struct words filters = fetch->output.filters;
    struct bytes filter = bytes_of_string(filters.count == 1 ? filters.items[0] : "");
    if (!save_cursor(fetch)) {
        return false; /* better now than once records are out */
    }
    do {
        struct records_question question = fetch->next;
        question.topic = filter.size <= MAX_FILTER_SIZE ? filter : BYTES("");
        struct writer text = writer_of(BUFFER_OF(fetch->room));
        records_question_write(&text, &question);
        struct bytes page;
        if (!remote_ask(remote, TOPIC_QUESTIONS "telemetry", writer_bytes(&text), &page) ||
            !take_page_whole(fetch, page)) {
            return false;
        }
    } while (fetch->has_more);
    return !fetch->has_losses;
}

static enum exit_status telemetry(struct call *call)
{
    struct fetch *fetch = call_allocate(call, sizeof *fetch);
    fetch->call = call;
    fetch->cursor_path = option_value(call, "cursor");
    if (!telemetry_output_init(&fetch->output, call)) {
        return EXIT_USAGE;
    }
    if (fetch->cursor_path != NULL && option_given(call, "until")) {
        return usage_error(call, "the cursor would pass what --until leaves out; give only one");
    }
    fetch->next.since = fetch->output.query.since_ms;
    fetch->next.until = fetch->output.query.until_ms;
    if (fetch->cursor_path != NULL && path_exists(fetch->cursor_path) && !load_cursor(fetch)) {
        return EXIT_FAILED;
    }
    struct remote *remote;
    enum exit_status status = remote_open(call, &remote);
    if (status == EXIT_DONE) {
        status = exit_status_of(fetch_all(fetch, remote));
        remote_close(remote);
    }
    return status;
}

COMMAND(telemetry) = {
    .name = "telemetry",
    .group = GROUP_OPERATE,
    .summary = "print a running broker's telemetry journal",
    .description =
        "Prints each record's time, topic, payload and encoding, oldest first, as `urmqtt-disk "
        "export-telemetry` does. It needs an identity in acl.operator_ids. If records were lost "
        "it says so, prints all the others, and then fails.\n"
        "With --cursor, each run goes on where the last one ended. Only the first heeds --since, "
        "and prints the header of CSV.\n" TELEMETRY_DESCRIPTION,
    .options = {TELEMETRY_OPTIONS,
                {"format", "jsonl|csv", "one JSON object a line, which is the default, or CSV"},
                {"cursor", "FILE", "keeps the place from one run to the next"},
                REMOTE_OPTIONS},
    .examples = {{"telemetry --since 15m" REMOTE_EXAMPLE, "The last quarter of an hour."},
                 {"telemetry --cursor plant.cursor" REMOTE_EXAMPLE " >> plant.jsonl",
                  "Append what is new."}},
    .run = telemetry,
};
