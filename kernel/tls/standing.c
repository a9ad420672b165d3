#include "kernel/crypto/hkdf.h"
#include "kernel/tls/engine.h"

#define SERIAL_MARK_MASK ((UINT64_C(1) << 36) - 1)

void standings_init(struct standings *standings, struct bytes seed)
{
    struct digest key = hmac_of(seed, BYTES("urMQTT standings"));
    memcpy(standings->key.bytes, key.bytes, sizeof standings->key.bytes);
    wipe(&key, sizeof key);
}

struct terms standing_terms(const struct tls_server *server)
{
    return (struct terms){load_be(server->trust.bytes, 8), server->config->tls_identity_field};
}

/* ---- Paths ---- */

static bool passes_anchor(const struct chain_path *path, const struct certificate *anchors,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t mark = chain_key_mark(&anchors[i].key);
        for (size_t ca = 0; ca < path->ca_count; ca++) {
            if (path->ca_keys[ca] == mark) {
                return true;
            }
        }
    }
    return false;
}

static const struct config_key *bars_trust(const struct tls_server *server,
                                           const struct chain_path *path)
{
    const struct config *config = server->config;
    const struct certificate *anchors = server->parts.issuers.anchors;
    size_t bootstrap_count = config->trust_bootstrap.count;
    if (passes_anchor(path, anchors, bootstrap_count) != path->is_bootstrap) {
        return CONFIG_KEY(trust_bootstrap);
    }
    bool is_trusted = path->is_bootstrap || passes_anchor(path, anchors + bootstrap_count,
                                                          config->trust_operational.count);
    return is_trusted ? NULL : CONFIG_KEY(trust_operational);
}

static const struct config_key *bars_proof(const struct config *config, bool has_certificate)
{
    uint64_t excluding =
        has_certificate ? CONFIG_CLIENT_AUTH_PASSWORD : CONFIG_CLIENT_AUTH_CERTIFICATE;
    return config->tls_client_auth == excluding ? CONFIG_KEY(tls_client_auth) : NULL;
}

const struct config_key *standing_bars(const struct tls_server *server,
                                       const struct chain_path *path, struct terms terms)
{
    const struct config_key *key = bars_proof(server->config, path->ca_count > 0);
    if (key != NULL || path->ca_count == 0) {
        return key;
    }
    if (terms.identity_field != server->config->tls_identity_field) {
        return CONFIG_KEY(tls_identity_field);
    }
    if (chain_path_is_revoked(server->config->tls_revocation_list, path)) {
        return CONFIG_KEY(tls_revocation_list);
    }
    return terms.trust != standing_terms(server).trust ? bars_trust(server, path) : NULL;
}

/* ---- Lineages ---- */

static uint64_t issuer_of(struct bytes item)
{
    struct reader in = reader_of(item);
    return read_be64(&in);
}

static uint64_t serial_mark_of(const struct standings *standings, struct bytes item)
{
    return siphash(&standings->key, bytes_after(item, REVOCATION_ISSUER_SIZE)) & SERIAL_MARK_MASK;
}

/* Takes the last item off. It stays where it was. */
static struct bytes split_path(struct chain_path *path)
{
    struct bytes last = {0};
    for (struct reader in = reader_of(bytes_at(path->serials, path->serials_size));
         reader_more(&in);) {
        last = read_prefixed(&in, 1);
    }
    path->serials_size -= min_of(path->serials_size, 1 + last.size);
    return last;
}

static uint64_t hash_lineage(const struct standings *standings, const struct lineage *lineage)
{
    const struct chain_path *path = &lineage->path;
    const uint64_t parts[] = {
        lineage->issuer,
        lineage->terms.trust,
        path->is_bootstrap,
        siphash(&standings->key, bytes_at(path->ca_keys, path->ca_count * sizeof *path->ca_keys)),
        siphash(&standings->key, bytes_at(path->serials, path->serials_size)),
    };
    return siphash(&standings->key, BYTES_OF(parts));
}

/* The number of its like, which is made if there is none. */
static unsigned join_lineage(struct tls_server *server, const struct lineage *wanted)
{
    struct standings *standings = &server->standings;
    unsigned vacant = standings->highest + 1;
    for (unsigned number = standings->highest; number > LINEAGE_NONE; number--) {
        struct lineage *lineage = standings->lineages[number];
        if (lineage == NULL) {
            vacant = number;
        } else if (lineage->hash == wanted->hash && lineage->barred_by == NULL) {
            lineage->connections++;
            return number;
        }
    }
    if (vacant == LINEAGE_UNKNOWN) {
        return LINEAGE_UNKNOWN;
    }
    struct lineage *lineage = standings->usual.connections == 0
                                  ? &standings->usual
                                  : heap_allocate(server->heap, sizeof *lineage);
    if (lineage == NULL) {
        return LINEAGE_UNKNOWN;
    }
    *lineage = *wanted;
    standings->lineages[vacant] = lineage;
    standings->highest = max_of(standings->highest, vacant);
    return vacant;
}

void standing_note(struct tls_server *server, struct tls_connection *connection,
                   const struct chain_path *path)
{
    if (path->ca_count == 0) {
        return;
    }
    struct lineage lineage = {.connections = 1, .terms = standing_terms(server), .path = *path};
    struct bytes item = split_path(&lineage.path);
    lineage.issuer = issuer_of(item);
    lineage.hash = hash_lineage(&server->standings, &lineage);
    connection->serial_mark = serial_mark_of(&server->standings, item);
    connection->lineage = join_lineage(server, &lineage);
}

void standing_forget(struct tls_server *server, struct tls_connection *connection)
{
    if (connection->lineage == LINEAGE_NONE || connection->lineage == LINEAGE_UNKNOWN) {
        return;
    }
    struct lineage **place = &server->standings.lineages[connection->lineage];
    if (--(*place)->connections == 0) {
        heap_free(server->heap, *place != &server->standings.usual ? *place : NULL);
        *place = NULL;
    }
}

/* ---- A change ---- */

/* Where that certificate is in the set, or would be. */
static uint64_t *find_revoked(const struct standings *standings, uint64_t issuer,
                              uint64_t serial_mark, uint64_t *hash)
{
    const uint64_t parts[] = {issuer, serial_mark};
    *hash = siphash(&standings->key, BYTES_OF(parts)) | 1;
    size_t index = (*hash >> 1) & standings->revoked_mask;
    while (standings->revoked[index] != 0 && standings->revoked[index] != *hash) {
        index = (index + 1) & standings->revoked_mask;
    }
    return &standings->revoked[index];
}

static bool is_revoked(const struct standings *standings, uint64_t issuer, uint64_t serial_mark)
{
    uint64_t hash;
    return standings->revoked != NULL && *find_revoked(standings, issuer, serial_mark, &hash) != 0;
}

static bool add_revoked(struct tls_server *server, struct bytes item, size_t most)
{
    struct standings *standings = &server->standings;
    if (standings->revoked == NULL) {
        standings->revoked_mask = UINT64_MAX >> __builtin_clzll(2 * most);
        standings->revoked =
            heap_allocate(server->heap, (standings->revoked_mask + 1) * sizeof(uint64_t));
    }
    if (standings->revoked != NULL) {
        uint64_t hash;
        uint64_t *place =
            find_revoked(standings, issuer_of(item), serial_mark_of(standings, item), &hash);
        *place = hash;
    }
    return standings->revoked != NULL;
}

bool standings_prepare(struct tls_server *server, const struct config *next)
{
    struct config_list old = server->config->tls_revocation_list;
    struct config_list new = next->tls_revocation_list;
    size_t known = 0;
    for (size_t i = 0; i < new.count; i++) {
        int order = 1;
        while (known < old.count &&
               (order = config_compare_items(old.items[known], new.items[i])) < 0) {
            known++;
        }
        if (order != 0 && !add_revoked(server, new.items[i], new.count - i)) {
            return false;
        }
    }
    bool trusts_alike =
        bytes_equal(BYTES_OF(tls_trust_digest(next).bytes), BYTES_OF(server->trust.bytes));
    server->standings.bars_unknown = !trusts_alike ? CONFIG_KEY(trust_operational)
                                     : server->standings.revoked != NULL
                                         ? CONFIG_KEY(tls_revocation_list)
                                         : NULL;
    return true;
}

void standings_judge(struct tls_server *server)
{
    for (unsigned number = 1; number <= server->standings.highest; number++) {
        struct lineage *lineage = server->standings.lineages[number];
        if (lineage != NULL) {
            lineage->barred_by = standing_bars(server, &lineage->path, lineage->terms);
        }
    }
}

void standings_settle(struct tls_server *server)
{
    heap_free(server->heap, server->standings.revoked);
    server->standings.revoked = NULL;
    server->standings.bars_unknown = NULL;
}

const struct config_key *tls_bars(const struct tls_server *server,
                                  const struct tls_connection *connection)
{
    const struct standings *standings = &server->standings;
    if (connection->stage != STAGE_OPEN && connection->stage != STAGE_CLOSED) {
        return NULL;
    }
    if (connection->is_tls12 && server->config->tls_min_version != CONFIG_MIN_VERSION_1_2) {
        return CONFIG_KEY(tls_min_version);
    }
    if (connection->lineage == LINEAGE_NONE) {
        return bars_proof(server->config, false);
    }
    if (connection->lineage == LINEAGE_UNKNOWN) {
        return standings->bars_unknown;
    }
    const struct lineage *lineage = standings->lineages[connection->lineage];
    bool is_listed = is_revoked(standings, lineage->issuer, connection->serial_mark) ||
                     is_revoked(standings, 0, connection->serial_mark);
    return is_listed ? CONFIG_KEY(tls_revocation_list) : lineage->barred_by;
}
