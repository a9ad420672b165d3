#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "kernel/crypto/der_writer.h"
#include "urmqtt-config/cli/files.h"
#include "urmqtt-config/cli/pki_office.h"
#include "urmqtt-config/lib/chain_order.h"
#include "urmqtt-config/lib/credential_file.h"
#include "urmqtt-config/lib/credential_text.h"
#include "urmqtt-config/lib/phrase.h"
#include "urmqtt-config/lib/serial_text.h"

#define CRL_OPTIONS                                                          \
    {"crl", "FILE", "the CRL to add to or to start; DIR/ca.crl by default"}, \
        {"days", "N", "until its next update is due; 365 by default"}, PKI_AUTHORITY_OPTIONS

enum {
    MAX_SERIALS = 10000
};

struct serials {
    struct bytes *items;
    size_t count;
};

static bool add(struct call *call, struct serials *serials, struct bytes serial)
{
    if (serials->count == MAX_SERIALS) {
        return diagnose_error(call->diagnostics, NOWHERE, "that is too many; revoke %d at a time",
                              MAX_SERIALS);
    }
    serials->items[serials->count++] = der_magnitude(serial);
    return true;
}

static const struct credential_file *open_with(struct office *office, const char *path,
                                               enum piece_kind wanted)
{
    struct credential_entry entry = {.text = bytes_of_string(path)};
    office->credentials.loaded = NULL; /* or each file would be compared with all before it */
    struct credential_file *file = credential_file_open(&office->credentials, &entry, wanted);
    return file != NULL && credential_file_require(&office->credentials, file, wanted) ? file
                                                                                       : NULL;
}

static bool holds_a_leaf(const struct inventory *inventory)
{
    bool found = false;
    PIECES_FOR_EACH (piece, inventory, PIECE_CERTIFICATE) {
        struct certificate one;
        found = found || (certificate_parse(piece->der, &one) && !one.is_ca);
    }
    return found;
}

/* The intermediates that come with a client's certificate are not what is meant. */
static bool add_file(struct office *office, const char *path, struct serials *serials)
{
    const struct certificate *ca = &office->authority.certificate;
    const struct credential_file *file = open_with(office, path, PIECE_CERTIFICATE);
    if (file == NULL) {
        return false;
    }
    bool means_ca = !holds_a_leaf(&file->inventory);
    PIECES_FOR_EACH (piece, &file->inventory, PIECE_CERTIFICATE) {
        struct certificate one;
        certificate_parse(piece->der, &one);
        if (one.is_ca != means_ca) {
            continue;
        }
        if (chain_order_is_root(&one)) {
            return diagnose_error(office->call->diagnostics, location_of_file(path),
                                  "%s is a root, which no CRL can revoke; "
                                  "take it out of trust.operational",
                                  phrase_of_name(one.subject).text);
        }
        if (!chain_order_is_issuer(ca, &one)) {
            return diagnose_error(
                office->call->diagnostics, location_of_file(path),
                "%s is not from this CA; give its own (%s) with --ca and --ca-key",
                phrase_of_name(one.subject).text, phrase_of_name(one.issuer).text);
        }
        if (!add(office->call, serials, one.serial)) {
            return false;
        }
    }
    return true;
}

static bool add_text(struct call *call, const char *text, struct serials *serials)
{
    size_t size = SERIAL_TEXT_MAX_ITEM_SIZE;
    struct writer item = writer_of((struct buffer){call_allocate(call, size), size});
    if (!serial_text_read(bytes_of_string(text), &item) || !writer_ok(&item)) {
        return diagnose_error(call->diagnostics, NOWHERE,
                              "\"%s\" is no serial number; give up to %d bytes in hexadecimal",
                              text, REVOCATION_MAX_SERIAL_SIZE);
    }
    return add(call, serials, bytes_after(writer_bytes(&item), REVOCATION_ISSUER_SIZE));
}

static bool gather(struct office *office, struct config_list *set)
{
    struct call *call = office->call;
    struct serials serials = {call_allocate(call, MAX_SERIALS * sizeof *serials.items)};
    struct words texts =
        option_exists(call, "serial") ? option_values(call, "serial") : (struct words){0};
    bool gathered = true;
    for (size_t i = 0; i < texts.count; i++) {
        gathered = add_text(call, texts.items[i], &serials) && gathered;
    }
    for (size_t i = 0; i < call->operands.count; i++) {
        const char *word = call->operands.items[i];
        const char *by_name = office_delivery(office, bytes_of_string(word)).path;
        const char *path = !path_exists(word) && path_exists(by_name) ? by_name : word;
        gathered = add_file(office, path, &serials) && gathered;
    }
    *set = config_make_set(serials.items, serials.count);
    return gathered;
}

static bool read_previous(struct office *office, const char *path, struct crl *previous)
{
    const struct credential_file *file = open_with(office, path, PIECE_CRL);
    if (file == NULL) {
        return false;
    }
    return (file->inventory.count == 1 && crl_parse(file->inventory.first->der, previous)) ||
           diagnose_error(office->call->diagnostics, location_of_file(path),
                          "it holds more than this CA's CRL, and the rest would be lost; "
                          "give each CRL its own file");
}

static void report(struct call *call, const char *path, const struct crl *crl, size_t added)
{
    if (option_given(call, "json")) {
        struct json json = json_of(call->out);
        json_begin_object(&json);
        json_string(json_key(&json, "crl_file"), path);
        json_number(json_key(&json, "added"), added);
        json_number(json_key(&json, "revoked"), crl->entry_count);
        json_time(json_key(&json, "next_update"), crl->next_update);
        json_end_object(&json);
        return;
    }
    write_string(call->out, "wrote ");
    write_printable(call->out, bytes_of_string(path));
    write_format(call->out,
                 ": %zu revoked, %zu of them now; the next update is due on %s\n"
                 "The broker knows of it once tls.revocation_list names it and you pack again.\n",
                 crl->entry_count, added, phrase_of_day(crl->next_update).text);
}

static bool update(struct office *office, const char *path, struct pki_crl_order order)
{
    struct crl previous = {0};
    struct pki_crl made;
    if (path_exists(path)) {
        if (!read_previous(office, path, &previous)) {
            return false;
        }
        order.previous = &previous;
    }
    if (!pki_issue_crl(&office->pki, &office->authority, &order, &made, &office->why)) {
        return office_refuse(office, location_of_file(path));
    }
    if (!file_write(office->call, path, made.pem, FILE_PUBLIC, FILE_REPLACE)) {
        return false;
    }
    report(office->call, path, &made.crl, made.crl.entry_count - previous.entry_count);
    return true;
}

static enum exit_status write_crl(struct call *call)
{
    uint64_t days = PKI_CRL_DAYS;
    if (!option_number(call, "days", 1, PKI_MAX_DAYS, &days)) {
        return EXIT_USAGE;
    }
    struct pki_crl_order order = {.days = days};
    struct office *office = office_open(call);
    if (office == NULL || !office_open_authority(office) || !gather(office, &order.serials)) {
        return EXIT_FAILED;
    }
    const char *path = option_given(call, "crl") ? option_value(call, "crl")
                                                 : path_join(call, office->folder, "ca.crl");

    /* Of two runs at once, the later would drop the other's revocation. Not all folders lock. */
    int folder = open(path_folder(call, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        flock(folder, LOCK_EX);
    }
    bool written = update(office, path, order);
    if (folder >= 0) {
        close(folder);
    }
    return exit_status_of(written);
}

static enum exit_status revoke_certificates(struct call *call)
{
    if (call->operands.count == 0 && !option_given(call, "serial")) {
        return usage_error(call, "nothing to revoke is named; give certificates or --serial");
    }
    return write_crl(call);
}

COMMAND(pki_revoke) = {
    .name = "pki revoke",
    .group = GROUP_CERTIFICATES,
    .summary = "add certificates to the CA's revocation list",
    .description = "What the CRL lists already stays in it. The broker refuses these certificates "
                   "once tls.revocation_list names the CRL and the image is packed again.",
    .operands = {{"CERT", "a certificate's file, or NAME for DIR/NAME.pem", .optional = true,
                  .repeatable = true}},
    .options = {{"serial", "HEX", "one whose file is gone", .repeatable = true}, CRL_OPTIONS},
    .examples = {{"pki revoke boiler", "Add pki/boiler.pem to pki/ca.crl."},
                 {"pki revoke --serial 4f:0a:91", "Revoke by serial number."}},
    .run = revoke_certificates,
};

COMMAND(pki_crl) = {
    .name = "pki crl",
    .group = GROUP_CERTIFICATES,
    .summary = "start an empty revocation list, or renew one",
    .description = "What the CRL lists already stays in it; its dates and its number move on.",
    .options = {CRL_OPTIONS},
    .examples = {{"pki crl --days 30", "Write pki/ca.crl anew, due again in a month."}},
    .run = write_crl,
};
