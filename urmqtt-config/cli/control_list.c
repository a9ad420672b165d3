#include "kernel/ops/registry.h"
#include "urmqtt-config/cli/control_line.h"
#include "urmqtt-config/lib/serial_text.h"

static const char *kind_of(struct registry_entry entry)
{
    static const char *const kinds[] = {[REGISTRY_REVOKED] = "revoked",
                                        [REGISTRY_ALLOWED] = "allowed",
                                        [REGISTRY_DENIED] = "disallowed",
                                        [REGISTRY_ACCOUNT] = "account-set"};
    return entry.kind == REGISTRY_ACCOUNT && entry.value.size == 0 ? "account-removed"
                                                                   : kinds[entry.kind];
}

static void print_entry(struct call *call, struct json *json, struct registry_entry entry)
{
    uint8_t room[2 * UINT8_MAX + 1];
    struct writer serial = writer_of(BUFFER_OF(room));
    if (entry.kind == REGISTRY_REVOKED) {
        serial_text_write(&serial, entry.key);
        entry.key = writer_bytes(&serial);
    }
    if (json != NULL) {
        json_begin_object(json);
        json_string(json_key(json, "kind"), kind_of(entry));
        json_text(json_key(json, "name"), entry.key);
        json_end_object(json);
    } else {
        write_format(call->out, "%s ", kind_of(entry));
        write_escaped(call->out, entry.key);
        write_u8(call->out, '\n');
    }
}

static bool is_readable(struct bytes entries)
{
    struct reader in = reader_of(entries);
    while (reader_more(&in)) {
        struct registry_entry entry = registry_read(&in);
        reader_require(&in, entry.kind != REGISTRY_REVOKED || revocation_is_valid(entry.key));
    }
    return reader_ok(&in);
}

static bool print_entries(struct call *call, struct bytes entries)
{
    struct json array = json_of(call->out);
    struct json *json = option_given(call, "json") ? &array : NULL;
    if (json != NULL) {
        json_begin_array(json);
    }
    for (struct reader in = reader_of(entries); reader_more(&in);) {
        print_entry(call, json, registry_read(&in));
        if (writer_room(call->out) < call->out->capacity / 2 && !call_flush(call)) {
            return false;
        }
    }
    if (json != NULL) {
        json_end_array(json);
    }
    return true;
}

static enum exit_status list(struct call *call)
{
    struct control_line line;
    enum exit_status status = control_line_open(call, &line);
    if (status != EXIT_DONE) {
        return status;
    }
    struct bytes entries;
    bool is_done =
        control_line_send(&line, CONTROL_LIST, BYTES(""), &entries) &&
        (is_readable(entries) ? print_entries(call, entries) : control_line_is_garbled(&line));
    control_line_close(&line);
    return exit_status_of(is_done);
}

COMMAND(control_list) = {
    .name = "control list",
    .group = GROUP_OPERATE,
    .summary = "print what control commands have laid over a broker's configuration",
    .description =
        "One line for each: revoked, allowed, disallowed, account-set or account-removed, "
        "and a serial number or a name.",
    .options = {CONTROL_OPTIONS, JSON_OPTION},
    .examples = {{"control list " CONTROL_EXAMPLE, "Who has been shut out?"}},
    .run = list,
};
