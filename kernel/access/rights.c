/* What an admitted client may do with topics. */
#include "cfgformat/access_rule.h"
#include "kernel/access/ruling.h"

struct question {
    const struct config *config;
    const struct subject *who;
    enum deed deed;
    struct bytes filter;
};

static struct ruling ruling_of_list(const struct question *question, const struct config_key *key,
                                    struct config_list filters)
{
    for (size_t i = 0; i < filters.count; i++) {
        if (filter_covers(filters.items[i], question->filter, &question->who->names)) {
            return (struct ruling){RULING_GRANTED, key, .clause.filter = filters.items[i]};
        }
    }
    return (struct ruling){.kind = RULING_NOT_GRANTED, .key = key};
}

#define RULING_OF_KEY(question, field) \
    ruling_of_list(question, CONFIG_KEY(field), (question)->config->field)

static struct ruling ruling_of_lists(const struct question *question)
{
    static const struct bytes provisioning = BYTES_INIT("provision/{id}/#");
    bool reads = question->deed == DEED_READ;
    if (question->who->proof == PROOF_BOOTSTRAP) {
        return ruling_of_list(question, CONFIG_KEY(trust_bootstrap),
                              (struct config_list){&provisioning, 1});
    }
    if (question->who->proof == PROOF_PLAIN) {
        return reads ? RULING_OF_KEY(question, plaintext_acl_subscribe)
                     : RULING_OF_KEY(question, plaintext_acl_publish);
    }
    struct ruling ruling = reads ? RULING_OF_KEY(question, acl_device_subscribe)
                                 : RULING_OF_KEY(question, acl_device_publish);
    if (ruling.kind == RULING_GRANTED || !(question->who->roles & ROLE_SERVICE)) {
        return ruling;
    }
    return reads ? RULING_OF_KEY(question, acl_service_subscribe)
                 : RULING_OF_KEY(question, acl_service_publish);
}

static struct ruling ruling_on_reserved(const struct question *question)
{
    static const struct {
        enum role role;
        enum deed deed;
        struct bytes filter;
    } grants[] = {
        {ROLE_OPERATOR, DEED_READ, BYTES_INIT("$SYS/#")},
        {ROLE_OPERATOR, DEED_PUBLISH, BYTES_INIT(TOPIC_CONSOLE_IN)},
        {ROLE_OPERATOR, DEED_PUBLISH, BYTES_INIT(TOPIC_QUESTIONS "+")},
        {ROLE_CONTROL, DEED_READ, BYTES_INIT(TOPIC_CONTROL_ANSWER)},
        {ROLE_CONTROL, DEED_PUBLISH, BYTES_INIT(TOPIC_CONTROL)},
    };
    const struct config_key *key = bytes_start_with(question->filter, BYTES("$SYS"))
                                       ? CONFIG_KEY(acl_operator_ids)
                                       : CONFIG_KEY(control_service_ids);
    for (size_t i = 0; i < COUNT_OF(grants); i++) {
        if (question->deed == grants[i].deed && (question->who->roles & grants[i].role) &&
            filter_covers(grants[i].filter, question->filter, NULL)) {
            return (struct ruling){RULING_GRANTED, key, .clause.filter = grants[i].filter};
        }
    }
    return (struct ruling){.kind = RULING_RESERVED, .key = key};
}

/* The effects of a rule that bear on the question. */
struct concern {
    unsigned grant;
    unsigned deny;
};

/* A bootstrap certificate is a certificate for a deny, and nothing for a grant. */
static struct concern concern_of(const struct question *question, struct ruling so_far)
{
    enum proof proof = question->who->proof;
    unsigned via = proof == PROOF_PLAIN      ? RULE_VIA_PLAIN
                   : proof == PROOF_PASSWORD ? RULE_VIA_PASSWORD
                                             : RULE_VIA_CERTIFICATE;
    bool needs_grant = so_far.kind == RULING_NOT_GRANTED && proof != PROOF_BOOTSTRAP;
    unsigned grant = via << (question->deed == DEED_READ ? RULE_READ : RULE_WRITE);
    return (struct concern){needs_grant ? grant : 0, via << RULE_DENY};
}

static struct ruling apply_rules(const struct question *question, struct ruling ruling)
{
    const struct placeholders *names = &question->who->names;
    struct concern concern = concern_of(question, ruling);
    struct rule_search search = rule_search_of(question->config->acl_rule, names->identity);
    for (struct bytes item; (item = rule_search_next(&search)).size > 0;) {
        struct reader in = reader_of(item);
        struct bytes id = read_rule_id(&in);
        while (reader_more(&in)) {
            struct rule_entry entry = read_rule_entry(&in);
            struct clause clause = {entry.filter, id};
            if ((entry.effects & concern.deny) &&
                filter_overlaps(entry.filter, question->filter, names)) {
                if (filter_covers(entry.filter, question->filter, names)) {
                    return (struct ruling){RULING_DENIED, CONFIG_KEY(acl_rule), .clause = clause};
                }
                ruling.exception = clause;
            } else if ((entry.effects & concern.grant) &&
                       filter_covers(entry.filter, question->filter, names)) {
                ruling =
                    (struct ruling){RULING_GRANTED, CONFIG_KEY(acl_rule), clause, ruling.exception};
                concern.grant = 0;
            }
        }
    }
    return ruling;
}

struct ruling ruling_on(const struct config *config, const struct subject *who, enum deed deed,
                        struct bytes filter)
{
    struct question question = {config, who, deed, filter};
    struct ruling ruling =
        filter_is_reserved(filter) ? ruling_on_reserved(&question) : ruling_of_lists(&question);
    return ruling.kind == RULING_RESERVED ? ruling : apply_rules(&question, ruling);
}

static const struct config_key *obstacle_of(struct ruling ruling)
{
    return ruling.kind == RULING_GRANTED ? NULL : ruling.key;
}

const struct config_key *access_bars_publishing(const struct config *config,
                                                const struct subject *who, struct bytes topic)
{
    return obstacle_of(ruling_on(config, who, DEED_PUBLISH, topic));
}

const struct config_key *access_bars_reading(const struct config *config, const struct subject *who,
                                             struct bytes topic)
{
    return obstacle_of(ruling_on(config, who, DEED_READ, topic));
}

const struct config_key *access_bars_subscribing(const struct config *config,
                                                 const struct subject *who, struct bytes filter,
                                                 bool *needs_checks)
{
    struct ruling ruling = ruling_on(config, who, DEED_READ, filter);
    *needs_checks = ruling.kind != RULING_GRANTED || ruling.exception.filter.size > 0;
    return config->acl_denied_subscribe == CONFIG_DENIED_SUBSCRIBE_FILTER ? NULL
                                                                          : obstacle_of(ruling);
}
