/*
 * Who gets in, and what they may do. These are pure functions of the configuration, so that
 * `urmqtt-config explain` gives the broker's own answers. What stands in the way is named by the
 * key that governs it.
 */
#pragma once

#include "cfgformat/schema.h"
#include "kernel/access/filter.h"

/* An identity is a name together with one of these. */
enum proof {
    PROOF_CERTIFICATE, /* under trust.operational */
    PROOF_BOOTSTRAP,   /* under trust.bootstrap */
    PROOF_PASSWORD,    /* over TLS */
    PROOF_PLAIN,       /* any login on the plain listener */
};

/* Only PROOF_CERTIFICATE gives a role. Each adds to a device's rights. */
enum role {
    ROLE_SERVICE = 1,
    ROLE_OPERATOR = 2,
    ROLE_CONTROL = 4
};

/* The reserved topics that can be published to. No subscriber sees such a message. */
#define TOPIC_CONSOLE_IN "$SYS/console/in"
#define TOPIC_QUESTIONS "$SYS/ask/" /* and one more level */
#define TOPIC_CONTROL "$urmqtt/control"

/* Where the answers come, to the client that asked and no other. */
#define TOPIC_ANSWERS "$SYS/answer/"
#define TOPIC_CONTROL_ANSWER "$urmqtt/answer"

struct subject {
    struct placeholders names;
    enum proof proof;
    unsigned roles;
};

/* What the transport and a CONNECT tell about a client. */
struct applicant {
    enum proof proof; /* PROOF_PASSWORD for TLS without a certificate */
    struct bytes certified_name;
    uint32_t address;
    struct bytes client_id; /* may be empty */
    bool has_user_name;
    struct bytes user_name;
};

enum admission_verdict {
    ADMISSION_GRANTED,
    ADMISSION_NEEDS_PASSWORD, /* granted if the password is that of the account `identity` */
    ADMISSION_BAD_LOGIN,
    ADMISSION_BAD_CLIENT_ID,
    ADMISSION_FORBIDDEN,
};

struct admission {
    enum admission_verdict verdict;
    struct bytes identity; /* unless refused: 1 to CONFIG_MAX_IDENTITY_SIZE printable bytes */
    const struct config_key *key; /* if refused */
};

/* Whether plaintext.allow_from lets this address send a SYN to the plain listener. */
bool access_allows_plain_from(const struct config *config, uint32_t address);

/*
 * A refusal writes its cause to `why`, without the key's name. The verdict never depends on whether
 * an account exists.
 */
struct admission access_admit(const struct config *config, const struct applicant *applicant,
                              struct writer *why);

/* The last step, once the identity is proved: the registry. NULL if it may come in. */
const struct config_key *access_bars(const struct config *config, const struct subject *who);

/* How a client came by its identity. */
struct entrance {
    uint32_t address;
    bool has_assigned_id;
    bool gave_password;
};

/*
 * Both of those again, for a client that was admitted under another configuration. Whether its
 * certificate or password would still do is not asked.
 */
const struct config_key *access_bars_staying(const struct config *config, const struct subject *who,
                                             struct entrance entrance);

unsigned access_roles(const struct config *config, struct bytes identity, enum proof proof);

/* Each is NULL if it may. They run for every message, so they take O(log n) in the rules. */
const struct config_key *access_bars_publishing(const struct config *config,
                                                const struct subject *who, struct bytes topic);
const struct config_key *access_bars_reading(const struct config *config, const struct subject *who,
                                             struct bytes topic);

/*
 * NULL if the subscription is accepted. Then `*needs_checks` tells whether it reaches beyond what
 * may be read, so that each message must pass access_bars_reading().
 */
const struct config_key *access_bars_subscribing(const struct config *config,
                                                 const struct subject *who, struct bytes filter,
                                                 bool *needs_checks);
