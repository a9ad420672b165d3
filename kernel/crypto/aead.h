/* AES-GCM and ChaCha20-Poly1305, in place and in constant time. No key schedule is kept. */
#pragma once

#include "cfgformat/bytes.h"

enum aead_cipher {
    AEAD_AES_128_GCM,
    AEAD_CHACHA20_POLY1305,
    AEAD_AES_256_GCM
};

enum {
    AEAD_MAX_KEY_SIZE = 32,
    AEAD_NONCE_SIZE = 12,
    AEAD_TAG_SIZE = 16
};

/* Which code does AES-GCM. */
struct aead_engine;
const struct aead_engine *aead_fastest_engine(void);
const struct aead_engine *aead_portable_engine(void);
bool aead_has_hardware_aes(const struct aead_engine *engine);

/* For one message. */
struct aead_key {
    enum aead_cipher cipher;
    uint8_t key[AEAD_MAX_KEY_SIZE];
    uint8_t nonce[AEAD_NONCE_SIZE];
};

size_t aead_key_size(enum aead_cipher cipher);

/* XORs a number into the end of the nonce, as TLS does for each record. */
void aead_vary_nonce(struct aead_key *key, uint64_t number);

/* `message` is the text, then AEAD_TAG_SIZE bytes for the tag. */
void aead_seal(const struct aead_engine *engine, const struct aead_key *key,
               struct bytes associated, struct buffer message);

/* On false the message holds nothing of use. One that is shorter than a tag gives false. */
bool aead_open(const struct aead_engine *engine, const struct aead_key *key,
               struct bytes associated, struct buffer message);
