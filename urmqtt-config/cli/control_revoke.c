/* The control commands for certificates. */
#include "urmqtt-config/cli/control_line.h"
#include "urmqtt-config/cli/files.h"
#include "urmqtt-config/lib/chain_order.h"
#include "urmqtt-config/lib/credential_file.h"
#include "urmqtt-config/lib/phrase.h"
#include "urmqtt-config/lib/serial_text.h"
#include "urmqtt-config/lib/x509.h"

#define CERTIFICATES_OPERAND                                                             \
    {"CERT", "a file with a client's certificate or a CA's, or a CRL", .optional = true, \
     .repeatable = true}
#define SERIAL_OPTION                                                                   \
    {"serial", "HEX", "a serial number of any issuer, or as `control list` prints one", \
     .repeatable = true}

struct revocations {
    struct call *call;
    struct bytes *items;
    size_t count;
};

static bool add(struct revocations *all, const struct writer *item, struct location where)
{
    size_t most = CONFIG_KEY(tls_revocation_list)->maximum;
    if (!writer_ok(item)) {
        return diagnose_error(all->call->diagnostics, where, "a serial number has over %d bytes",
                              REVOCATION_MAX_SERIAL_SIZE);
    }
    if (all->count == most) {
        return diagnose_error(all->call->diagnostics, where,
                              "the broker keeps no more than %zu revocations", most);
    }
    uint8_t *copy = call_allocate(all->call, item->size);
    bytes_copy(copy, writer_bytes(item));
    all->items[all->count++] = bytes_at(copy, item->size);
    return true;
}

static bool add_issued(struct revocations *all, struct bytes issuer, struct bytes serial,
                       const char *path)
{
    uint8_t room[REVOCATION_MAX_ITEM_SIZE];
    struct writer item = writer_of(BUFFER_OF(room));
    revocation_write(&item, issuer, serial);
    return add(all, &item, location_of_file(path));
}

static bool add_crls(struct revocations *all, const struct inventory *inventory, const char *path)
{
    PIECES_FOR_EACH (piece, inventory, PIECE_CRL) {
        struct crl crl;
        crl_parse(piece->der, &crl);
        struct crl_cursor cursor = crl_cursor_of(&crl);
        for (struct crl_entry entry; crl_next(&cursor, &entry);) {
            if (!entry.is_reinstated && !add_issued(all, entry.issuer, entry.serial, path)) {
                return false;
            }
        }
    }
    return true;
}

/* The CAs that come with a client's certificate, or with a CRL, are not what is meant. */
static bool add_file(struct revocations *all, struct credentials *credentials, const char *path)
{
    struct credential_entry entry = {.text = bytes_of_string(path)};
    credentials->loaded = NULL;
    const struct credential_file *file =
        credential_file_open(credentials, &entry, PIECE_CERTIFICATE);
    if (file != NULL && inventory_count(&file->inventory, PIECE_CRL) > 0) {
        return add_crls(all, &file->inventory, path);
    }
    if (file == NULL || !credential_file_require(credentials, file, PIECE_CERTIFICATE)) {
        return false;
    }
    size_t before = all->count;
    for (int means_ca = false; means_ca <= true && all->count == before; means_ca++) {
        PIECES_FOR_EACH (piece, &file->inventory, PIECE_CERTIFICATE) {
            struct certificate one;
            certificate_parse(piece->der, &one);
            if (means_ca && chain_order_is_root(&one)) {
                return diagnose_error(all->call->diagnostics, location_of_file(path),
                                      "%s is a root; push a configuration that does not trust it",
                                      phrase_of_name(one.subject).text);
            }
            if (one.is_ca == means_ca && !add_issued(all, one.issuer, one.serial, path)) {
                return false;
            }
            if (means_ca) {
                break; /* and not those above it */
            }
        }
    }
    return true;
}

static bool add_serial(struct revocations *all, const char *text)
{
    uint8_t room[SERIAL_TEXT_MAX_ITEM_SIZE];
    struct writer item = writer_of(BUFFER_OF(room));
    return serial_text_read(bytes_of_string(text), &item)
               ? add(all, &item, NOWHERE)
               : diagnose_error(all->call->diagnostics, NOWHERE,
                                "\"%s\" is no serial number; give it in hexadecimal", text);
}

static bool gather(struct call *call, struct config_list *set)
{
    size_t most = CONFIG_KEY(tls_revocation_list)->maximum;
    struct revocations all = {call, call_allocate(call, most * sizeof *all.items)};
    struct file_source files = file_source_in(call, NULL);
    struct credentials credentials = {call->arena, call->diagnostics, &files, .now = call->now};
    struct words serials = option_values(call, "serial");
    bool gathered = true;
    for (size_t i = 0; i < serials.count; i++) {
        gathered = add_serial(&all, serials.items[i]) && gathered;
    }
    for (size_t i = 0; i < call->operands.count; i++) {
        gathered = add_file(&all, &credentials, call->operands.items[i]) && gathered;
    }
    *set = config_make_set(all.items, all.count);
    return gathered && (set->count > 0 || diagnose_error(call->diagnostics, NOWHERE,
                                                         "that CRL lists no certificate"));
}

static bool is_own(struct control_line *line, struct config_list set)
{
    struct config_list chain = remote_own_chain(line->remote);
    for (size_t i = 0; i < chain.count; i++) {
        struct certificate own;
        if (certificate_parse(chain.items[i], &own) &&
            revocation_list_has(set, own.issuer, own.serial)) {
            return true;
        }
    }
    return false;
}

/* In as many commands as the broker's packet size makes necessary. */
static bool send_all(struct control_line *line, enum control_command command,
                     struct config_list set, struct control_result *sum)
{
    size_t size =
        min_of(control_line_max_payload(line), set.count * (1 + REVOCATION_MAX_ITEM_SIZE));
    size = max_of(size, 1 + REVOCATION_MAX_ITEM_SIZE);
    struct buffer room = {call_allocate(line->call, size), size};
    for (size_t next = 0; next < set.count;) {
        struct writer payload = writer_of(room);
        while (next < set.count && writer_room(&payload) > set.items[next].size) {
            write_prefixed(&payload, 1, set.items[next++]);
        }
        if (!control_line_order(line, command, writer_bytes(&payload), sum)) {
            return false;
        }
    }
    return true;
}

static enum exit_status run(struct call *call, enum control_command command, const char *deed)
{
    if (call->operands.count == 0 && !option_given(call, "serial")) {
        return usage_error(call, "name a certificate, a CRL or a --serial");
    }
    struct config_list set;
    struct control_line line;
    enum exit_status status = gather(call, &set) ? control_line_open(call, &line) : EXIT_FAILED;
    if (status != EXIT_DONE) {
        return status;
    }
    struct control_result sum = {0};
    bool is_done =
        command == CONTROL_REVOKE && !option_given(call, "force") && is_own(&line, set)
            ? diagnose_error(call->diagnostics, NOWHERE,
                             "that would shut out your own --cert; connect with another, "
                             "or give --force")
            : send_all(&line, command, set, &sum);
    control_line_close(&line);
    if (is_done) {
        control_line_report(
            call, &sum,
            call_format(call, "%s %zu certificate%s", deed, set.count, set.count == 1 ? "" : "s"));
    }
    return exit_status_of(is_done);
}

static enum exit_status revoke_certificates(struct call *call)
{
    return run(call, CONTROL_REVOKE, "revoked");
}

static enum exit_status unrevoke_certificates(struct call *call)
{
    return run(call, CONTROL_UNREVOKE, "unrevoked");
}

COMMAND(control_revoke) = {
    .name = "control revoke",
    .group = GROUP_OPERATE,
    .summary = "shut certificates out of a running broker",
    .description =
        "The revocation is on the broker's disk, and the connections that were made with "
        "those certificates are closed, before this returns. It stays in force whatever "
        "configuration is pushed later. Revoking a CA shuts out all that it issued.",
    .operands = {CERTIFICATES_OPERAND},
    .options = {SERIAL_OPTION,
                CONTROL_OPTIONS,
                {"force", NULL, "even if it shuts you out"},
                JSON_OPTION},
    .examples = {{"control revoke pki/device-1.pem " CONTROL_EXAMPLE, "Shut a stolen device out."}},
    .run = revoke_certificates,
};

COMMAND(control_unrevoke) = {
    .name = "control unrevoke",
    .group = GROUP_OPERATE,
    .summary = "undo a `control revoke`",
    .description = "The broker refuses this unless control.allow_unrevoke is true, and for what is "
                   "in its tls.revocation_list.",
    .operands = {CERTIFICATES_OPERAND},
    .options = {SERIAL_OPTION, CONTROL_OPTIONS, JSON_OPTION},
    .examples = {{"control unrevoke pki/device-1.pem " CONTROL_EXAMPLE, "It was found again."}},
    .run = unrevoke_certificates,
};
