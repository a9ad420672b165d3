#include "kernel/tls/tls12.h"

enum {
    FLIGHT_SIZE_BESIDE_CHAIN = SIGNATURE_MAX_SIZE + 512,
    MAX_MESSAGES_IN_FLIGHT = 5,
    CHAIN_ENTRY_OVERHEAD = 5,
    MAX_KEY_TABLES = 8,
    REPLY_SIZE_BESIDE_FLIGHT = 512, /* HelloRetryRequest, ServerHello and an alert, all at once */
};

_Static_assert(FLIGHT_SIZE_BESIDE_CHAIN >= TICKET_MAX_SIZE + 32, "a NewSessionTicket fits too");

static bool parse_item(struct config_list list, size_t index, struct certificate *certificate,
                       struct writer *why)
{
    return certificate_parse(list.items[index], certificate) ||
           refuse(why, "certificate %zu is not valid X.509", index + 1);
}

static bool check_chain(struct config_list chain, struct certificate *leaf, struct writer *why)
{
    if (chain.count == 0) {
        return refuse(why, "there is no certificate");
    }
    for (size_t i = 1; i < chain.count; i++) {
        struct certificate intermediate;
        if (!parse_item(chain, i, &intermediate, why)) {
            return false;
        }
    }
    return parse_item(chain, 0, leaf, why) && public_key_is_usable(&leaf->key, why);
}

static bool check_key(struct bytes der, const struct certificate *leaf, struct writer *why)
{
    struct private_key key;
    if (!private_key_parse(der, &key, why)) {
        return false;
    }
    if (!private_key_matches(&key, &leaf->key)) {
        write_string(why, "the key does not belong to the first certificate of tls.cert, ");
        certificate_write_name(why, leaf->subject);
        return false;
    }
    return true;
}

static bool check_anchors(struct config_list anchors, struct writer *why)
{
    for (size_t i = 0; i < anchors.count; i++) {
        struct certificate anchor;
        if (!parse_item(anchors, i, &anchor, why)) {
            return false;
        }
        struct writer unheard = writer_counting();
        if (!chain_check_anchor(&anchor, &unheard)) {
            certificate_write_name(why, anchor.subject);
            write_string(why, ": ");
            return chain_check_anchor(&anchor, why);
        }
    }
    return true;
}

static bool check_operational(const struct config *config, struct writer *why)
{
    if (config->trust_operational.count == 0 &&
        config->tls_client_auth != CONFIG_CLIENT_AUTH_PASSWORD) {
        return refuse(why, "there is no CA, so no certificate would be admitted");
    }
    return check_anchors(config->trust_operational, why);
}

/* It is the key that issues, so two certificates for one key are one CA. */
static bool check_bootstrap(const struct config *config, struct writer *why)
{
    if (!check_anchors(config->trust_bootstrap, why)) {
        return false;
    }
    for (size_t i = 0; i < config->trust_bootstrap.count; i++) {
        struct certificate anchor;
        chain_parse_anchor(config, i, &anchor);
        if (chain_list_has_key(config->trust_operational, &anchor.key)) {
            certificate_write_name(why, anchor.subject);
            return refuse(why, ": a CA with its key is in trust.operational too; keep it in one");
        }
    }
    return true;
}

const struct config_key *tls_check_credentials(const struct config *config, struct writer *why)
{
    struct certificate leaf;
    return !check_chain(config->tls_cert, &leaf, why) ? CONFIG_KEY(tls_cert)
           : !check_key(config->tls_key, &leaf, why)  ? CONFIG_KEY(tls_key)
           : !check_operational(config, why)          ? CONFIG_KEY(trust_operational)
           : !check_bootstrap(config, why)            ? CONFIG_KEY(trust_bootstrap)
                                                      : NULL;
}

static bool allocate_issuers(struct tls_issuers *issuers, struct heap *heap,
                             const struct config *config)
{
    size_t count = chain_anchor_count(config);
    issuers->anchors = heap_allocate(heap, max_of(count, 1) * sizeof *issuers->anchors);
    for (size_t i = 0; issuers->anchors != NULL && i < count; i++) {
        chain_parse_anchor(config, i, &issuers->anchors[i]);
    }
    /* For each anchor, and for an intermediate that its clients send. */
    issuers->tables = key_tables_create(heap, min_of(2 * count, MAX_KEY_TABLES));
    return issuers->anchors != NULL && issuers->tables != NULL;
}

static bool allocate_parts(struct tls_parts *parts, struct heap *heap, const struct config *config)
{
    size_t size = FLIGHT_SIZE_BESIDE_CHAIN;
    for (size_t i = 0; i < config->tls_cert.count; i++) {
        size += CHAIN_ENTRY_OVERHEAD + config->tls_cert.items[i].size;
    }
    size_t records = size / TLS_MIN_FRAGMENT_SIZE + MAX_MESSAGES_IN_FLIGHT;
    size += records * TLS_RECORD_HEADER_SIZE; /* the TLS 1.2 engine writes its flight as records */
    parts->flight = (struct buffer){heap_allocate(heap, size), size};

    size += records * TLS_RECORD_OVERHEAD + REPLY_SIZE_BESIDE_FLIGHT;
    parts->reply = (struct buffer){heap_allocate(heap, size), size};

    return parts->flight.data != NULL && parts->reply.data != NULL &&
           allocate_issuers(&parts->issuers, heap, config);
}

static void free_parts(struct tls_parts *parts, struct heap *heap)
{
    heap_free(heap, parts->issuers.tables);
    heap_free(heap, parts->issuers.anchors);
    heap_free(heap, parts->reply.data);
    heap_free(heap, parts->flight.data);
    *parts = (struct tls_parts){0};
}

bool tls_server_prepare(struct tls_server *server, const struct config *next)
{
    bool allows_1_2 = next->tls_min_version == CONFIG_MIN_VERSION_1_2;
    if (allows_1_2 && server->engine_room == NULL) {
        server->engine_room = heap_allocate(server->heap, tls12_engine_room_size());
    }
    return (server->engine_room != NULL || !allows_1_2) &&
           allocate_parts(&server->next_parts, server->heap, next) &&
           standings_prepare(server, next);
}

void tls_server_adopt(struct tls_server *server)
{
    struct writer unheard = writer_counting();
    private_key_parse(server->config->tls_key, &server->key, &unheard);
    free_parts(&server->parts, server->heap);
    server->parts = server->next_parts;
    server->next_parts = (struct tls_parts){0};
    server->trust = tls_trust_digest(server->config);
    standings_judge(server);
}

void tls_server_settle(struct tls_server *server)
{
    free_parts(&server->next_parts, server->heap);
    standings_settle(server);
}

struct tls_server *tls_server_create(const struct config *config, struct heap *heap,
                                     struct csprng *random, const struct clock *clock,
                                     const uint8_t *seed, struct writer *why)
{
    struct writer unheard = writer_counting();
    const struct config_key *faulty = tls_check_credentials(config, &unheard);
    if (faulty != NULL) {
        write_format(why, "%s: ", faulty->name);
        tls_check_credentials(config, why);
        return NULL;
    }
    struct tls_server *server = heap_allocate(heap, sizeof *server);
    if (server != NULL) {
        server->config = config;
        server->heap = heap;
        server->random = random;
        server->clock = clock;
    }
    if (server == NULL || !tls_server_prepare(server, config)) {
        tls_server_destroy(server);
        write_string(why, "there is too little memory for TLS");
        return NULL;
    }
    server->records.engine = aead_fastest_engine();
    ticket_keys_start(&server->ticket_keys, bytes_at(seed, TLS_SEED_SIZE), clock->now_ms);
    standings_init(&server->standings, bytes_at(seed, TLS_SEED_SIZE));
    tls_server_adopt(server);
    return server;
}

void tls_server_destroy(struct tls_server *server)
{
    if (server != NULL) {
        tls_server_settle(server);
        free_parts(&server->parts, server->heap);
        heap_free(server->heap, server->engine_room);
        heap_free(server->heap, server);
    }
}

void tls_drop_keys(struct tls_server *server, struct tls_connection *connection,
                   struct tls_traffic *traffic)
{
    if (connection->is_tls12) {
        heap_free(server->heap, traffic->key);
    }
    record_wipe_secret(&server->records, traffic);
}

void tls_drop_handshake(struct tls_pending *pending, struct heap *heap)
{
    if (pending->handshake != NULL) {
        heap_free(heap, pending->handshake->engine);
        heap_free(heap, pending->handshake->claim);
        heap_free(heap, pending->handshake);
        pending->handshake = NULL;
    }
}

void tls_drop_pending(struct tls_pending *pending, struct heap *heap)
{
    spool_clear(&pending->record, heap);
    spool_clear(&pending->message, heap);
    tls_drop_handshake(pending, heap);
}

bool tls_awaits_hello(const struct tls_connection *connection)
{
    return connection->stage <= STAGE_SECOND_HELLO;
}

void tls_free(struct tls_server *server, struct tls_connection *connection)
{
    if (connection->pending != NULL) {
        tls_drop_pending(connection->pending, server->heap);
        heap_free(server->heap, connection->pending);
    }
    tls_drop_keys(server, connection, &connection->receiving);
    tls_drop_keys(server, connection, &connection->sending);
    standing_forget(server, connection);
    wipe(connection, sizeof *connection);
}
