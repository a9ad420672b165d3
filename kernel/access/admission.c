/* Who a client is, and whether it gets in. */
#include "cfgformat/prefix.h"
#include "cfgformat/rules.h"
#include "cfgformat/text.h"
#include "kernel/access/access.h"

enum {
    MAX_QUOTED_SIZE = 64
};

/* One search for the name and one for each of its prefixes. It runs once for each login. */
static bool is_listed(struct config_list patterns, struct bytes identity)
{
    uint8_t room[CONFIG_MAX_IDENTITY_SIZE];
    bool listed = config_set_contains(patterns, identity);
    for (size_t size = 0; !listed && size <= identity.size && size < sizeof room; size++) {
        if (size > 0) {
            room[size - 1] = identity.data[size - 1];
        }
        room[size] = '*';
        listed = config_set_contains(patterns, bytes_at(room, size + 1));
    }
    return listed;
}

unsigned access_roles(const struct config *config, struct bytes identity, enum proof proof)
{
    if (proof != PROOF_CERTIFICATE) {
        return 0;
    }
    return (is_listed(config->acl_service_ids, identity) ? ROLE_SERVICE : 0) |
           (is_listed(config->acl_operator_ids, identity) ? ROLE_OPERATOR : 0) |
           (is_listed(config->control_service_ids, identity) ? ROLE_CONTROL : 0);
}

const struct config_key *access_bars(const struct config *config, const struct subject *who)
{
    if (config->registry_deny.count > 0 && is_listed(config->registry_deny, who->names.identity)) {
        return CONFIG_KEY(registry_deny);
    }
    bool may_enter = config->registry_mode == CONFIG_REGISTRY_OPEN ||
                     (who->roles & ROLE_OPERATOR) ||
                     is_listed(config->registry_allow, who->names.identity);
    return may_enter ? NULL : CONFIG_KEY(registry_allow);
}

bool access_allows_plain_from(const struct config *config, uint32_t address)
{
    return config->plaintext_enabled && prefix_find(config->plaintext_allow_from, address).size > 0;
}

static struct admission refusal(enum admission_verdict verdict, const struct config_key *key,
                                struct writer *why, const char *cause)
{
    write_string(why, cause);
    return (struct admission){.verdict = verdict, .key = key};
}

static struct admission granted_as(struct bytes identity)
{
    return (struct admission){.verdict = ADMISSION_GRANTED, .identity = identity};
}

/* `demand` is the key that asks for a password. */
static struct admission admit_user(const struct applicant *applicant,
                                   const struct config_key *demand, struct writer *why)
{
    struct writer unheard = writer_counting();
    if (!applicant->has_user_name) {
        return refusal(ADMISSION_BAD_LOGIN, demand, why, "it gave no user name");
    }
    if (!config_check_name(applicant->user_name, &unheard)) {
        return refusal(ADMISSION_BAD_LOGIN, CONFIG_KEY(accounts_file), why,
                       "its user name is not 1 to 255 bytes of printable text");
    }
    return (struct admission){.verdict = ADMISSION_NEEDS_PASSWORD,
                              .identity = applicant->user_name};
}

static struct admission admit_plain(const struct config *config, const struct applicant *applicant,
                                    struct writer *why)
{
    if (!config->plaintext_enabled) {
        return refusal(ADMISSION_FORBIDDEN, CONFIG_KEY(plaintext_enabled), why,
                       "the plain listener is off");
    }
    if (!access_allows_plain_from(config, applicant->address)) {
        return refusal(ADMISSION_FORBIDDEN, CONFIG_KEY(plaintext_allow_from), why,
                       "its address is in none of the listed networks");
    }
    if (config->plaintext_auth == CONFIG_PLAIN_AUTH_PASSWORD) {
        return admit_user(applicant, CONFIG_KEY(plaintext_auth), why);
    }
    if (config->plaintext_auth == CONFIG_PLAIN_AUTH_ANONYMOUS) {
        return granted_as(config->plaintext_anonymous_identity);
    }
    struct bytes item = prefix_find(config->plaintext_ip_identities, applicant->address);
    return item.size > 0 ? granted_as(bytes_after(item, PREFIX_SIZE))
                         : refusal(ADMISSION_FORBIDDEN, CONFIG_KEY(plaintext_ip_identities), why,
                                   "its address has no identity");
}

static struct admission identify(const struct config *config, const struct applicant *applicant,
                                 struct writer *why)
{
    if (applicant->proof == PROOF_PLAIN) {
        return admit_plain(config, applicant, why);
    }
    if (applicant->proof != PROOF_PASSWORD) {
        return granted_as(applicant->certified_name);
    }
    if (config->tls_client_auth == CONFIG_CLIENT_AUTH_CERTIFICATE) {
        return refusal(ADMISSION_FORBIDDEN, CONFIG_KEY(tls_client_auth), why,
                       "it showed no certificate");
    }
    return admit_user(applicant, CONFIG_KEY(tls_client_auth), why);
}

struct admission access_admit(const struct config *config, const struct applicant *applicant,
                              struct writer *why)
{
    struct admission admission = identify(config, applicant, why);
    /* Such a client never learns its identity, and shares it with others. */
    bool is_assigned = applicant->proof == PROOF_PLAIN && admission.verdict == ADMISSION_GRANTED;
    if (admission.key != NULL || is_assigned || config->acl_client_id == CONFIG_CLIENT_ID_ANY ||
        applicant->client_id.size == 0 || bytes_equal(applicant->client_id, admission.identity)) {
        return admission;
    }
    write_format(why, "the client id %.*s is not its identity",
                 BYTES_ARG(bytes_head(applicant->client_id, MAX_QUOTED_SIZE)));
    return (struct admission){.verdict = ADMISSION_BAD_CLIENT_ID, .key = CONFIG_KEY(acl_client_id)};
}

const struct config_key *access_bars_staying(const struct config *config, const struct subject *who,
                                             struct entrance entrance)
{
    struct applicant applicant = {
        .proof = who->proof,
        .certified_name = who->names.identity,
        .address = entrance.address,
        .client_id = entrance.has_assigned_id ? BYTES("") : who->names.client_id,
        .has_user_name = entrance.gave_password,
        .user_name = who->names.identity,
    };
    struct writer unheard = writer_counting();
    struct admission admission = access_admit(config, &applicant, &unheard);
    if (admission.key != NULL) {
        return admission.key;
    }
    return bytes_equal(admission.identity, who->names.identity) ? access_bars(config, who)
                                                                : CONFIG_KEY(plaintext_auth);
}
