/* A sealed ticket is the low byte of its key's number, a nonce, and ChaCha20-Poly1305's output. */
#include "kernel/tls/ticket.h"

#include <assert.h>

#include "kernel/crypto/hkdf.h"

void ticket_keys_start(struct ticket_keys *keys, struct bytes seed, uint64_t now_ms)
{
    *keys = (struct ticket_keys){.ratchet = hmac_of(seed, BYTES("urMQTT tickets"))};
    ticket_keys_advance(keys, now_ms);
}

/* The ratchet has a head start, so that no slot is ever without a key. */
void ticket_keys_advance(struct ticket_keys *keys, uint64_t now_ms)
{
    uint64_t turns = now_ms / (TICKET_EPOCH_S * UINT64_C(1000)) + TICKET_KEPT_KEYS;
    while (keys->turns < turns) {
        keys->turns++;
        struct digest *key = &keys->keys[keys->turns % TICKET_KEPT_KEYS];
        hkdf_expand(BYTES_OF(keys->ratchet.bytes), BYTES("key"), BUFFER_OF(key->bytes));
        hkdf_expand(BYTES_OF(keys->ratchet.bytes), BYTES("next"), BUFFER_OF(keys->ratchet.bytes));
    }
}

void ticket_write(struct writer *out, const struct ticket *ticket)
{
    const struct tls_identity *identity = &ticket->admission.identity;
    const struct chain_path *path = &ticket->admission.path;
    write_bytes(out, BYTES_OF(ticket->psk.bytes));
    write_be64(out, ticket->proved_at_ms);
    write_prefixed(out, 1, bytes_at(identity->text, identity->size));
    write_be64(out, path->not_before);
    write_be64(out, path->not_after);
    write_u8(out, path->is_bootstrap);
    write_prefixed(out, 1, bytes_at(path->ca_keys, path->ca_count * sizeof *path->ca_keys));
    write_bytes(out, bytes_at(path->serials, path->serials_size));
}

bool ticket_parse(struct bytes content, struct ticket *ticket)
{
    struct tls_identity *identity = &ticket->admission.identity;
    struct chain_path *path = &ticket->admission.path;
    struct reader in = reader_of(content);
    bytes_copy(ticket->psk.bytes, read_bytes(&in, DIGEST_SIZE));
    ticket->proved_at_ms = read_be64(&in);
    struct bytes name = read_prefixed(&in, 1);
    path->not_before = (int64_t)read_be64(&in);
    path->not_after = (int64_t)read_be64(&in);
    uint8_t is_bootstrap = read_u8(&in);
    struct bytes ca_keys = read_prefixed(&in, 1);
    struct bytes serials = read_rest(&in);
    reader_require(&in, ca_keys.size <= sizeof path->ca_keys &&
                            ca_keys.size % sizeof *path->ca_keys == 0);
    if (!reader_require(&in, is_bootstrap <= 1 && serials.size <= sizeof path->serials)) {
        return false;
    }
    identity->size = name.size;
    bytes_copy(identity->text, name);
    path->is_bootstrap = is_bootstrap;
    path->ca_count = ca_keys.size / sizeof *path->ca_keys;
    bytes_copy(path->ca_keys, ca_keys);
    path->serials_size = serials.size;
    bytes_copy(path->serials, serials);
    return true;
}

static void load_key(const struct ticket_keys *keys, uint64_t turn, struct aead_key *key)
{
    key->cipher = AEAD_CHACHA20_POLY1305;
    memcpy(key->key, keys->keys[turn % TICKET_KEPT_KEYS].bytes, sizeof key->key);
}

void ticket_seal(const struct ticket_keys *keys, struct bytes context, const struct ticket *ticket,
                 struct csprng *random, struct writer *out)
{
    struct aead_key key;
    load_key(keys, keys->turns, &key);
    csprng_fill(random, BUFFER_OF(key.nonce));
    write_u8(out, keys->turns % 256);
    write_bytes(out, BYTES_OF(key.nonce));
    size_t start = out->size;
    ticket_write(out, ticket);
    write_reserve(out, AEAD_TAG_SIZE);
    assert(writer_ok(out));
    aead_seal(aead_portable_engine(), &key, context,
              (struct buffer){out->data + start, out->size - start});
    wipe(&key, sizeof key);
}

bool ticket_open(const struct ticket_keys *keys, struct bytes context, struct bytes sealed,
                 struct ticket *ticket)
{
    struct reader in = reader_of(sealed);
    uint8_t age = keys->turns - read_u8(&in);
    struct bytes nonce = read_bytes(&in, AEAD_NONCE_SIZE);
    if (!reader_ok(&in) || age >= TICKET_KEPT_KEYS || sealed.size > TICKET_MAX_SIZE) {
        return false;
    }
    /* A copy, because the ClientHello has yet to be hashed. */
    uint8_t room[TICKET_MAX_SIZE];
    struct buffer message = {room, in.rest.size};
    bytes_copy(room, in.rest);
    struct aead_key key;
    load_key(keys, keys->turns - age, &key);
    bytes_copy(key.nonce, nonce);
    bool is_open = aead_open(aead_portable_engine(), &key, context, message) &&
                   ticket_parse(bytes_at(room, message.size - AEAD_TAG_SIZE), ticket);
    wipe(&key, sizeof key);
    wipe(room, sizeof room);
    return is_open;
}
