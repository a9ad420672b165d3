#include "urmqtt-config/lib/explain.h"

#include <inttypes.h>

#include "cfgformat/account.h"
#include "kernel/access/topic_limit.h"
#include "kernel/tls/identity.h"

enum {
    MAX_REASON_SIZE = 4096 /* two filters and two ids at their longest, and the words between */
};

struct hearing {
    const struct config *config;
    const struct inquiry *inquiry;
    struct subject *who;
    struct answer *answer;
    struct writer why;
};

/* For `return refuse_by(...)`. */
#define refuse_by(hearing, obstacle, ...) \
    ((hearing)->answer->key = (obstacle), refuse(&(hearing)->why, __VA_ARGS__))

static const struct config_key *key_of_alert(enum tls_alert alert)
{
    switch (alert) {
    case ALERT_CERTIFICATE_REQUIRED:
        return CONFIG_KEY(tls_client_auth);
    case ALERT_CERTIFICATE_REVOKED:
        return CONFIG_KEY(tls_revocation_list);
    case ALERT_BAD_CERTIFICATE:
        return CONFIG_KEY(tls_identity_field);
    default:
        return CONFIG_KEY(trust_operational);
    }
}

static bool shake_hands(struct hearing *hearing, int64_t now, struct tls_admission *handshake,
                        struct applicant *applicant)
{
    enum tls_alert alert =
        tls_admit(hearing->config, NULL, hearing->inquiry->chain, now, handshake, &hearing->why);
    if (alert != ALERT_NONE) {
        hearing->answer->key = key_of_alert(alert);
        return false;
    }
    applicant->certified_name = bytes_at(handshake->identity.text, handshake->identity.size);
    applicant->proof = handshake->identity.size == 0  ? PROOF_PASSWORD
                       : handshake->path.is_bootstrap ? PROOF_BOOTSTRAP
                                                      : PROOF_CERTIFICATE;
    if (applicant->proof == PROOF_PASSWORD && hearing->inquiry->chain.count > 0) {
        write_string(&hearing->why, "no certificate is asked for; ");
    }
    return true;
}

static void describe_login(struct hearing *hearing, enum admission_verdict verdict)
{
    const struct subject *who = hearing->who;
    const struct config_key **key = &hearing->answer->key;
    struct writer *why = &hearing->why;
    write_format(why, "it is \"%.*s\" ", BYTES_ARG(who->names.identity));
    if (verdict == ADMISSION_NEEDS_PASSWORD) {
        *key = CONFIG_KEY(accounts_file);
        write_string(why, "if it gives that account's password");
    } else if (who->proof == PROOF_PLAIN) {
        bool by_address = hearing->config->plaintext_auth == CONFIG_PLAIN_AUTH_IP;
        *key = by_address ? CONFIG_KEY(plaintext_ip_identities)
                          : CONFIG_KEY(plaintext_anonymous_identity);
        write_string(why, by_address ? "by its address" : "like every anonymous client");
    } else {
        bool is_bootstrap = who->proof == PROOF_BOOTSTRAP;
        *key = is_bootstrap ? CONFIG_KEY(trust_bootstrap) : CONFIG_KEY(trust_operational);
        write_format(why, "by its %scertificate", is_bootstrap ? "bootstrap " : "");
    }
    write_string(why, who->roles & ROLE_SERVICE ? ", and a service" : "");
    write_string(why, who->roles & ROLE_OPERATOR ? ", and an operator" : "");
    if (verdict == ADMISSION_GRANTED && hearing->inquiry->user_name.size > 0) {
        write_string(why, "; the user name is ignored");
    }
}

static bool may_connect(struct hearing *hearing, int64_t now, struct tls_admission *handshake)
{
    const struct config *config = hearing->config;
    const struct inquiry *inquiry = hearing->inquiry;
    struct applicant applicant = {.proof = PROOF_PLAIN,
                                  .address = inquiry->address,
                                  .client_id = inquiry->client_id,
                                  .has_user_name = inquiry->user_name.size > 0,
                                  .user_name = inquiry->user_name};
    if (!inquiry->is_plain && !shake_hands(hearing, now, handshake, &applicant)) {
        return false;
    }
    struct admission admission = access_admit(config, &applicant, &hearing->why);
    if (admission.key != NULL) {
        hearing->answer->key = admission.key;
        return false;
    }
    struct bytes identity = admission.identity;
    if (admission.verdict == ADMISSION_NEEDS_PASSWORD &&
        account_find(config->accounts_file, identity).size == 0) {
        return refuse_by(hearing, CONFIG_KEY(accounts_file), "there is no account \"%.*s\"",
                         BYTES_ARG(identity));
    }
    struct bytes client_id = inquiry->client_id.size > 0 ? inquiry->client_id : identity;
    *hearing->who = (struct subject){
        {identity, client_id}, applicant.proof, access_roles(config, identity, applicant.proof)};
    const struct config_key *obstacle = access_bars(config, hearing->who);
    if (obstacle != NULL) {
        return refuse_by(hearing, obstacle, "\"%.*s\" is not on the allowlist",
                         BYTES_ARG(identity));
    }
    describe_login(hearing, admission.verdict);
    return true;
}

static bool is_within_limits(struct hearing *hearing, struct bytes topic)
{
    const struct config *config = hearing->config;
    if (!utf8_is_valid(topic)) {
        return refuse_by(hearing, NULL, "it is not UTF-8");
    }
    const struct config_key *limit = access_topic_limit(config, topic);
    bool is_too_long = limit == CONFIG_KEY(limits_max_topic_len);
    return limit == NULL ||
           refuse_by(hearing, limit, "it has %zu %s, and the limit is %" PRIu64,
                     is_too_long ? topic.size : topic_count_levels(topic),
                     is_too_long ? "bytes" : "levels", config_get(config, limit).number);
}

static void write_clause(struct writer *out, struct clause clause)
{
    write_format(out, "\"%.*s\"", BYTES_ARG(clause.filter));
    if (clause.id.size > 0) {
        write_format(out, " for \"%.*s\"", BYTES_ARG(clause.id));
    }
}

/* The two usual surprises: a name that fills no level, and a name that is not enough. */
static void write_hint(struct hearing *hearing, enum deed deed, struct bytes filter)
{
    struct subject certified = *hearing->who;
    struct bytes identity = certified.names.identity;
    certified.proof = PROOF_CERTIFICATE;
    certified.roles = access_roles(hearing->config, identity, PROOF_CERTIFICATE);
    if (ruling_on(hearing->config, &certified, deed, filter).kind == RULING_GRANTED) {
        write_string(&hearing->why, "; with an operational certificate, that name could");
    } else if (bytes_contain(identity, '/') || topic_has_wildcard(identity)) {
        write_string(&hearing->why, "; {id} matches nothing, as the identity has /, + or #");
    }
}

static bool may_do(struct hearing *hearing, enum deed deed, struct bytes filter)
{
    struct ruling ruling = ruling_on(hearing->config, hearing->who, deed, filter);
    struct writer *why = &hearing->why;
    hearing->answer->key = ruling.key;
    hearing->answer->clause = ruling.clause;
    switch (ruling.kind) {
    case RULING_GRANTED:
        write_string(why, "granted by ");
        write_clause(why, ruling.clause);
        if (ruling.exception.filter.size > 0) {
            write_string(why, ", but for what acl.rule denies, such as ");
            write_clause(why, ruling.exception);
        }
        return true;
    case RULING_DENIED:
        write_string(why, "denied by ");
        write_clause(why, ruling.clause);
        break;
    case RULING_RESERVED:
        write_string(
            why,
            "$SYS and $urmqtt are the broker's own; only operators may read $SYS, and ask there, "
            "and only control.service_ids may send commands");
        break;
    case RULING_NOT_GRANTED:
        write_string(why, hearing->who->proof == PROOF_BOOTSTRAP
                              ? "a bootstrap certificate gives only \"provision/{id}/#\""
                          : topic_has_wildcard(filter) ? "no one filter or rule grants all of it"
                                                       : "no filter or rule grants it");
        write_hint(hearing, deed, filter);
        break;
    }
    return false;
}

static bool may_publish(struct hearing *hearing, struct bytes topic)
{
    if (!topic_name_is_valid(topic)) {
        return refuse_by(hearing, NULL, "a message's topic cannot hold + or #");
    }
    if (!is_within_limits(hearing, topic)) {
        return false;
    }
    if (may_do(hearing, DEED_PUBLISH, topic)) {
        return true;
    }
    if (hearing->config->acl_denied_publish == CONFIG_DENIED_PUBLISH_DROP) {
        write_string(&hearing->why, "; acl.denied_publish drops it without telling the client");
    }
    return false;
}

/* MQTT 5.0, 4.8.2: rights apply to what follows $share/GROUP/. */
static bool remove_share(struct hearing *hearing, struct bytes *filter)
{
    if (!topic_is_shared(*filter)) {
        return true;
    }
    *filter = topic_shared_filter(*filter);
    if (filter->size == 0) {
        return refuse_by(hearing, NULL, "write $share/GROUP/FILTER, with no wildcard in the group");
    }
    return hearing->config->mqtt5_shared_subscriptions ||
           refuse_by(hearing, CONFIG_KEY(mqtt5_shared_subscriptions),
                     "shared subscriptions are off");
}

static bool may_subscribe(struct hearing *hearing, struct bytes filter)
{
    if (!topic_filter_is_valid(filter)) {
        return refuse_by(hearing, NULL, "it is no filter; let + fill a level, and # the last one");
    }
    if (!is_within_limits(hearing, filter) || !remove_share(hearing, &filter)) {
        return false;
    }
    bool allowed = may_do(hearing, DEED_READ, filter);
    bool needs_checks = false;
    bool accepted = !access_bars_subscribing(hearing->config, hearing->who, filter, &needs_checks);
    hearing->answer->filtered = accepted && needs_checks;
    if (accepted && !allowed) {
        write_string(&hearing->why, "; acl.denied_subscribe accepts it all the same, "
                                    "and delivers only what may be read");
    }
    return allowed;
}

static void begin_answer(struct hearing *hearing, struct explanation *out, const char *action,
                         struct bytes topic)
{
    hearing->answer = &out->answers[out->count++];
    *hearing->answer = (struct answer){.action = action, .topic = topic};
    hearing->why.size = 0;
}

static void end_answer(struct hearing *hearing, struct explanation *out, struct arena *arena,
                       bool allowed)
{
    struct bytes reason = writer_bytes(&hearing->why);
    uint8_t *copy = arena_allocate(arena, reason.size, 1);
    if (copy != NULL) {
        bytes_copy(copy, reason);
        hearing->answer->reason = bytes_at(copy, reason.size);
    }
    hearing->answer->allowed = allowed;
    out->all_allowed &= allowed;
}

bool explain(const struct workshop *workshop, const struct config *config,
             const struct inquiry *inquiry, struct explanation *out)
{
    struct arena *arena = workshop->arena;
    size_t most = 1 + inquiry->publish.count + inquiry->subscribe.count;
    *out = (struct explanation){.answers = arena_allocate(arena, most, sizeof *out->answers),
                                .all_allowed = true};
    struct tls_admission *handshake = arena_allocate(arena, 1, sizeof *handshake);
    if (out->answers == NULL || handshake == NULL) {
        return diagnose_no_memory(workshop->diagnostics, NOWHERE);
    }
    uint8_t room[MAX_REASON_SIZE];
    struct hearing hearing = {config, inquiry, &out->who, .why = writer_of(BUFFER_OF(room))};
    begin_answer(&hearing, out, "connect", BYTES(""));
    bool is_in = may_connect(&hearing, workshop->now, handshake);
    end_answer(&hearing, out, arena, is_in);
    for (size_t i = 0; is_in && i < inquiry->publish.count; i++) {
        begin_answer(&hearing, out, "publish", inquiry->publish.items[i]);
        end_answer(&hearing, out, arena, may_publish(&hearing, inquiry->publish.items[i]));
    }
    for (size_t i = 0; is_in && i < inquiry->subscribe.count; i++) {
        begin_answer(&hearing, out, "subscribe", inquiry->subscribe.items[i]);
        end_answer(&hearing, out, arena, may_subscribe(&hearing, inquiry->subscribe.items[i]));
    }
    return !arena->exhausted || diagnose_no_memory(workshop->diagnostics, NOWHERE);
}
