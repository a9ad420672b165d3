/* Whether a client's certificates lead to a configured CA (RFC 5280 6). */
#pragma once

#include "cfgformat/revocation.h"
#include "kernel/crypto/key_tables.h"
#include "kernel/tls/certificate.h"

enum {
    CHAIN_MAX_CERTIFICATES = 8, /* that a client may send */
    CHAIN_MAX_CANDIDATES = 16,  /* issuers that one search tries, each for at most one signature */
};

struct chain_policy {
    const struct certificate *anchors; /* each has passed chain_check_anchor() */
    size_t anchor_count;
    struct config_list revoked;
    int64_t now;
    size_t bootstrap_count;      /* the first so many anchors are of trust.bootstrap */
    const struct config *config; /* from which each anchor is parsed, if `anchors` is NULL */
    struct key_tables *tables;   /* may be NULL; a CA is added once it has vouched */
};

/* What it takes to judge a valid path again later, without its certificates. */
struct chain_path {
    int64_t not_before; /* the span in which all of them are valid, the anchor included */
    int64_t not_after;
    bool is_bootstrap;
    uint8_t ca_count;
    uint64_t ca_keys[CHAIN_MAX_CERTIFICATES]; /* the chain_key_mark() of each, from the anchor on */
    size_t serials_size;
    /* For each, a byte of length and the item of tls.revocation_list that would revoke it. */
    uint8_t serials[(CHAIN_MAX_CERTIFICATES + 1) * (1 + REVOCATION_MAX_ITEM_SIZE)];
};

#define CHAIN_EMPTY_PATH {.not_before = INT64_MIN, .not_after = INT64_MAX}

enum chain_verdict {
    CHAIN_VALID,
    CHAIN_UNKNOWN_ISSUER,
    CHAIN_OUT_OF_DATE,
    CHAIN_REVOKED,
    CHAIN_UNSUITABLE, /* by its key, algorithm, extensions or purpose */
};

/* The anchors of a configuration are those of trust.bootstrap, then those of trust.operational. */
size_t chain_anchor_count(const struct config *config);
struct bytes chain_anchor_der(const struct config *config, size_t index);
bool chain_parse_anchor(const struct config *config, size_t index, struct certificate *anchor);
struct chain_policy chain_policy_of(const struct config *config, const struct certificate *anchors,
                                    int64_t now);

/* The start of the key's SHA-256. */
uint64_t chain_key_mark(const struct public_key *key);

/* Whether one of these DER certificates is for that key. */
bool chain_list_has_key(struct config_list certificates, const struct public_key *key);

/* Whether it can vouch for clients at some time. The reason reads as in "it is not a CA". */
bool chain_check_anchor(const struct certificate *anchor, struct writer *why);

/* sent[0] is the client's own. The others may come in any order, and need not all be of use. */
enum chain_verdict chain_verify(const struct chain_policy *policy, const struct certificate *sent,
                                size_t count, struct chain_path *path, struct writer *why);

/* Whether chain_verify() would still find that path valid, if the anchors have not changed. */
bool chain_path_stands(const struct chain_policy *policy, const struct chain_path *path);
bool chain_path_is_revoked(struct config_list revoked, const struct chain_path *path);
