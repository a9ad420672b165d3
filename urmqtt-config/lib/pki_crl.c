#include "kernel/crypto/der_writer.h"
#include "urmqtt-config/lib/oid.h"
#include "urmqtt-config/lib/phrase.h"
#include "urmqtt-config/lib/pki_signing.h"

enum {
    VERSION_2 = 1,
    MAX_NUMBER_SIZE = 20, /* RFC 5280 5.2.3 */
};

struct draft {
    const struct pki_authority *authority;
    const struct pki_crl_order *order;
    const bool *is_listed; /* for each of the order's serials: the previous CRL has it */
    int64_t now;
};

static bool check_previous(const struct certificate *authority, const struct crl *previous,
                           struct writer *why)
{
    if (!bytes_equal(previous->issuer, authority->subject) ||
        !x509_signature_is_by(&previous->signature, &authority->key)) {
        return refuse(why,
                      "it is from %s and does not bear this CA's signature; choose another file",
                      phrase_of_name(previous->issuer).text);
    }
    return previous->number.size < MAX_NUMBER_SIZE ||
           refuse(why, "its number can grow no further; choose another file");
}

static void mark_listed(const struct pki_crl_order *order, bool *is_listed)
{
    struct crl_cursor cursor = crl_cursor_of(order->previous);
    for (struct crl_entry entry; crl_next(&cursor, &entry);) {
        struct bytes serial = der_magnitude(entry.serial);
        for (size_t i = 0; i < order->serials.count; i++) {
            is_listed[i] |= bytes_equal(serial, order->serials.items[i]);
        }
    }
}

static void write_entries(struct writer *out, const struct draft *draft)
{
    const struct pki_crl_order *order = draft->order;
    struct bytes earlier = order->previous != NULL ? order->previous->entries : BYTES("");
    if (earlier.size == 0 && order->serials.count == 0) {
        return; /* RFC 5280 5.1.2.6: absent rather than empty */
    }
    size_t list = der_begin(out, DER_SEQUENCE);
    write_bytes(out, earlier);
    for (size_t i = 0; i < order->serials.count; i++) {
        if (!draft->is_listed[i]) {
            size_t entry = der_begin(out, DER_SEQUENCE);
            der_put_unsigned(out, order->serials.items[i]);
            der_put_time(out, draft->now);
            der_end(out, entry);
        }
    }
    der_end(out, list);
}

static void write_next_number(struct writer *out, const struct crl *previous)
{
    uint8_t number[MAX_NUMBER_SIZE] = {0};
    if (previous != NULL) {
        bytes_copy(number + sizeof number - previous->number.size, previous->number);
    }
    size_t place = sizeof number - 1;
    while (++number[place] == 0) {
        place--;
    }
    struct pki_extension extension = pki_extension_begin(out, BYTES(OID_CRL_NUMBER), false);
    der_put_unsigned(out, BYTES_OF(number));
    pki_extension_end(out, extension);
}

/* RFC 5280 5.1. */
static void write_signed_part(struct writer *out, const struct draft *draft)
{
    size_t signed_part = der_begin(out, DER_SEQUENCE);
    der_put_number(out, VERSION_2);
    pki_write_algorithm(out, &draft->authority->key);
    write_bytes(out, draft->authority->certificate.subject);
    der_put_time(out, draft->now);
    der_put_time(out, draft->now + (int64_t)draft->order->days * SECONDS_PER_DAY);
    write_entries(out, draft);
    size_t tagged = der_begin(out, DER_EXPLICIT(0));
    size_t extensions = der_begin(out, DER_SEQUENCE);
    pki_write_authority_key_id(out, &draft->authority->certificate);
    write_next_number(out, draft->order->previous);
    der_end(out, extensions);
    der_end(out, tagged);
    der_end(out, signed_part);
}

bool pki_issue_crl(const struct pki *pki, const struct pki_authority *authority,
                   const struct pki_crl_order *order, struct pki_crl *out, struct writer *why)
{
    if (!(authority->certificate.key_usage & KEY_USAGE_CRL_SIGN)) {
        return refuse(why, "the CA's key usage lacks cRLSign; "
                           "put the serial numbers into tls.revocation_list instead");
    }
    if (order->previous != NULL && !check_previous(&authority->certificate, order->previous, why)) {
        return false;
    }
    bool *is_listed = arena_allocate(pki->arena, order->serials.count, sizeof *is_listed);
    if (is_listed == NULL) {
        return refuse(why, PKI_NO_MEMORY);
    }
    if (order->previous != NULL) {
        mark_listed(order, is_listed);
    }
    struct draft draft = {authority, order, is_listed, pki->now};
    struct writer der = writer_counting();
    write_signed_part(&der, &draft);
    size_t size = der.size + 2 * PKI_ENVELOPE_SIZE;
    der = writer_of((struct buffer){arena_allocate(pki->arena, size, 1), size});
    if (der.data == NULL) {
        return refuse(why, PKI_NO_MEMORY);
    }
    size_t envelope = der_begin(&der, DER_SEQUENCE);
    write_signed_part(&der, &draft);
    if (!pki_sign(&der, envelope, &authority->key, why)) {
        return false;
    }
    struct bytes whole = writer_bytes(&der);
    out->pem = pki_armour(pki->arena, "X509 CRL", (struct config_list){&whole, 1});
    return (out->pem.size > 0 && crl_parse(whole, &out->crl)) || refuse(why, PKI_NO_MEMORY);
}
