#include "kernel/ops/control_message.h"

#include <sodium/crypto_sign_ed25519.h>

#include "cfgformat/text.h"

#define DOMAIN_TAG "urMQTT control 1"

struct signed_part {
    uint8_t bytes[sizeof DOMAIN_TAG + CONTROL_NONCE_SIZE + 1 + DIGEST_SIZE];
};

static struct signed_part signed_part_of(const struct control_request *request)
{
    struct signed_part part;
    struct writer out = writer_of(BUFFER_OF(part.bytes));
    write_bytes(&out, BYTES_OF(DOMAIN_TAG));
    write_bytes(&out, request->nonce);
    write_u8(&out, request->command);
    write_bytes(&out, BYTES_OF(digest_of(request->payload).bytes));
    return part;
}

static void write_signature(struct writer *out, const struct control_request *request,
                            const uint8_t *seed)
{
    uint8_t *signature = write_reserve(out, BLOB_SIGNATURE_SIZE);
    if (signature == NULL) {
        return;
    }
    struct signed_part part = signed_part_of(request);
    uint8_t public_key[crypto_sign_ed25519_PUBLICKEYBYTES];
    uint8_t secret_key[crypto_sign_ed25519_SECRETKEYBYTES];
    crypto_sign_ed25519_seed_keypair(public_key, secret_key, seed);
    crypto_sign_ed25519_detached(signature, NULL, part.bytes, sizeof part.bytes, secret_key);
    wipe(secret_key, sizeof secret_key);
}

void control_request_write(struct writer *out, const struct control_request *request,
                           const uint8_t *seed)
{
    write_u8(out, CONTROL_VERSION);
    write_u8(out, request->command);
    if (request->command != CONTROL_NONCE) {
        write_bytes(out, request->nonce);
        write_signature(out, request, seed);
        write_bytes(out, request->payload);
    }
}

bool control_request_parse(struct bytes message, struct control_request *out, struct writer *why)
{
    struct reader in = reader_of(message);
    unsigned version = read_u8(&in);
    if (reader_ok(&in) && version != CONTROL_VERSION) {
        return refuse(why, "the message has version %u, and this broker knows only %d", version,
                      CONTROL_VERSION);
    }
    *out = (struct control_request){.command = read_u8(&in)};
    if (out->command != CONTROL_NONCE) {
        out->nonce = read_bytes(&in, CONTROL_NONCE_SIZE);
        out->signature = read_bytes(&in, BLOB_SIGNATURE_SIZE);
        out->payload = read_rest(&in);
    }
    return reader_done(&in) || refuse(why, "the message is malformed");
}

bool control_request_is_signed_by(const struct control_request *request, struct bytes public_key)
{
    if (public_key.size != BLOB_PUBLIC_KEY_SIZE || request->signature.size != BLOB_SIGNATURE_SIZE) {
        return false;
    }
    struct signed_part part = signed_part_of(request);
    return crypto_sign_ed25519_verify_detached(request->signature.data, part.bytes,
                                               sizeof part.bytes, public_key.data) == 0;
}

void control_result_write(struct writer *out, const struct control_result *result)
{
    write_u8(out, result->has_changed);
    write_u8(out, result->is_on_disk);
    write_be32(out, result->disconnected);
    write_be32(out, result->ended);
}

struct control_result control_result_read(struct reader *in)
{
    struct control_result result;
    result.has_changed = read_u8(in) != 0;
    result.is_on_disk = read_u8(in) != 0;
    result.disconnected = read_be32(in);
    result.ended = read_be32(in);
    return result;
}
