/*
 * Finds the connections that a new configuration shuts out, with 46 bits for each.
 *
 * All that certificates from one issuer have in common is kept once, as a lineage. A connection has
 * that lineage's number, and a keyed hash of its serial number. So a revocation also cuts each
 * other client of that issuer with a chance of 2^-36, and that one simply comes back.
 */
#pragma once

#include "kernel/base/siphash.h"
#include "kernel/tls/identity.h"
#include "kernel/tls/tls.h"

enum {
    LINEAGE_NONE,          /* it showed no certificate */
    LINEAGE_UNKNOWN = 1023 /* there was no room, so any revocation or change of trust cuts it */
};

/* Under which a chain was admitted. */
struct terms {
    uint64_t trust; /* the start of tls_trust_digest() */
    uint64_t identity_field;
};

struct lineage {
    uint64_t hash;
    size_t connections;
    uint64_t issuer; /* as in an item of tls.revocation_list */
    struct terms terms;
    struct chain_path path; /* without the last serial number */
    const struct config_key *barred_by;
};

struct standings {
    struct siphash_key key;
    struct lineage *lineages[LINEAGE_UNKNOWN];
    struct lineage usual; /* room for one, which is all that most fleets have */
    unsigned highest;     /* that has ever been used */

    /* Of the change that is under way. */
    const struct config_key *bars_unknown;
    uint64_t *revoked; /* a hash set of what it adds to the list; or NULL */
    size_t revoked_mask;
};

void standings_init(struct standings *standings, struct bytes seed);

/* The steps of a change, as in tls.h. */
bool standings_prepare(struct tls_server *server, const struct config *next);
void standings_judge(struct tls_server *server);
void standings_settle(struct tls_server *server);

struct terms standing_terms(const struct tls_server *server);

/* The key by which a path that was admitted under those terms is refused now; or NULL. */
const struct config_key *standing_bars(const struct tls_server *server,
                                       const struct chain_path *path, struct terms terms);

/* For an admission that stands. */
void standing_note(struct tls_server *server, struct tls_connection *connection,
                   const struct chain_path *path);
void standing_forget(struct tls_server *server, struct tls_connection *connection);
