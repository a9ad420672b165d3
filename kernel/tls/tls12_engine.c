/*
 * The engine gets only whole messages, and all its output is taken at once. So its buffers hold
 * nothing between calls, and all of a server's engines share them.
 */
#include <assert.h>
#include <bearssl_ssl.h>

#include "kernel/tls/flight.h"
#include "kernel/tls/tls12.h"
#include "kernel/tls/tls12_curves.h"

enum {
    MAX_SERVED_CERTIFICATES = 8, /* as in tls.cert */
    PLACEHOLDER_SIZE = 2,        /* of one empty CA name */
};

/* RFC 8446 4.1.3: the end of our random, by which a client that has TLS 1.3 sees a downgrade. */
#define DOWNGRADE_SIGNAL BYTES("DOWNGRD\x01")

struct tls12_engine {
    br_ssl_server_context context;
    struct tls_server *server;
    struct tls12_choice choice;
    const br_ssl_server_policy_class *policy;
    br_x509_certificate chain[MAX_SERVED_CERTIFICATES];
    const br_x509_class *validator;
    br_x509_pkey client_key;
    const char *protocol;
};

/* The policy: what we chose, and our signature */

static int choose(const br_ssl_server_policy_class **policy, const br_ssl_server_context *context,
                  br_ssl_server_choices *choices)
{
    (void)context;
    struct tls12_engine *engine = CONTAINER_OF(policy, struct tls12_engine, policy);
    struct config_list chain = engine->server->config->tls_cert;
    assert(chain.count <= MAX_SERVED_CERTIFICATES);
    for (size_t i = 0; i < chain.count; i++) {
        engine->chain[i] =
            (br_x509_certificate){(uint8_t *)chain.items[i].data, chain.items[i].size};
    }
    *choices = (br_ssl_server_choices){
        .cipher_suite = engine->choice.suite->code,
        .algo_id = engine->choice.signature_code,
        .chain = engine->chain,
        .chain_len = chain.count,
    };
    return 1;
}

static void signal_downgrade(uint8_t *random)
{
    bytes_copy(random + TLS_RANDOM_SIZE - DOWNGRADE_SIGNAL.size, DOWNGRADE_SIGNAL);
}

/* `data` has both randoms and our share. This is the first chance to amend the engine's random. */
static size_t sign(const br_ssl_server_policy_class **policy, unsigned code, uint8_t *data,
                   size_t size, size_t capacity)
{
    (void)code;
    struct tls12_engine *engine = CONTAINER_OF(policy, struct tls12_engine, policy);
    signal_downgrade(engine->context.eng.server_random);
    signal_downgrade(data + TLS_RANDOM_SIZE);
    uint8_t room[SIGNATURE_MAX_SIZE];
    struct writer signature = writer_of(BUFFER_OF(room));
    if (!private_key_sign(&engine->server->key, engine->choice.signature, bytes_at(data, size),
                          BYTES(""), &signature) ||
        signature.size > capacity) {
        return 0;
    }
    bytes_copy(data, writer_bytes(&signature));
    return signature.size;
}

/* The validator: tls_admit() has judged the chain before the engine sees it */

static void start_chain(const br_x509_class **validator, const char *name)
{
    (void)validator, (void)name;
}

static void start_certificate(const br_x509_class **validator, uint32_t size)
{
    (void)validator, (void)size;
}

static void append(const br_x509_class **validator, const uint8_t *data, size_t size)
{
    (void)validator, (void)data, (void)size;
}

static void end_certificate(const br_x509_class **validator)
{
    (void)validator;
}

static unsigned end_chain(const br_x509_class **validator)
{
    (void)validator;
    return BR_ERR_OK;
}

static const br_x509_pkey *client_key(const br_x509_class *const *validator, unsigned *usages)
{
    if (usages != NULL) {
        *usages = BR_KEYTYPE_SIGN;
    }
    return &CONTAINER_OF((const br_x509_class **)validator, struct tls12_engine, validator)
                ->client_key;
}

void tls12_engine_expect_key(struct tls12_engine *engine, const struct public_key *key)
{
    br_x509_pkey *own = &engine->client_key;
    if (key == NULL) {
        br_ssl_engine_add_flags(&engine->context.eng, BR_OPT_TOLERATE_NO_CLIENT_AUTH);
    } else if (key->type == KEY_RSA) {
        own->key_type = BR_KEYTYPE_RSA;
        own->key.rsa = (br_rsa_public_key){(uint8_t *)key->modulus.data, key->modulus.size,
                                           (uint8_t *)key->exponent.data, key->exponent.size};
    } else {
        own->key_type = BR_KEYTYPE_EC;
        own->key.ec = (br_ec_public_key){key->type == KEY_P256 ? BR_EC_secp256r1 : BR_EC_secp384r1,
                                         (uint8_t *)key->point.data, key->point.size};
    }
}

/* Starting */

static void set_algorithms(br_ssl_engine_context *core)
{
    br_ssl_engine_set_hash(core, br_sha256_ID, &sha256_class);
    br_ssl_engine_set_hash(core, br_sha384_ID, &br_sha384_vtable);
    br_ssl_engine_set_hash(core, br_sha512_ID, &br_sha512_vtable);
    br_ssl_engine_set_prf_sha256(core, br_tls12_sha256_prf);
    br_ssl_engine_set_prf_sha384(core, br_tls12_sha384_prf);
    tls12_curves_lend(core);
    br_ssl_engine_set_rsavrfy(core, br_rsa_i31_pkcs1_vrfy);

    /* For the two Finished messages alone, so the portable code will do. */
    br_ssl_engine_set_gcm(core, &br_sslrec_in_gcm_vtable, &br_sslrec_out_gcm_vtable);
    br_ssl_engine_set_aes_ctr(core, &br_aes_ct64_ctr_vtable);
    br_ssl_engine_set_ghash(core, br_ghash_ctmul64);
    br_ssl_engine_set_chapol(core, &br_sslrec_in_chapol_vtable, &br_sslrec_out_chapol_vtable);
    br_ssl_engine_set_chacha20(core, br_chacha20_ct_run);
    br_ssl_engine_set_poly1305(core, br_poly1305_ctmul_run);
}

static bool asks_for_certificate(const struct tls12_engine *engine)
{
    return engine->server->config->tls_client_auth != CONFIG_CLIENT_AUTH_PASSWORD;
}

static void set_callbacks(struct tls12_engine *engine)
{
    static const br_ssl_server_policy_class policy = {.choose = choose, .do_sign = sign};
    static const br_x509_class validator = {
        .start_chain = start_chain,
        .start_cert = start_certificate,
        .append = append,
        .end_cert = end_certificate,
        .end_chain = end_chain,
        .get_pkey = client_key,
    };
    /* The engine asks for a certificate only if it has a CA to name. */
    static const br_x500_name placeholder = {(uint8_t *)"", 0};
    engine->policy = &policy;
    engine->validator = &validator;
    br_ssl_server_set_policy(&engine->context, &engine->policy);
    br_ssl_engine_set_x509(&engine->context.eng, &engine->validator);
    br_ssl_server_set_trust_anchor_names(&engine->context, &placeholder,
                                         asks_for_certificate(engine) ? 1 : 0);
}

size_t tls12_engine_room_size(void)
{
    return BR_SSL_BUFSIZE_BIDI;
}

struct tls12_engine *tls12_engine_create(struct tls_server *server,
                                         const struct tls12_choice *choice)
{
    struct tls12_engine *engine = heap_allocate(server->heap, sizeof *engine);
    if (engine == NULL) {
        return NULL;
    }
    engine->server = server;
    engine->choice = *choice;
    engine->protocol = "mqtt";
    br_ssl_engine_context *core = &engine->context.eng;
    br_ssl_server_zero(&engine->context);
    br_ssl_engine_set_versions(core, BR_TLS12, BR_TLS12);
    br_ssl_engine_set_suites(core, &choice->suite->code, 1);
    br_ssl_engine_set_protocol_names(core, &engine->protocol, 1);
    br_ssl_engine_set_buffer(core, server->engine_room, BR_SSL_BUFSIZE_BIDI, true);
    set_algorithms(core);
    set_callbacks(engine);

    uint8_t seed[CSPRNG_SEED_SIZE];
    csprng_fill(server->random, BUFFER_OF(seed));
    br_ssl_engine_inject_entropy(core, seed, sizeof seed);
    wipe(seed, sizeof seed);
    br_ssl_server_reset(&engine->context);
    return engine;
}

/* Running */

static void drain(br_ssl_engine_context *core, struct writer *out)
{
    size_t size;
    for (uint8_t *data; (data = br_ssl_engine_sendrec_buf(core, &size)) != NULL;) {
        write_bytes(out, bytes_at(data, size));
        br_ssl_engine_sendrec_ack(core, size);
    }
}

static int feed(br_ssl_engine_context *core, struct bytes input, struct writer *out)
{
    size_t size;
    for (uint8_t *room;
         input.size > 0 && (room = br_ssl_engine_recvrec_buf(core, &size)) != NULL;) {
        struct bytes piece = bytes_head(input, size);
        bytes_copy(room, piece);
        br_ssl_engine_recvrec_ack(core, piece.size);
        input = bytes_after(input, piece.size);
        drain(core, out);
    }
    int error = br_ssl_engine_last_error(core);
    bool wants_more = input.size == 0 && (br_ssl_engine_current_state(core) & BR_SSL_RECVREC);
    return error != BR_ERR_OK || wants_more ? error : BR_ERR_BAD_STATE;
}

static int feed_message(br_ssl_engine_context *core, struct bytes message, struct writer *out)
{
    int error = BR_ERR_OK;
    while (error == BR_ERR_OK && message.size > 0) {
        struct bytes piece = bytes_head(message, TLS_MAX_PLAINTEXT_SIZE);
        uint8_t room[TLS_RECORD_HEADER_SIZE];
        struct writer header = writer_of(BUFFER_OF(room));
        record_write_header(&header, TLS_CONTENT_HANDSHAKE, piece.size);
        error = feed(core, BYTES_OF(room), out);
        error = error != BR_ERR_OK ? error : feed(core, piece, out);
        message = bytes_after(message, piece.size);
    }
    return error;
}

int tls12_engine_take_message(struct tls12_engine *engine, struct bytes message)
{
    struct writer unheard = writer_counting();
    return feed_message(&engine->context.eng, message, &unheard);
}

int tls12_engine_take_record(struct tls12_engine *engine, struct bytes record)
{
    struct writer unheard = writer_counting();
    return feed(&engine->context.eng, record, &unheard);
}

/* Leaves the messages that the records held. */
static void strip_records(struct writer *flight)
{
    assert(writer_ok(flight));
    struct reader records = reader_of(writer_bytes(flight));
    for (flight->size = 0; reader_more(&records);) {
        read_bytes(&records, TLS_RECORD_HEADER_SIZE - 2);
        struct bytes content = read_prefixed(&records, 2);
        assert(content.data != NULL); /* the engine writes whole records */
        memmove(write_reserve(flight, content.size), content.data, content.size);
    }
}

/* As in TLS 1.3 we name no CA, so that a client sends what it has, and the log can name it. */
static void strip_placeholder(struct writer *flight)
{
    size_t request = 0;
    while (flight->data[request] != TLS_CERTIFICATE_REQUEST) {
        request += flight_first_message(bytes_after(writer_bytes(flight), request)).size;
    }
    flight->size -= 2 + PLACEHOLDER_SIZE + TLS_MESSAGE_HEADER_SIZE;
    write_prefixed(flight, 2, BYTES(""));
    write_length_end(flight, (struct length_prefix){.offset = request + 1, .size = 3});
    write_u8(flight, TLS_SERVER_HELLO_DONE);
    write_be24(flight, 0);
}

int tls12_engine_greet(struct tls12_engine *engine, struct bytes hello, struct bytes *flight)
{
    br_ssl_engine_context *core = &engine->context.eng;
    struct writer out = writer_of(engine->server->parts.flight);
    int error = feed_message(core, hello, &out);
    if (error != BR_ERR_OK || out.size == 0) {
        return error != BR_ERR_OK ? error : BR_ERR_BAD_STATE;
    }
    strip_records(&out);
    signal_downgrade(out.data + TLS_MESSAGE_HEADER_SIZE + 2);
    if (asks_for_certificate(engine)) {
        strip_placeholder(&out);
    }
    /* The engine's transcript must be of what is really sent. */
    *flight = writer_bytes(&out);
    br_multihash_init(&core->mhash);
    br_multihash_update(&core->mhash, hello.data, hello.size);
    br_multihash_update(&core->mhash, flight->data, flight->size);
    return BR_ERR_OK;
}

/* RFC 5246 6.3 */
static void derive_keys(const br_ssl_engine_context *core, enum aead_cipher cipher,
                        struct aead_key *client, struct aead_key *server)
{
    const br_tls_prf_seed_chunk seed[] = {{core->server_random, TLS_RANDOM_SIZE},
                                          {core->client_random, TLS_RANDOM_SIZE}};
    br_tls_prf_impl expand = cipher == AEAD_AES_256_GCM ? br_tls12_sha384_prf : br_tls12_sha256_prf;
    uint8_t block[2 * (AEAD_MAX_KEY_SIZE + AEAD_NONCE_SIZE)];
    expand(block, sizeof block, core->session.master_secret, sizeof core->session.master_secret,
           "key expansion", COUNT_OF(seed), seed);

    struct reader in = reader_of(BYTES_OF(block));
    *client = *server = (struct aead_key){.cipher = cipher};
    bytes_copy(client->key, read_bytes(&in, aead_key_size(cipher)));
    bytes_copy(server->key, read_bytes(&in, aead_key_size(cipher)));
    bytes_copy(client->nonce, read_bytes(&in, tls12_iv_size(cipher)));
    bytes_copy(server->nonce, read_bytes(&in, tls12_iv_size(cipher)));
    wipe(block, sizeof block);
}

int tls12_engine_finish(struct tls12_engine *engine, struct bytes record, struct writer *reply,
                        struct aead_key *client, struct aead_key *server)
{
    br_ssl_engine_context *core = &engine->context.eng;
    struct writer out = writer_of(engine->server->parts.flight);
    int error = feed(core, record, &out);
    if (error != BR_ERR_OK || !(br_ssl_engine_current_state(core) & BR_SSL_SENDAPP)) {
        return error != BR_ERR_OK ? error : BR_ERR_BAD_STATE;
    }
    write_bytes(reply, writer_bytes(&out));
    derive_keys(core, engine->choice.suite->cipher, client, server);
    return BR_ERR_OK;
}
