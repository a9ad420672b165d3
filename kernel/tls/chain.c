#include "kernel/tls/chain.h"

#include <assert.h>

#include "cfgformat/calendar.h"
#include "cfgformat/text.h"
#include "kernel/crypto/sha256.h"

/* The anchors */

size_t chain_anchor_count(const struct config *config)
{
    return config->trust_bootstrap.count + config->trust_operational.count;
}

struct bytes chain_anchor_der(const struct config *config, size_t index)
{
    size_t first = config->trust_bootstrap.count;
    return index < first ? config->trust_bootstrap.items[index]
                         : config->trust_operational.items[index - first];
}

bool chain_parse_anchor(const struct config *config, size_t index, struct certificate *anchor)
{
    return certificate_parse(chain_anchor_der(config, index), anchor);
}

struct chain_policy chain_policy_of(const struct config *config, const struct certificate *anchors,
                                    int64_t now)
{
    return (struct chain_policy){
        .anchors = anchors,
        .anchor_count = chain_anchor_count(config),
        .revoked = config->tls_revocation_list,
        .now = now,
        .bootstrap_count = config->trust_bootstrap.count,
        .config = config,
    };
}

uint64_t chain_key_mark(const struct public_key *key)
{
    return load_be(sha256_of(key->point.size > 0 ? key->point : key->modulus).bytes, 8);
}

bool chain_list_has_key(struct config_list certificates, const struct public_key *key)
{
    for (size_t i = 0; i < certificates.count; i++) {
        struct certificate one;
        if (certificate_parse(certificates.items[i], &one) && public_key_equals(&one.key, key)) {
            return true;
        }
    }
    return false;
}

static const struct certificate *anchor_at(const struct chain_policy *policy, size_t index,
                                           struct certificate *room)
{
    if (policy->anchors != NULL) {
        return &policy->anchors[index];
    }
    if (!chain_parse_anchor(policy->config, index, room)) {
        *room = (struct certificate){0}; /* which has no name, and so issued nothing */
    }
    return room;
}

static const char *list_of_anchor(const struct chain_policy *policy, size_t index)
{
    return index < policy->bootstrap_count ? "trust.bootstrap" : "trust.operational";
}

/* What is asked of one certificate */

static bool is_self_issued(const struct certificate *certificate)
{
    return bytes_equal(certificate->issuer, certificate->subject);
}

static bool suits_client_chain(const struct certificate *certificate, struct writer *why)
{
    if (certificate->unsupported_extension.size > 0) {
        write_string(why, "it has name constraints or an unknown critical extension (");
        der_write_dotted(why, bytes_head(certificate->unsupported_extension, 32));
        return refuse(why, "), which the broker cannot honour");
    }
    if (!(certificate->purposes & PURPOSE_CLIENT)) {
        return refuse(why, "its extendedKeyUsage lacks clientAuth");
    }
    return public_key_is_usable(&certificate->key, why);
}

static bool has_checkable_signature(const struct certificate *certificate, struct writer *why)
{
    switch (certificate->signature_algorithm.kind) {
    case SIGNATURE_WEAK:
        return refuse(why, "it is signed with SHA-1 or MD5; issue it again with SHA-256");
    case SIGNATURE_UNKNOWN:
        return refuse(why, "it is signed with an unsupported algorithm; use ECDSA or RSA with "
                           "SHA-256, SHA-384 or SHA-512");
    default:
        return true;
    }
}

static bool suits_leaf(const struct certificate *leaf, struct writer *why)
{
    if (!(leaf->key_usage & KEY_USAGE_DIGITAL_SIGNATURE)) {
        return refuse(why, "its keyUsage lacks digitalSignature");
    }
    return suits_client_chain(leaf, why);
}

static bool suits_issuer(const struct certificate *issuer, bool is_anchor, struct writer *why)
{
    /* Version 1 cannot say that it is a CA. For a root, being configured says so. */
    bool is_old_root = is_anchor && issuer->version == 1 && is_self_issued(issuer);
    if (!issuer->is_ca && !is_old_root) {
        return refuse(why, "it is not a CA: basicConstraints must say CA:TRUE");
    }
    if (!(issuer->key_usage & KEY_USAGE_CERTIFICATE_SIGN)) {
        return refuse(why, "its keyUsage lacks keyCertSign");
    }
    return suits_client_chain(issuer, why);
}

bool chain_check_anchor(const struct certificate *anchor, struct writer *why)
{
    return suits_issuer(anchor, true, why);
}

static enum chain_verdict check_standing(const struct chain_policy *policy,
                                         const struct certificate *certificate, struct writer *why)
{
    if (revocation_list_has(policy->revoked, certificate->issuer, certificate->serial)) {
        write_string(why, "its serial number ");
        write_hex(why, bytes_head(certificate->serial, REVOCATION_MAX_SERIAL_SIZE + 1));
        write_string(why, " is in tls.revocation_list");
        return CHAIN_REVOKED;
    }
    bool has_expired = policy->now > certificate->not_after;
    if (has_expired || policy->now < certificate->not_before) {
        write_string(why, has_expired ? "it expired at " : "it is not valid before ");
        write_time(why, has_expired ? certificate->not_after : certificate->not_before);
        write_string(why, ", and the broker's clock says ");
        write_time(why, policy->now);
        return CHAIN_OUT_OF_DATE;
    }
    return CHAIN_VALID;
}

/* What is kept of a path */

/*
 * A bootstrap CA may itself lie under an operational root. Its clients stay bootstrap clients,
 * even if they get past the configured certificate by sending another for the same key; and it
 * is one too, if it connects with its own.
 */
static bool has_bootstrap_key(const struct chain_policy *policy, const struct certificate *holder)
{
    for (size_t i = 0; i < policy->bootstrap_count; i++) {
        struct certificate room;
        if (public_key_equals(&anchor_at(policy, i, &room)->key, &holder->key)) {
            return true;
        }
    }
    return false;
}

static void extend_path(struct chain_path *path, const struct certificate *certificate)
{
    if (certificate->not_before > path->not_before) {
        path->not_before = certificate->not_before;
    }
    if (certificate->not_after < path->not_after) {
        path->not_after = certificate->not_after;
    }
    uint8_t *entry = path->serials + path->serials_size;
    struct writer item = writer_of((struct buffer){entry + 1, REVOCATION_MAX_ITEM_SIZE});
    revocation_write(&item, certificate->issuer, certificate->serial);
    if (writer_ok(&item)) { /* no list can hold a longer serial number */
        entry[0] = item.size;
        path->serials_size += 1 + item.size;
    }
}

static void extend_path_by_ca(struct chain_path *path, const struct certificate *ca)
{
    assert(path->ca_count < COUNT_OF(path->ca_keys));
    path->ca_keys[path->ca_count++] = chain_key_mark(&ca->key);
    extend_path(path, ca);
}

bool chain_path_is_revoked(struct config_list revoked, const struct chain_path *path)
{
    struct reader serials = reader_of(bytes_at(path->serials, path->serials_size));
    while (reader_more(&serials)) {
        if (revocation_list_covers(revoked, read_prefixed(&serials, 1))) {
            return true;
        }
    }
    return !reader_ok(&serials);
}

bool chain_path_stands(const struct chain_policy *policy, const struct chain_path *path)
{
    return !chain_path_is_revoked(policy->revoked, path) && policy->now >= path->not_before &&
           policy->now <= path->not_after;
}

/*
 * The search for a path
 *
 * It goes depth first, up to an anchor by names alone, and checks signatures on the way back down.
 * So no key of a stranger's choosing is ever used. Of all dead ends, the first is reported.
 */

struct search {
    const struct chain_policy *policy;
    const struct certificate *sent;
    size_t count;
    struct chain_path *path;
    unsigned candidates_tried;
    enum chain_verdict verdict;
    struct writer *why;
    struct writer unheard;
};

/* A certificate whose issuer is sought. */
struct link {
    const struct certificate *certificate;
    unsigned used;          /* a bit for each sent certificate from the leaf up to here */
    unsigned intermediates; /* among those, as pathLenConstraint counts them */
};

/* Where to describe a dead end: nowhere, after the first. */
static struct writer *listener(struct search *search)
{
    return search->verdict == CHAIN_VALID ? search->why : &search->unheard;
}

static bool dead_end(struct search *search, enum chain_verdict verdict)
{
    if (search->verdict == CHAIN_VALID) {
        search->verdict = verdict;
    }
    return false;
}

static enum chain_verdict check_issuer(const struct chain_policy *policy, struct link below,
                                       const struct certificate *issuer, bool is_anchor,
                                       struct writer *why)
{
    if (!suits_issuer(issuer, is_anchor, why)) {
        return CHAIN_UNSUITABLE;
    }
    if (below.intermediates > issuer->path_length) {
        write_format(why, "its path length constraint allows %u CAs below it, and there are %u",
                     (unsigned)issuer->path_length, below.intermediates);
        return CHAIN_UNSUITABLE;
    }
    return check_standing(policy, issuer, why);
}

static void write_issuer_prefix(struct writer *why, const struct certificate *issuer)
{
    write_string(why, "CA ");
    certificate_write_name(why, issuer->subject);
    write_string(why, ": ");
}

static bool has_signed(const struct chain_policy *policy, const struct certificate *issuer,
                       const struct certificate *certificate)
{
    struct certificate with_table = *issuer;
    with_table.key.table = key_tables_find(policy->tables, &issuer->key);
    return certificate_is_signed_by(certificate, &with_table);
}

/* For an issuer that is an anchor in `list`, or, with NULL, is known to lead to one. */
static bool vouches_for(struct search *search, struct link below, const struct certificate *issuer,
                        const char *list)
{
    bool is_anchor = list != NULL;
    /* An unusable key verifies nothing, and check_issuer() has the better reason for that. */
    if (public_key_is_usable(&issuer->key, &search->unheard) &&
        !has_signed(search->policy, issuer, below.certificate)) {
        return false;
    }
    enum chain_verdict verdict =
        check_issuer(search->policy, below, issuer, is_anchor, &search->unheard);
    if (verdict == CHAIN_VALID) {
        key_tables_add(search->policy->tables, &issuer->key);
        return true;
    }
    struct writer *why = listener(search);
    write_issuer_prefix(why, issuer);
    check_issuer(search->policy, below, issuer, is_anchor, why);
    if (is_anchor) {
        write_format(why, " (this CA is in %s)", list);
    }
    return dead_end(search, verdict);
}

static bool is_worth_trying(struct search *search, const struct certificate *certificate,
                            const struct certificate *issuer)
{
    struct bytes wanted = certificate->authority_key_id;
    struct bytes offered = issuer->subject_key_id;
    return bytes_equal(certificate->issuer, issuer->subject) &&
           (wanted.size == 0 || offered.size == 0 || bytes_equal(wanted, offered)) &&
           ++search->candidates_tried <= CHAIN_MAX_CANDIDATES;
}

/* The list that has such an anchor, or NULL. */
static const char *list_with_name(const struct chain_policy *policy, struct bytes name)
{
    for (size_t i = 0; i < policy->anchor_count; i++) {
        struct certificate room;
        if (bytes_equal(anchor_at(policy, i, &room)->subject, name)) {
            return list_of_anchor(policy, i);
        }
    }
    return NULL;
}

static bool lacks_issuer(struct search *search, const struct certificate *certificate)
{
    struct writer *why = listener(search);
    bool is_leaf = certificate == search->sent;
    bool is_root = !is_leaf && is_self_issued(certificate);
    if (!is_leaf && !is_root) {
        write_issuer_prefix(why, certificate);
    }
    if (!is_root && !has_checkable_signature(certificate, why)) {
        return dead_end(search, CHAIN_UNSUITABLE);
    }
    write_string(why, "its issuer ");
    certificate_write_name(why, certificate->issuer);
    const char *list = list_with_name(search->policy, certificate->issuer);
    if (search->candidates_tried > CHAIN_MAX_CANDIDATES) {
        write_format(why, " was not found in %d tries", CHAIN_MAX_CANDIDATES);
    } else if (list != NULL) {
        write_format(why, " has another key than the CA of that name in %s", list);
    } else {
        write_string(why, " is not in trust.operational");
        write_string(why, search->policy->bootstrap_count > 0 ? " or trust.bootstrap" : "");
    }
    return dead_end(search, CHAIN_UNKNOWN_ISSUER);
}

static bool is_issued_by_anchor(struct search *search, struct link link)
{
    const struct chain_policy *policy = search->policy;
    for (size_t i = 0; i < policy->anchor_count; i++) {
        struct certificate room;
        const struct certificate *anchor = anchor_at(policy, i, &room);
        if (is_worth_trying(search, link.certificate, anchor) &&
            vouches_for(search, link, anchor, list_of_anchor(policy, i))) {
            *search->path = (struct chain_path)CHAIN_EMPTY_PATH;
            search->path->is_bootstrap = i < policy->bootstrap_count;
            extend_path_by_ca(search->path, anchor);
            return true;
        }
    }
    return false;
}

static bool leads_to_anchor(struct search *search, struct link link)
{
    if (is_issued_by_anchor(search, link)) {
        return true;
    }
    for (size_t i = 0; i < search->count; i++) {
        const struct certificate *issuer = &search->sent[i];
        if (link.used >> i & 1 || !is_worth_trying(search, link.certificate, issuer)) {
            continue;
        }
        struct link above = {issuer, link.used | 1U << i,
                             link.intermediates + !is_self_issued(issuer)};
        if (leads_to_anchor(search, above) && vouches_for(search, link, issuer, NULL)) {
            search->path->is_bootstrap |= has_bootstrap_key(search->policy, issuer);
            extend_path_by_ca(search->path, issuer);
            return true;
        }
    }
    return lacks_issuer(search, link.certificate);
}

enum chain_verdict chain_verify(const struct chain_policy *policy, const struct certificate *sent,
                                size_t count, struct chain_path *path, struct writer *why)
{
    assert(count >= 1 && count <= CHAIN_MAX_CERTIFICATES);
    if (!suits_leaf(sent, why)) {
        return CHAIN_UNSUITABLE;
    }
    enum chain_verdict standing = check_standing(policy, sent, why);
    if (standing != CHAIN_VALID) {
        return standing;
    }
    size_t size_before = why->size;
    struct search search = {
        .policy = policy, .sent = sent, .count = count, .path = path, .why = why};
    if (!leads_to_anchor(&search, (struct link){.certificate = sent, .used = 1})) {
        assert(search.verdict != CHAIN_VALID);
        return search.verdict;
    }
    path->is_bootstrap |= has_bootstrap_key(policy, sent);
    extend_path(path, sent);
    why->size = size_before;
    return CHAIN_VALID;
}
