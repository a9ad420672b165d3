#include "kernel/tls/key_schedule.h"

#include <assert.h>

#include "cfgformat/text.h"
#include "kernel/crypto/hkdf.h"
#include "kernel/tls/protocol.h"

enum {
    MAX_LABEL_INFO_SIZE = 64
};

void transcript_start(struct transcript *transcript)
{
    sha256_start(&transcript->hash);
}

void transcript_add(struct transcript *transcript, struct bytes message)
{
    sha256_add(&transcript->hash, message);
}

struct digest transcript_hash(const struct transcript *transcript)
{
    return sha256_digest(&transcript->hash);
}

void transcript_condense(struct transcript *transcript)
{
    static const uint8_t header[] = {TLS_MESSAGE_HASH, 0, 0, DIGEST_SIZE};
    struct digest first_hello = transcript_hash(transcript);
    transcript_start(transcript);
    transcript_add(transcript, BYTES_OF(header));
    transcript_add(transcript, BYTES_OF(first_hello.bytes));
}

static void expand_label(const uint8_t *secret, const char *label, struct bytes context,
                         struct buffer out)
{
    uint8_t room[MAX_LABEL_INFO_SIZE];
    struct writer info = writer_of(BUFFER_OF(room));
    write_be16(&info, out.size);
    struct length_prefix label_length = write_length_begin(&info, 1);
    write_string(&info, "tls13 ");
    write_string(&info, label);
    write_length_end(&info, label_length);
    write_prefixed(&info, 1, context);
    assert(writer_ok(&info));
    hkdf_expand(bytes_at(secret, DIGEST_SIZE), writer_bytes(&info), out);
}

static void derive(const struct digest *secret, const char *label, struct digest messages,
                   struct digest *out)
{
    expand_label(secret->bytes, label, BYTES_OF(messages.bytes), BUFFER_OF(out->bytes));
}

static void advance(struct digest *secret, struct bytes material)
{
    derive(secret, "derived", sha256_of(BYTES("")), secret);
    *secret = hmac_of(BYTES_OF(secret->bytes), material);
}

static const uint8_t no_material[DIGEST_SIZE] = {0};

void key_schedule_enter_handshake(struct key_schedule *schedule, const struct digest *psk,
                                  struct bytes shared_secret, const struct transcript *transcript)
{
    schedule->secret =
        hmac_of(BYTES(""), bytes_at(psk != NULL ? psk->bytes : no_material, DIGEST_SIZE));
    advance(&schedule->secret, shared_secret);
    struct digest messages = transcript_hash(transcript);
    derive(&schedule->secret, "c hs traffic", messages, &schedule->client);
    derive(&schedule->secret, "s hs traffic", messages, &schedule->server);
}

void key_schedule_enter_application(struct key_schedule *schedule,
                                    const struct transcript *transcript)
{
    advance(&schedule->secret, BYTES_OF(no_material));
    struct digest messages = transcript_hash(transcript);
    derive(&schedule->secret, "c ap traffic", messages, &schedule->client);
    derive(&schedule->secret, "s ap traffic", messages, &schedule->server);
}

void key_schedule_resumption_psk(const struct digest *master_secret,
                                 const struct transcript *transcript, struct digest *psk)
{
    derive(master_secret, "res master", transcript_hash(transcript), psk);
    expand_label(psk->bytes, "resumption", BYTES(""), BUFFER_OF(psk->bytes));
}

struct digest key_schedule_binder(const struct digest *psk, const struct transcript *transcript)
{
    struct digest secret = hmac_of(BYTES(""), BYTES_OF(psk->bytes));
    derive(&secret, "res binder", sha256_of(BYTES("")), &secret);
    struct digest binder = traffic_secret_finished(secret.bytes, transcript);
    wipe(&secret, sizeof secret);
    return binder;
}

struct digest traffic_secret_finished(const uint8_t *secret, const struct transcript *transcript)
{
    uint8_t key[DIGEST_SIZE];
    expand_label(secret, "finished", BYTES(""), BUFFER_OF(key));
    struct digest messages = transcript_hash(transcript);
    struct digest verify_data = hmac_of(BYTES_OF(key), BYTES_OF(messages.bytes));
    wipe(key, sizeof key);
    return verify_data;
}

void traffic_secret_expand(const uint8_t *secret, enum aead_cipher cipher, struct aead_key *key)
{
    *key = (struct aead_key){.cipher = cipher};
    expand_label(secret, "key", BYTES(""), (struct buffer){key->key, aead_key_size(cipher)});
    expand_label(secret, "iv", BYTES(""), BUFFER_OF(key->nonce));
}

void traffic_secret_update(uint8_t *secret)
{
    expand_label(secret, "traffic upd", BYTES(""), (struct buffer){secret, DIGEST_SIZE});
}
