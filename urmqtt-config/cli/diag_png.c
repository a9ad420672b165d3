#include "kernel/diagnosis/dashboard.h"
#include "urmqtt-config/cli/files.h"
#include "urmqtt-config/cli/png.h"

enum {
    MAX_LOG_SIZE = 64 << 20
};

static enum exit_status diag_png(struct call *call)
{
    const char *source = call->operands.items[0];
    const char *path = option_value(call, "out");
    struct bytes input;
    if (!file_read(call, source, MAX_LOG_SIZE, &input)) {
        return EXIT_FAILED;
    }
    if (paths_are_same_file(source, path)) {
        return exit_status_of(diagnose_error(call->diagnostics, location_of_file(path),
                                             "this is the report; give --out another name"));
    }
    struct report *report = call_allocate(call, sizeof *report);
    struct location where = location_of_file(source);
    struct writer why = REASON_ROOM;
    if (!report_read(input, report, &where.line, &why)) {
        return exit_status_of(diagnose_reason(call->diagnostics, where, &why));
    }
    struct picture picture;
    dashboard_draw(&picture, report);
    struct writer png = writer_of((struct buffer){call_allocate(call, PNG_MAX_SIZE), PNG_MAX_SIZE});
    png_write(&png, &picture);
    return exit_status_of(file_write(call, path, writer_bytes(&png), FILE_PUBLIC, FILE_REPLACE));
}

COMMAND(diag_png) = {
    .name = "diag-png",
    .group = GROUP_OPERATE,
    .summary = "draw the report of a diagnostic boot",
    .description = "Draws the dashboard as the machine's screen showed it, with the kernel's own "
                   "code. If a log has several reports, the last is drawn.",
    .operands = {{"REPORT", "the JSON, or a serial log that has it; up to 64 MiB"}},
    .options = {{"out", "FILE", "the PNG to write", .required = true}},
    .examples = {{"diag-png serial.log --out machine.png", "Draw what a boot has measured."}},
    .run = diag_png,
};
