#include "kernel/tls/identity.h"

#include "cfgformat/text.h"

static unsigned find_uris(const struct certificate *leaf, struct der_element *last)
{
    unsigned count = 0;
    for (struct reader names = reader_of(leaf->alt_names); reader_more(&names);) {
        struct der_element name = der_read_any(&names);
        if (name.tag == ALT_NAME_URI) {
            *last = (struct der_element){.tag = DER_IA5_STRING, .content = name.content};
            count++;
        }
    }
    return count;
}

bool tls_identity_of(const struct certificate *leaf, uint64_t field, struct tls_identity *identity,
                     struct writer *why)
{
    bool is_uri = field == CONFIG_IDENTITY_SAN_URI;
    const char *noun = is_uri ? "SAN URI" : "common name";
    struct der_element name = leaf->common_name;
    unsigned count = is_uri ? find_uris(leaf, &name) : leaf->common_name_count;
    if (count != 1) {
        return refuse(why, "it has %u %ss, and tls.identity_field needs exactly one", count, noun);
    }
    struct writer text = writer_of(BUFFER_OF(identity->text));
    if (!der_write_as_utf8(&text, name) || !writer_ok(&text) || text.size == 0 ||
        !text_is_printable(writer_bytes(&text))) {
        return refuse(why, "its %s (tls.identity_field) is not 1 to %d bytes of printable text",
                      noun, CONFIG_MAX_IDENTITY_SIZE);
    }
    identity->size = text.size;
    return true;
}

static enum tls_alert judge(const struct chain_policy *policy, const struct certificate *sent,
                            size_t count, struct tls_admission *admission, struct writer *why)
{
    static const enum tls_alert alerts[] = {
        [CHAIN_UNKNOWN_ISSUER] = ALERT_UNKNOWN_CA,
        [CHAIN_OUT_OF_DATE] = ALERT_CERTIFICATE_EXPIRED,
        [CHAIN_REVOKED] = ALERT_CERTIFICATE_REVOKED,
        [CHAIN_UNSUITABLE] = ALERT_UNSUPPORTED_CERTIFICATE,
    };
    enum chain_verdict verdict = chain_verify(policy, sent, count, &admission->path, why);
    if (verdict != CHAIN_VALID) {
        return alerts[verdict];
    }
    uint64_t field = policy->config->tls_identity_field;
    return tls_identity_of(sent, field, &admission->identity, why) ? ALERT_NONE
                                                                   : ALERT_BAD_CERTIFICATE;
}

static bool parse_chain(struct config_list chain, struct certificate *sent, struct writer *why)
{
    if (chain.count > CHAIN_MAX_CERTIFICATES) {
        return refuse(why, "the client sent more than %d certificates", CHAIN_MAX_CERTIFICATES);
    }
    for (size_t i = 0; i < chain.count; i++) {
        if (!certificate_parse(chain.items[i], &sent[i])) {
            return refuse(why, "the client's certificate %zu is not valid X.509", i + 1);
        }
    }
    return true;
}

enum tls_alert tls_admit(const struct config *config, const struct tls_issuers *issuers,
                         struct config_list chain, int64_t now, struct tls_admission *admission,
                         struct writer *why)
{
    *admission = (struct tls_admission){.path = CHAIN_EMPTY_PATH};
    if (config->tls_client_auth == CONFIG_CLIENT_AUTH_PASSWORD) {
        return ALERT_NONE; /* a certificate is not asked for, so it is never shown */
    }
    if (chain.count == 0) {
        if (config->tls_client_auth == CONFIG_CLIENT_AUTH_EITHER) {
            return ALERT_NONE;
        }
        write_string(why, "the client sent no certificate; it needs one from a CA in "
                          "trust.operational, as tls.client_auth is \"certificate\"");
        return ALERT_CERTIFICATE_REQUIRED;
    }
    struct certificate sent[CHAIN_MAX_CERTIFICATES];
    if (!parse_chain(chain, sent, why)) {
        return ALERT_BAD_CERTIFICATE;
    }
    struct writer before = *why;
    write_string(why, "client certificate ");
    certificate_write_name(why, sent->subject);
    write_string(why, ": ");
    struct chain_policy policy = chain_policy_of(config, NULL, now);
    if (issuers != NULL) {
        policy.anchors = issuers->anchors;
        policy.tables = issuers->tables;
    }
    enum tls_alert alert = judge(&policy, sent, chain.count, admission, why);
    if (alert == ALERT_NONE) {
        *why = before;
    }
    return alert;
}
