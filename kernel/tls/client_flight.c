#include <sodium/crypto_verify_32.h>

#include "kernel/tls/engine.h"

static struct reader body_of(struct bytes message)
{
    return reader_of(bytes_after(message, TLS_MESSAGE_HEADER_SIZE));
}

static bool read_entry(struct tls_step *step, struct reader *entries, struct sent_chain *chain)
{
    struct bytes der = read_prefixed(entries, 3);
    struct bytes extensions = read_prefixed(entries, 2);
    if (!reader_require(entries, der.size > 0)) {
        return tls_fail(step, ALERT_DECODE_ERROR, "the Certificate message is malformed");
    }
    if (extensions.size > 0) {
        return tls_fail(step, ALERT_UNSUPPORTED_EXTENSION,
                        "the Certificate message has an extension that was not asked for");
    }
    chain->certificates[chain->count++] = der;
    return true;
}

/* 4.4.2 */
static bool read_chain(struct tls_step *step, struct reader in, struct sent_chain *chain)
{
    struct bytes context = read_prefixed(&in, 1);
    struct reader entries = reader_of(read_prefixed(&in, 3));
    if (!reader_done(&in) || context.size > 0) {
        return tls_fail(step, reader_done(&in) ? ALERT_ILLEGAL_PARAMETER : ALERT_DECODE_ERROR,
                        "the Certificate message is malformed");
    }
    chain->count = 0;
    while (reader_more(&entries) && chain->count < COUNT_OF(chain->certificates)) {
        if (!read_entry(step, &entries, chain)) {
            return false;
        }
    }
    return true;
}

bool tls_on_certificate(struct tls_step *step, struct bytes message)
{
    struct sent_chain chain;
    if (!read_chain(step, body_of(message), &chain) ||
        !tls_claim(step, (struct config_list){chain.certificates, chain.count})) {
        return false;
    }
    transcript_add(&step->pending.handshake->transcript, message);
    step->connection->stage = chain.count > 0 ? STAGE_CERTIFICATE_VERIFY : STAGE_FINISHED;
    return true;
}

/* 4.4.3 */
bool tls_on_certificate_verify(struct tls_step *step, struct bytes message)
{
    struct reader in = body_of(message);
    struct bytes code = read_bytes(&in, 2);
    struct bytes signature = read_prefixed(&in, 2);
    if (!reader_done(&in)) {
        return tls_fail(step, ALERT_DECODE_ERROR, "the CertificateVerify is malformed");
    }
    struct tls_handshake *handshake = step->pending.handshake;
    const struct public_key *key = &handshake->claim->key;
    const struct scheme *scheme = scheme_choose(key->type, code);
    if (scheme == NULL) {
        return tls_fail(step, ALERT_ILLEGAL_PARAMETER,
                        "the client signed with scheme 0x%04x, which is not for its %s key",
                        (unsigned)load_be(code.data, code.size), key_type_name(key->type));
    }
    struct signed_content content = scheme_content(SIGNED_BY_CLIENT, &handshake->transcript);
    if (!public_key_verify(key, scheme->algorithm, BYTES_OF(content.bytes), signature)) {
        return tls_fail_for_signature(step);
    }
    transcript_add(&handshake->transcript, message);
    step->connection->stage = STAGE_FINISHED;
    return true;
}

/* 4.4.4 */
bool tls_on_finished(struct tls_step *step, struct bytes message)
{
    struct bytes verify_data = body_of(message).rest;
    if (verify_data.size != DIGEST_SIZE) {
        return tls_fail(step, ALERT_DECODE_ERROR, "the Finished message is malformed");
    }
    struct tls_handshake *handshake = step->pending.handshake;
    struct tls_traffic *receiving = &step->connection->receiving;
    struct digest expected = traffic_secret_finished(receiving->secret, &handshake->transcript);
    if (crypto_verify_32(verify_data.data, expected.bytes) != 0) {
        return tls_fail(step, ALERT_DECRYPT_ERROR, "the client's Finished message is wrong");
    }
    if (!tls_confirm_claim(step)) {
        return false;
    }
    record_set_secret(&step->server->records, receiving, &handshake->client_application_secret);
    transcript_add(&handshake->transcript, message);
    tls_send_ticket(step);
    tls_establish(step);
    return true;
}
