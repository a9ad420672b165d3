#include "urmqtt-config/lib/pki.h"

#include "kernel/crypto/der_writer.h"
#include "urmqtt-config/lib/chain_order.h"
#include "urmqtt-config/lib/host_name.h"
#include "urmqtt-config/lib/key_form.h"
#include "urmqtt-config/lib/oid.h"
#include "urmqtt-config/lib/phrase.h"
#include "urmqtt-config/lib/pki_signing.h"

enum {
    VERSION_3 = 2,
    SERIAL_SIZE = 16,
};

/* Of several that fit, as after a renewal, the one that lasts longest. */
static bool find_own(struct config_list certificates, struct pki_authority *authority)
{
    bool found = false;
    for (size_t i = 0; i < certificates.count; i++) {
        struct certificate one;
        if (certificate_parse(certificates.items[i], &one) &&
            (!found || one.not_after > authority->certificate.not_after) &&
            private_key_matches(&authority->key, &one.key)) {
            authority->certificate = one;
            found = true;
        }
    }
    return found;
}

static bool step_to_issuer(struct config_list certificates, struct certificate *link)
{
    for (size_t i = 0; i < certificates.count; i++) {
        struct certificate one;
        if (certificate_parse(certificates.items[i], &one) && chain_order_is_issuer(&one, link)) {
            *link = one;
            return true;
        }
    }
    return false;
}

static void follow_chain(struct config_list certificates, struct pki_authority *authority)
{
    struct certificate link = authority->certificate;
    authority->not_after = link.not_after;
    for (bool more = true; more && !chain_order_is_root(&link);) {
        authority->intermediates[authority->intermediate_count++] = link.der;
        more = authority->intermediate_count < COUNT_OF(authority->intermediates) &&
               step_to_issuer(certificates, &link);
        if (link.not_after < authority->not_after) {
            authority->not_after = link.not_after;
        }
    }
}

bool pki_authority_open(const struct pki *pki, struct config_list certificates, struct bytes pkcs8,
                        struct pki_authority *out, struct writer *why)
{
    *out = (struct pki_authority){0};
    if (!private_key_parse(pkcs8, &out->key, why)) {
        return false;
    }
    if (!find_own(certificates, out)) {
        return refuse(why, "the CA's key does not belong to it; give the two that go together");
    }
    follow_chain(certificates, out);
    const struct certificate *own = &out->certificate;
    struct phrase name = phrase_of_name(own->subject);
    if (!(own->is_ca || (own->version == 1 && chain_order_is_root(own))) ||
        !(own->key_usage & KEY_USAGE_CERTIFICATE_SIGN)) {
        return refuse(why, "%s is not a CA: it lacks CA:TRUE or keyCertSign; give a CA", name.text);
    }
    if (pki->now > out->not_after) {
        return refuse(why, "%s, or a CA above it, expired on %s; make a new CA", name.text,
                      phrase_of_day(out->not_after).text);
    }
    return pki->now + PKI_BACKDATING_S >= own->not_before ||
           refuse(why, "%s is not valid before %s; check this machine's clock", name.text,
                  phrase_of_day(own->not_before).text);
}

static bool is_name_character(uint8_t character, bool is_first)
{
    uint8_t lower = character | 0x20;
    return character >= 0x80 || (lower >= 'a' && lower <= 'z') ||
           bytes_contain(is_first ? BYTES("0123456789_") : BYTES("0123456789_-.:@"), character);
}

bool pki_check_name(struct bytes name, struct writer *why)
{
    bool valid = name.size >= 1 && name.size <= PKI_MAX_NAME_SIZE && text_is_printable(name);
    for (size_t i = 0; i < name.size; i++) {
        valid = valid && is_name_character(name.data[i], i == 0);
    }
    return valid || refuse(why,
                           "\"%.*s\" cannot name an identity and its files; use 1 to %d bytes: "
                           "letters, digits and _, and after the first also - . : @",
                           BYTES_ARG(bytes_head(name, 2 * PKI_MAX_NAME_SIZE)), PKI_MAX_NAME_SIZE);
}

bool pki_check_unprivileged(struct bytes name, struct writer *why)
{
    const struct config_key *roles[] = {CONFIG_KEY(acl_service_ids), CONFIG_KEY(acl_operator_ids)};
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (config_set_contains(roles[i]->default_value.list, name)) {
            return refuse(why,
                          "\"%.*s\" has more than a device's rights, by the default of %s; "
                          "choose another name",
                          BYTES_ARG(name), roles[i]->name);
        }
    }
    return true;
}

bool pki_check_request(const struct csr *csr, struct writer *why)
{
    if (!public_key_is_usable(&csr->key, why)) {
        return false;
    }
    if (csr->signature.algorithm.kind == SIGNATURE_WEAK) {
        return refuse(why, "it is signed with SHA-1 or MD5; ask for one with SHA-256");
    }
    return x509_signature_is_by(&csr->signature, &csr->key) ||
           refuse(why, "its signature does not verify, so it was changed or damaged on its way; "
                       "ask for a new one");
}

/* RFC 3986: a scheme, a colon and more, in visible ASCII. The broker takes it as an identity. */
static bool is_uri(struct bytes text)
{
    size_t colon = bytes_find(text, ':');
    bool valid = colon > 0 && colon + 1 < text.size && text.size <= CONFIG_MAX_IDENTITY_SIZE;
    for (size_t i = 0; i < text.size; i++) {
        valid = valid && text.data[i] > ' ' && text.data[i] <= '~';
    }
    return valid;
}

static bool check_order(const struct pki_authority *authority, const struct pki_order *order,
                        struct writer *why)
{
    if (order->name.size < 1 || order->name.size > PKI_MAX_NAME_SIZE ||
        !text_is_printable(order->name)) {
        return refuse(why, "the name must be 1 to %d bytes of printable text", PKI_MAX_NAME_SIZE);
    }
    if (order->days < 1 || order->days > PKI_MAX_DAYS || order->hosts.count > PKI_MAX_HOSTS) {
        return refuse(why, "a certificate has 1 to %d days and at most %d hosts", PKI_MAX_DAYS,
                      PKI_MAX_HOSTS);
    }
    if (order->uri.size > 0 && !is_uri(order->uri)) {
        return refuse(why, "\"%.*s\" is no URI of at most %d ASCII bytes; start with urn: or such",
                      BYTES_ARG(order->uri), CONFIG_MAX_IDENTITY_SIZE);
    }
    bool is_server = order->role == PKI_SERVER;
    return authority == NULL ||
           (authority->certificate.purposes & (is_server ? PURPOSE_SERVER : PURPOSE_CLIENT)) ||
           refuse(why, "the CA's extended key usage lacks %s; use another CA",
                  is_server ? "serverAuth" : "clientAuth");
}

static void write_name(struct writer *out, struct bytes common_name)
{
    size_t name = der_begin(out, DER_SEQUENCE);
    size_t set = der_begin(out, DER_SET);
    size_t attribute = der_begin(out, DER_SEQUENCE);
    der_put(out, DER_OID, BYTES(OID_COMMON_NAME));
    der_put(out, DER_UTF8_STRING, common_name);
    der_end(out, attribute);
    der_end(out, set);
    der_end(out, name);
}

static void write_rights(struct writer *out, enum pki_role role)
{
    struct pki_extension extension = pki_extension_begin(out, BYTES(OID_BASIC_CONSTRAINTS), true);
    size_t constraints = der_begin(out, DER_SEQUENCE);
    if (role == PKI_CA) {
        der_put_true(out);
    }
    der_end(out, constraints);
    pki_extension_end(out, extension);

    uint8_t usage = role == PKI_CA ? KEY_USAGE_CERTIFICATE_SIGN | KEY_USAGE_CRL_SIGN
                                   : KEY_USAGE_DIGITAL_SIGNATURE;
    uint8_t bits[] = {__builtin_ctz(usage), usage}; /* X.690 11.2.2: no trailing zero bits */
    extension = pki_extension_begin(out, BYTES(OID_KEY_USAGE), true);
    der_put(out, DER_BIT_STRING, BYTES_OF(bits));
    pki_extension_end(out, extension);

    if (role != PKI_CA) {
        extension = pki_extension_begin(out, BYTES(OID_EXTENDED_KEY_USAGE), false);
        size_t purposes = der_begin(out, DER_SEQUENCE);
        der_put(out, DER_OID, role == PKI_SERVER ? BYTES(OID_SERVER_AUTH) : BYTES(OID_CLIENT_AUTH));
        der_end(out, purposes);
        pki_extension_end(out, extension);
    }
}

static bool write_alt_names(struct writer *out, const struct pki_order *order, struct writer *why)
{
    if (order->hosts.count == 0 && order->uri.size == 0) {
        return true;
    }
    struct pki_extension extension = pki_extension_begin(out, BYTES(OID_ALT_NAMES), false);
    size_t names = der_begin(out, DER_SEQUENCE);
    for (size_t i = 0; i < order->hosts.count; i++) {
        size_t start = out->size;
        if (!host_name_encode(out, order->hosts.items[i], why)) {
            return false;
        }
        if (host_names_have(bytes_after(bytes_head(writer_bytes(out), start), names),
                            bytes_after(writer_bytes(out), start))) {
            out->size = start;
        }
    }
    if (order->uri.size > 0) {
        der_put(out, ALT_NAME_URI, order->uri);
    }
    der_end(out, names);
    pki_extension_end(out, extension);
    return true;
}

/* Everything that goes into one certificate. */
struct draft {
    const struct pki_order *order;
    const struct certificate *issuer; /* NULL if it is self-signed */
    const struct private_key *signer;
    struct public_key key;
    uint8_t serial[SERIAL_SIZE];
    int64_t not_before;
    int64_t not_after;
};

static bool write_extensions(struct writer *out, const struct draft *draft, struct writer *why)
{
    size_t tagged = der_begin(out, DER_EXPLICIT(3));
    size_t list = der_begin(out, DER_SEQUENCE);
    write_rights(out, draft->order->role);
    struct pki_extension extension = pki_extension_begin(out, BYTES(OID_SUBJECT_KEY_ID), false);
    pki_write_key_id(out, DER_OCTET_STRING, &draft->key);
    pki_extension_end(out, extension);
    if (draft->issuer != NULL) {
        pki_write_authority_key_id(out, draft->issuer);
    }
    bool written = write_alt_names(out, draft->order, why);
    der_end(out, list);
    der_end(out, tagged);
    return written;
}

/* RFC 5280 4.1. */
static bool write_certificate(struct writer *out, const struct draft *draft, struct writer *why)
{
    size_t envelope = der_begin(out, DER_SEQUENCE);
    size_t signed_part = der_begin(out, DER_SEQUENCE);
    size_t version = der_begin(out, DER_EXPLICIT(0));
    der_put_number(out, VERSION_3);
    der_end(out, version);
    der_put_unsigned(out, BYTES_OF(draft->serial));
    pki_write_algorithm(out, draft->signer);
    if (draft->issuer != NULL) {
        write_bytes(out, draft->issuer->subject);
    } else {
        write_name(out, draft->order->name);
    }
    size_t validity = der_begin(out, DER_SEQUENCE);
    der_put_time(out, draft->not_before);
    der_put_time(out, draft->not_after);
    der_end(out, validity);
    write_name(out, draft->order->name);
    key_form_write_public(out, &draft->key);
    if (!write_extensions(out, draft, why)) {
        return false;
    }
    der_end(out, signed_part);
    return pki_sign(out, envelope, draft->signer, why);
}

static bool keep(struct arena *arena, const struct pki_authority *authority, struct bytes der,
                 struct pki_issued *out)
{
    uint8_t *copy = arena_allocate(arena, der.size, 1);
    if (copy == NULL) {
        return false;
    }
    bytes_copy(copy, der);
    struct bytes chain[1 + COUNT_OF(authority->intermediates)] = {{copy, der.size}};
    size_t length = 1;
    for (; authority != NULL && length <= authority->intermediate_count; length++) {
        chain[length] = authority->intermediates[length - 1];
    }
    out->certificate_pem = pki_armour(arena, "CERTIFICATE", (struct config_list){chain, length});
    if (out->pkcs8.size > 0) {
        out->key_pem = pki_armour(arena, "PRIVATE KEY", (struct config_list){&out->pkcs8, 1});
    }
    return !arena->exhausted && certificate_parse(chain[0], &out->certificate);
}

bool pki_issue(const struct pki *pki, const struct pki_authority *authority,
               const struct pki_order *order, struct pki_issued *out, struct writer *why)
{
    *out = (struct pki_issued){0};
    if (!check_order(authority, order, why)) {
        return false;
    }
    struct private_key new_key = {0};
    uint8_t point[KEY_FORM_MAX_POINT_SIZE];
    if (order->key == NULL && !(key_form_generate(pki->random, pki->arena, &out->pkcs8) &&
                                private_key_parse(out->pkcs8, &new_key, why))) {
        return refuse(why, PKI_NO_MEMORY);
    }
    struct draft draft = {
        .order = order,
        .issuer = authority != NULL ? &authority->certificate : NULL,
        .signer = authority != NULL ? &authority->key : &new_key,
        .key = order->key != NULL ? *order->key : key_form_public_half(&new_key, point),
        .not_before = pki->now - PKI_BACKDATING_S,
        .not_after = pki->now + (int64_t)order->days * SECONDS_PER_DAY,
    };
    out->is_cut_short = authority != NULL && draft.not_after > authority->not_after;
    if (out->is_cut_short) {
        draft.not_after = authority->not_after;
    }
    csprng_fill(pki->random, BUFFER_OF(draft.serial));
    draft.serial[0] = 0x40 | (draft.serial[0] & 0x3f); /* positive, and always of one length */

    uint8_t room[CONFIG_MAX_DER_SIZE];
    struct writer der = writer_of(BUFFER_OF(room));
    return write_certificate(&der, &draft, why) &&
           (keep(pki->arena, authority, writer_bytes(&der), out) || refuse(why, PKI_NO_MEMORY));
}
