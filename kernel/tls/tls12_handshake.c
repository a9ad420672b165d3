#include <bearssl_ssl.h>

#include "kernel/tls/flight.h"
#include "kernel/tls/tls12.h"

static struct tls12_engine *engine_of(const struct tls_step *step)
{
    return step->pending.handshake->engine;
}

/* Moves on to the next stage, unless the engine has refused what `name` names. */
static bool advance(struct tls_step *step, int error, const char *name, enum tls_stage next)
{
    switch (error) {
    case BR_ERR_OK:
        step->connection->stage = next;
        return true;
    case BR_ERR_BAD_SIGNATURE:
        return tls_fail_for_signature(step);
    case BR_ERR_BAD_MAC: /* the engine hides a bad share behind a random secret */
        return tls_fail(step, ALERT_BAD_RECORD_MAC,
                        "the client's Finished does not decrypt; its key share may be invalid");
    case BR_ERR_BAD_FINISHED:
        return tls_fail(step, ALERT_DECRYPT_ERROR, "the client's Finished message is wrong");
    case BR_ERR_BAD_SECRENEG:
        return tls_fail(step, ALERT_HANDSHAKE_FAILURE,
                        "the client's renegotiation_info is not that of a first handshake");
    default:
        return tls_fail(step, ALERT_DECODE_ERROR,
                        "the client's TLS 1.2 %s is malformed (BearSSL's error %d)", name, error);
    }
}

bool tls12_on_client_hello(struct tls_step *step, struct bytes message,
                           const struct client_hello *hello)
{
    struct tls12_choice choice;
    if (!tls12_negotiate(step, hello, &choice)) {
        return false;
    }
    step->connection->cipher = choice.suite->cipher;
    step->pending.handshake->engine = tls12_engine_create(step->server, &choice);
    if (engine_of(step) == NULL) {
        return tls_fail_for_memory(step);
    }
    bool is_asked = step->server->config->tls_client_auth != CONFIG_CLIENT_AUTH_PASSWORD;
    struct bytes flight;
    int error = tls12_engine_greet(engine_of(step), message, &flight);
    if (error == BR_ERR_INVALID_ALGORITHM) {
        return tls_fail(step, ALERT_INTERNAL_ERROR, "a signature by tls.key came out wrong");
    }
    if (!advance(step, error, "ClientHello",
                 is_asked ? STAGE_12_CERTIFICATE : STAGE_12_KEY_EXCHANGE)) {
        return false;
    }
    flight_send(step, flight);
    return is_asked || tls_claim(step, (struct config_list){0});
}

static bool has_certificate(const struct tls_step *step)
{
    return step->pending.handshake->claim->admission.identity.size > 0;
}

/* 7.4.6 */
bool tls12_on_certificate(struct tls_step *step, struct bytes message)
{
    struct reader in = reader_of(bytes_after(message, TLS_MESSAGE_HEADER_SIZE));
    struct reader entries = reader_of(read_prefixed(&in, 3));
    struct sent_chain chain = {0};
    while (reader_more(&entries) && chain.count < COUNT_OF(chain.certificates)) {
        chain.certificates[chain.count++] = read_prefixed(&entries, 3);
    }
    if (!reader_done(&in) || !reader_ok(&entries)) {
        return tls_fail(step, ALERT_DECODE_ERROR, "the Certificate message is malformed");
    }
    if (!tls_claim(step, (struct config_list){chain.certificates, chain.count})) {
        if (step->alert == ALERT_CERTIFICATE_REQUIRED) { /* which TLS 1.2 does not know */
            step->alert = ALERT_HANDSHAKE_FAILURE;
        }
        return false;
    }
    tls12_engine_expect_key(engine_of(step),
                            has_certificate(step) ? &step->pending.handshake->claim->key : NULL);
    return advance(step, tls12_engine_take_message(engine_of(step), message), "Certificate",
                   STAGE_12_KEY_EXCHANGE);
}

/* 7.4.7 */
bool tls12_on_key_exchange(struct tls_step *step, struct bytes message)
{
    return advance(step, tls12_engine_take_message(engine_of(step), message), "ClientKeyExchange",
                   has_certificate(step) ? STAGE_12_CERTIFICATE_VERIFY : STAGE_12_CHANGE_CIPHER);
}

/* 7.4.8 */
bool tls12_on_certificate_verify(struct tls_step *step, struct bytes message)
{
    int error = tls12_engine_take_message(engine_of(step), message);
    if (error == BR_ERR_INVALID_ALGORITHM) {
        return tls_fail(step, ALERT_ILLEGAL_PARAMETER,
                        "the client signed with none of SHA-256, SHA-384 and SHA-512");
    }
    return advance(step, error, "CertificateVerify", STAGE_12_CHANGE_CIPHER);
}

/* 7.1 */
bool tls12_on_change_cipher_spec(struct tls_step *step, struct bytes record)
{
    if (record.data[0] != TLS_CONTENT_CHANGE_CIPHER_SPEC ||
        !bytes_equal(bytes_after(record, TLS_RECORD_HEADER_SIZE), BYTES("\x01"))) {
        return tls_fail(step, ALERT_UNEXPECTED_MESSAGE,
                        "the client sent something else where only ChangeCipherSpec may come");
    }
    return advance(step, tls12_engine_take_record(engine_of(step), record), "ChangeCipherSpec",
                   STAGE_12_FINISHED);
}

/* 7.4.9. As this record holds Finished and nothing else, each side has used its key just once. */
bool tls12_on_finished(struct tls_step *step, struct bytes record)
{
    struct tls_connection *connection = step->connection;
    if (record.data[0] != TLS_CONTENT_HANDSHAKE ||
        record.size != TLS12_FINISHED_SIZE + tls12_record_overhead(connection->cipher)) {
        return tls_fail(step, ALERT_UNEXPECTED_MESSAGE,
                        "the client sent a record of type %u and %zu bytes where only Finished may "
                        "come",
                        record.data[0], record.size - TLS_RECORD_HEADER_SIZE);
    }
    if (!tls_confirm_claim(step)) {
        return false;
    }
    struct aead_key *client = heap_allocate(step->server->heap, sizeof *client);
    struct aead_key *server = heap_allocate(step->server->heap, sizeof *server);
    connection->receiving = (struct tls_traffic){.key = client, .sequence = 1};
    connection->sending = (struct tls_traffic){.key = server, .sequence = 1};
    if (client == NULL || server == NULL) {
        return tls_fail_for_memory(step);
    }
    int error = tls12_engine_finish(engine_of(step), record, &step->reply, client, server);
    if (!advance(step, error, "Finished", STAGE_OPEN)) {
        return false;
    }
    tls_establish(step);
    return true;
}
