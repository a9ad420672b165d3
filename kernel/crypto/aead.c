#include "kernel/crypto/aead.h"

#include <assert.h>
#include <bearssl_aead.h>
#include <sodium/crypto_aead_chacha20poly1305.h>
#include <sodium/crypto_verify_16.h>

#include "kernel/base/instructions.h"
#include "kernel/crypto/gcm.h"

enum {
    AES_128_KEY_SIZE = 16
};

struct aead_engine {
    bool has_hardware_aes;
};

static const struct aead_engine portable = {.has_hardware_aes = false};
static const struct aead_engine hardware = {.has_hardware_aes = true};

const struct aead_engine *aead_portable_engine(void)
{
    return &portable;
}

const struct aead_engine *aead_fastest_engine(void)
{
    return instructions_include(INSTRUCTIONS_AES) ? &hardware : &portable;
}

bool aead_has_hardware_aes(const struct aead_engine *engine)
{
    return INSTRUCTIONS_ARE_KNOWN && engine->has_hardware_aes;
}

size_t aead_key_size(enum aead_cipher cipher)
{
    return cipher == AEAD_AES_128_GCM ? AES_128_KEY_SIZE : AEAD_MAX_KEY_SIZE;
}

void aead_vary_nonce(struct aead_key *key, uint64_t number)
{
    uint8_t *tail = key->nonce + AEAD_NONCE_SIZE - sizeof number;
    store_be(tail, sizeof number, load_be(tail, sizeof number) ^ number);
}

static void run_portable_gcm(enum gcm_direction direction, const struct aead_key *key,
                             struct bytes associated, struct buffer text, uint8_t *tag)
{
    br_aes_ct64_ctr_keys schedule;
    br_gcm_context mode;
    br_aes_ct64_ctr_init(&schedule, key->key, aead_key_size(key->cipher));
    br_gcm_init(&mode, &schedule.vtable, br_ghash_ctmul64);
    br_gcm_reset(&mode, key->nonce, sizeof key->nonce);
    br_gcm_aad_inject(&mode, associated.data, associated.size);
    br_gcm_flip(&mode);
    br_gcm_run(&mode, direction == GCM_ENCRYPT, text.data, text.size);
    br_gcm_get_tag(&mode, tag);
    wipe(&mode, sizeof mode);
    wipe(&schedule, sizeof schedule);
}

static void run_gcm(const struct aead_engine *engine, enum gcm_direction direction,
                    const struct aead_key *key, struct bytes associated, struct buffer text,
                    uint8_t *tag)
{
    if (aead_has_hardware_aes(engine)) {
        gcm_run(direction, key, associated, text, tag);
    } else {
        run_portable_gcm(direction, key, associated, text, tag);
    }
}

void aead_seal(const struct aead_engine *engine, const struct aead_key *key,
               struct bytes associated, struct buffer message)
{
    assert(message.size >= AEAD_TAG_SIZE);
    size_t size = message.size - AEAD_TAG_SIZE;
    uint8_t *text = message.data;
    if (key->cipher == AEAD_CHACHA20_POLY1305) {
        crypto_aead_chacha20poly1305_ietf_encrypt_detached(text, text + size, NULL, text, size,
                                                           associated.data, associated.size, NULL,
                                                           key->nonce, key->key);
        return;
    }
    run_gcm(engine, GCM_ENCRYPT, key, associated, (struct buffer){text, size}, text + size);
}

bool aead_open(const struct aead_engine *engine, const struct aead_key *key,
               struct bytes associated, struct buffer message)
{
    if (message.size < AEAD_TAG_SIZE) {
        return false;
    }
    size_t size = message.size - AEAD_TAG_SIZE;
    uint8_t *text = message.data;
    if (key->cipher == AEAD_CHACHA20_POLY1305) {
        return crypto_aead_chacha20poly1305_ietf_decrypt_detached(
                   text, NULL, text, size, text + size, associated.data, associated.size,
                   key->nonce, key->key) == 0;
    }
    uint8_t tag[AEAD_TAG_SIZE];
    run_gcm(engine, GCM_DECRYPT, key, associated, (struct buffer){text, size}, tag);
    bool is_authentic = crypto_verify_16(tag, text + size) == 0;
    wipe(tag, sizeof tag);
    return is_authentic;
}
