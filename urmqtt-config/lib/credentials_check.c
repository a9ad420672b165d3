#include "cfgformat/calendar.h"
#include "cfgformat/rules.h"
#include "kernel/crypto/private_key.h"
#include "kernel/tls/chain.h"
#include "kernel/tls/tls.h"
#include "urmqtt-config/lib/chain_order.h"
#include "urmqtt-config/lib/credential_file.h"
#include "urmqtt-config/lib/key_form.h"
#include "urmqtt-config/lib/phrase.h"
#include "urmqtt-config/lib/x509.h"

enum {
    EXPIRY_WARNING_DAYS = 14,
    CLOCK_SKEW_S = SECONDS_PER_DAY, /* a start this near is put down to a clock or a time zone */
    MAX_NEARBY_FILES = 2048,
    MAX_NAMESAKES = 4, /* CAs of one name on which a CRL's signature is tried */
};

/* A certificate of the configuration, and how messages refer to it. */
struct examinee {
    struct credentials *credentials;
    struct certificate certificate;
    struct location where;
    struct phrase title; /* as in "server.pem (CN=mqtt.example.org)" */
};

#define remark(examinee, is_error, format, ...)                                               \
    diagnose((examinee)->credentials->diagnostics, is_error, (examinee)->where, "%s " format, \
             (examinee)->title.text, ##__VA_ARGS__)
#define object(examinee, ...) remark(examinee, true, __VA_ARGS__)
#define warn(examinee, ...) remark(examinee, false, __VA_ARGS__)

/* The file of that key that has this DER or, with none given, any file of that key. Or NULL. */
static const struct credential_file *file_of(const struct credentials *credentials,
                                             const struct config_key *key, struct bytes der)
{
    for (struct credential_file *file = credentials->loaded; file != NULL; file = file->next) {
        for (struct piece *piece = file->inventory.first; piece != NULL; piece = piece->next) {
            if (file->entry.where.key == key && (der.size == 0 || bytes_equal(piece->der, der))) {
                return file;
            }
        }
    }
    return NULL;
}

static struct credential_entry entry_of(const struct credentials *credentials,
                                        const struct config_key *key, struct bytes der,
                                        struct bytes otherwise)
{
    const struct credential_file *file = file_of(credentials, key, der);
    return file != NULL ? file->entry : (struct credential_entry){otherwise, {.key = key}};
}

static struct phrase title_of(struct bytes name, const struct certificate *certificate)
{
    return phrase_format("%.*s (%s)", BYTES_ARG(name), phrase_of_name(certificate->subject).text);
}

/* False, after an error, for what can only come from a blob that another program wrote. */
static bool examine(struct credentials *credentials, const struct config_key *key, struct bytes der,
                    struct examinee *out)
{
    struct credential_entry entry = entry_of(credentials, key, der, BYTES("the certificate"));
    *out = (struct examinee){.credentials = credentials, .where = entry.where};
    if (!certificate_parse(der, &out->certificate)) {
        return diagnose_error(credentials->diagnostics, entry.where,
                              "a certificate is damaged; pack it again from its file");
    }
    out->title = title_of(entry.text, &out->certificate);
    return true;
}

static void check_validity(const struct examinee *examinee, bool is_vital, const char *victims)
{
    const struct certificate *certificate = &examinee->certificate;
    int64_t now = examinee->credentials->now;
    struct phrase end = phrase_of_day(certificate->not_after);
    if (now > certificate->not_after) {
        remark(examinee, is_vital, "expired on %s, so %s fail; renew it", end.text, victims);
    } else if (now < certificate->not_before) {
        struct phrase start = {0};
        struct writer out = phrase_writer(&start);
        write_time(&out, certificate->not_before);
        remark(examinee, is_vital && certificate->not_before - now > CLOCK_SKEW_S,
               "is not valid before %s, and until then %s fail; check this machine's clock",
               start.text, victims);
    } else if (certificate->not_after - now < EXPIRY_WARNING_DAYS * SECONDS_PER_DAY) {
        warn(examinee, "expires on %s, in less than %d days, and then %s will fail; renew it",
             end.text, EXPIRY_WARNING_DAYS, victims);
    }
}

static bool check_key_type(const struct examinee *examinee)
{
    struct phrase reason = {0};
    struct writer why = phrase_writer(&reason);
    bool usable = public_key_is_usable(&examinee->certificate.key, &why);
    if (!usable) {
        object(examinee, "cannot be used: %s", reason.text);
    }
    return usable;
}

static bool names_a_host(const struct certificate *certificate)
{
    bool found = false;
    for (struct reader in = reader_of(certificate->alt_names); reader_more(&in);) {
        uint8_t tag = der_read_any(&in).tag;
        found = found || tag == ALT_NAME_DNS || tag == ALT_NAME_ADDRESS;
    }
    return found;
}

static void check_leaf_usage(const struct examinee *leaf)
{
    const struct certificate *certificate = &leaf->certificate;
    bool may_sign = certificate->key_usage & KEY_USAGE_DIGITAL_SIGNATURE;
    if (certificate->is_ca && !may_sign) {
        object(leaf, "is a CA's certificate, not a server's; give one that this CA issued");
    } else if (!(certificate->purposes & PURPOSE_SERVER)) {
        object(leaf, "is not for servers: its extended key usage lacks serverAuth; "
                     "give the server's certificate");
    } else if (!may_sign) {
        object(leaf, "may not sign a handshake: its key usage lacks digitalSignature; "
                     "have it issued again with that");
    } else if (!names_a_host(certificate)) {
        warn(leaf, "has no subject alternative name (SAN), so clients built on Go or rustls, "
                   "browsers, and most that connect by IP address will fail; "
                   "have it issued again with the broker's names");
    } else if (certificate->is_ca) {
        warn(leaf, "is marked as a CA, so clients built on rustls, and Firefox, will fail; "
                   "have it issued again with CA:FALSE");
    }
}

static bool is_root_of(struct bytes der, const struct certificate *certificate)
{
    struct certificate root;
    return certificate_parse(der, &root) && chain_order_is_issuer(&root, certificate) &&
           chain_order_is_root(&root);
}

/* Among the trusted CAs, or in a file that the chain left it out of. */
static bool has_known_root(const struct examinee *leaf, const struct config *config)
{
    bool known = chain_order_is_root(&leaf->certificate);
    for (size_t i = 0; i < chain_anchor_count(config); i++) {
        known = known || is_root_of(chain_anchor_der(config, i), &leaf->certificate);
    }
    for (struct credential_file *file = leaf->credentials->loaded; file; file = file->next) {
        PIECES_FOR_EACH (piece, &file->inventory, PIECE_CERTIFICATE) {
            known = known || is_root_of(piece->der, &leaf->certificate);
        }
    }
    return known;
}

/* The certificate in there that has this public key, as messages refer to it; or nothing. */
static struct phrase find_holder(const struct public_key *key, struct bytes name,
                                 const struct inventory *inventory)
{
    PIECES_FOR_EACH (piece, inventory, PIECE_CERTIFICATE) {
        struct certificate one;
        if (certificate_parse(piece->der, &one) && bytes_equal(one.key.point, key->point) &&
            bytes_equal(one.key.modulus, key->modulus)) {
            return title_of(name, &one);
        }
    }
    return (struct phrase){0};
}

static struct phrase find_holder_nearby(struct credentials *credentials,
                                        const struct public_key *key, struct bytes beside)
{
    const struct file_source *files = credentials->files;
    struct phrase holder = {0};
    if (files == NULL || files->list_nearby == NULL || beside.size == 0) {
        return holder;
    }
    struct bytes *names = arena_allocate(credentials->arena, MAX_NEARBY_FILES, sizeof *names);
    size_t count =
        names != NULL ? files->list_nearby(files->context, beside, names, MAX_NEARBY_FILES) : 0;
    for (size_t i = 0; i < count && holder.text[0] == '\0'; i++) {
        struct writer ignored = writer_counting();
        struct inventory inventory;
        struct bytes content;
        if (files->read(files->context, names[i], &content, &ignored) &&
            inventory_take(content, credentials->arena, &inventory, &ignored)) {
            holder = find_holder(key, names[i], &inventory);
        }
    }
    return holder;
}

static struct phrase hint_at_match(struct credentials *credentials, const struct private_key *key)
{
    uint8_t point[KEY_FORM_MAX_POINT_SIZE];
    struct public_key half = key_form_public_half(key, point);
    struct phrase holder = {0};
    for (struct credential_file *file = credentials->loaded; file != NULL && holder.text[0] == '\0';
         file = file->next) {
        holder = find_holder(&half, file->entry.text, &file->inventory);
    }
    const struct config_key *places[] = {CONFIG_KEY(tls_cert), CONFIG_KEY(tls_key)};
    for (size_t i = 0; i < COUNT_OF(places) && holder.text[0] == '\0'; i++) {
        struct bytes beside = entry_of(credentials, places[i], BYTES(""), BYTES("")).text;
        holder = find_holder_nearby(credentials, &half, beside);
    }
    return holder.text[0] != '\0'
               ? phrase_format("it matches %s", holder.text)
               : phrase_format("give the key that the certificate was requested with");
}

static void check_key_match(const struct examinee *leaf, struct bytes pkcs8)
{
    struct credentials *credentials = leaf->credentials;
    struct credential_entry entry =
        entry_of(credentials, CONFIG_KEY(tls_key), BYTES(""), BYTES("the key"));
    struct phrase reason = {0};
    struct writer why = phrase_writer(&reason);
    struct private_key key;
    if (!private_key_parse(pkcs8, &key, &why)) {
        diagnose(credentials->diagnostics, true, entry.where, "%s", reason.text);
    } else if (!private_key_matches(&key, &leaf->certificate.key)) {
        diagnose(credentials->diagnostics, true, entry.where, "%.*s does not belong to %s; %s",
                 BYTES_ARG(entry.text), leaf->title.text, hint_at_match(credentials, &key).text);
    }
}

static bool has_needed_trust(const struct config *config)
{
    return config->trust_operational.count > 0 ||
           config->tls_client_auth == CONFIG_CLIENT_AUTH_PASSWORD;
}

static void check_leaf(const struct examinee *leaf, const struct config *config)
{
    if (check_key_type(leaf) && config->tls_key.size > 0) {
        check_key_match(leaf, config->tls_key);
    }
    check_leaf_usage(leaf);
    if (config->tls_cert.count == 1 && has_needed_trust(config) && !has_known_root(leaf, config)) {
        warn(
            leaf,
            "comes without the certificate of its issuer (%s); if that is an intermediate, all "
            "clients that know only the root will fail, mosquitto_sub and most devices among them; "
            "give the full chain (fullchain.pem), or add the root to the file",
            phrase_of_name(leaf->certificate.issuer).text);
    }
}

static bool check_may_issue(const struct examinee *ca, bool is_ca)
{
    bool may_sign = ca->certificate.key_usage & KEY_USAGE_CERTIFICATE_SIGN;
    if (!is_ca && chain_order_is_root(&ca->certificate)) {
        object(ca, "is not a CA's certificate: it lacks CA:TRUE; have it issued again with that");
    } else if (!is_ca) {
        object(ca, "is not a CA's certificate: it lacks CA:TRUE; give that of its issuer (%s)",
               phrase_of_name(ca->certificate.issuer).text);
    } else if (!may_sign) {
        object(ca, "may not issue certificates: its key usage lacks keyCertSign; "
                   "have it issued again with that");
    }
    return is_ca && may_sign;
}

static void check_anchor(const struct examinee *ca)
{
    const struct certificate *certificate = &ca->certificate;
    bool is_old_root =
        certificate->version == 1 && bytes_equal(certificate->issuer, certificate->subject);
    struct phrase reason = {0};
    struct writer why = phrase_writer(&reason);
    if (check_may_issue(ca, certificate->is_ca || is_old_root) &&
        !chain_check_anchor(certificate, &why)) {
        object(ca, "cannot vouch for clients: %s", reason.text);
    }
}

static void check_chain(struct credentials *credentials, const struct config *config)
{
    for (size_t i = 0; i < config->tls_cert.count; i++) {
        struct examinee link;
        if (!examine(credentials, CONFIG_KEY(tls_cert), config->tls_cert.items[i], &link)) {
            continue;
        }
        if (i == 0) {
            check_leaf(&link, config);
        } else {
            check_may_issue(&link, link.certificate.is_ca);
        }
        check_validity(&link, true, "all clients that check the server");
        if (link.certificate.signature_algorithm.kind == SIGNATURE_WEAK &&
            !chain_order_is_root(&link.certificate)) {
            warn(&link, "is signed with SHA-1 or MD5, so clients built on OpenSSL 3, GnuTLS or Go "
                        "will fail; have it issued again with SHA-256");
        }
    }
}

/* A CA that has run out is no error while another is in force: bundles outlive their members. */
static void check_trust(struct credentials *credentials, const struct config_key *key,
                        struct config_list cas)
{
    bool one_is_valid = false;
    for (size_t i = 0; i < cas.count; i++) {
        struct certificate ca;
        one_is_valid |= certificate_parse(cas.items[i], &ca) && credentials->now >= ca.not_before &&
                        credentials->now <= ca.not_after;
    }
    for (size_t i = 0; i < cas.count; i++) {
        struct examinee ca;
        if (examine(credentials, key, cas.items[i], &ca)) {
            check_anchor(&ca);
            check_validity(&ca, !one_is_valid, "the clients that it issued");
        }
    }
}

static void check_trust_is_apart(struct credentials *credentials, const struct config *config)
{
    for (size_t i = 0; i < config->trust_bootstrap.count; i++) {
        struct examinee ca;
        if (examine(credentials, CONFIG_KEY(trust_bootstrap), config->trust_bootstrap.items[i],
                    &ca) &&
            chain_list_has_key(config->trust_operational, &ca.certificate.key)) {
            object(&ca, "has the key of a CA in trust.operational, so its clients would be of both "
                        "kinds; keep it in one of the two");
        }
    }
}

/* Revoking can only shut clients out, so no doubt about a CRL keeps its serials from counting. */
static void check_crl(struct credentials *credentials, const struct credential_entry *entry,
                      const struct crl *crl, const struct config *config)
{
    size_t count = chain_anchor_count(config);
    struct phrase title =
        phrase_format("%.*s (from %s)", BYTES_ARG(entry->text), phrase_of_name(crl->issuer).text);
    size_t namesakes = 0;
    bool is_signed = crl->signature.algorithm.kind == SIGNATURE_WEAK;
    for (size_t i = 0; i < count && namesakes < MAX_NAMESAKES; i++) {
        struct certificate ca;
        if (chain_parse_anchor(config, i, &ca) && bytes_equal(ca.subject, crl->issuer)) {
            namesakes++;
            is_signed = is_signed || x509_signature_is_by(&crl->signature, &ca.key);
        }
    }
    if (count > 0 && namesakes == 0) {
        diagnose_warning(credentials->diagnostics, entry->where,
                         "%s is not from a CA in trust.operational%s, so it stops only the clients "
                         "of an intermediate by that name; check that it is the right file",
                         title.text,
                         config->trust_bootstrap.count > 0 ? " or trust.bootstrap" : "");
    } else if (namesakes > 0 && !is_signed) {
        diagnose_warning(credentials->diagnostics, entry->where,
                         "%s does not bear that CA's signature, so it may be damaged or another "
                         "CA's; its serials count all the same",
                         title.text);
    }
    if (credentials->now > crl->next_update) {
        diagnose_warning(credentials->diagnostics, entry->where,
                         "%s was due for its next update on %s; its serials count, but later "
                         "revocations are missing",
                         title.text, phrase_of_day(crl->next_update).text);
    }
}

static void check_crls(struct credentials *credentials, const struct config *config)
{
    for (struct credential_file *file = credentials->loaded; file != NULL; file = file->next) {
        PIECES_FOR_EACH (piece, &file->inventory, PIECE_CRL) {
            struct crl crl;
            if (file->entry.where.key == CONFIG_KEY(tls_revocation_list) &&
                crl_parse(piece->der, &crl)) {
                check_crl(credentials, &file->entry, &crl, config);
            }
        }
    }
}

static void ask_kernel(struct credentials *credentials, const struct config *config)
{
    struct phrase reason = {0};
    struct writer why = phrase_writer(&reason);
    const struct config_key *key = tls_check_credentials(config, &why);
    if (key != NULL) {
        diagnose(credentials->diagnostics, true,
                 entry_of(credentials, key, BYTES(""), BYTES("")).where, "%s", reason.text);
    }
}

bool credentials_check(struct credentials *credentials, const struct config *config)
{
    size_t errors = credentials->diagnostics->errors;
    check_chain(credentials, config);
    check_trust(credentials, CONFIG_KEY(trust_operational), config->trust_operational);
    check_trust(credentials, CONFIG_KEY(trust_bootstrap), config->trust_bootstrap);
    check_trust_is_apart(credentials, config);
    check_crls(credentials, config);
    if (config_enrols(config) && credentials->diagnostics->errors == 0) {
        diagnose_warning(credentials->diagnostics, (struct location){.key = CONFIG_KEY(tls_key)},
                         "there is none, so the broker will admit only control.service_ids, and "
                         "wait for a push");
    }

    /* The kernel has the last word. It knows no file names, so it speaks only if we found nothing.
     */
    bool is_complete =
        config->tls_cert.count > 0 && config->tls_key.size > 0 && has_needed_trust(config);
    if (is_complete && credentials->diagnostics->errors == errors) {
        ask_kernel(credentials, config);
    }
    return credentials->diagnostics->errors == errors;
}
