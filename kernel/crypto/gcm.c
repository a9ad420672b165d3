#include "kernel/crypto/gcm.h"

#include "kernel/crypto/ring.h"

enum {
    COUNTER_SIZE = AES_BLOCK_SIZE - AEAD_NONCE_SIZE,
    COUNTER_OF_TAG = 1,
    COUNTER_OF_TEXT = 2
};

struct gcm {
    struct ghash_powers powers;
    struct aes_schedule schedule;
    uint64_t hash_key[2];
    uint8_t counter[AES_BLOCK_SIZE];
    uint8_t sum[AES_BLOCK_SIZE];
    uint8_t block[AES_BLOCK_SIZE];
};

static void apply_stream(struct gcm *gcm, uint32_t first, uint8_t *blocks, size_t count)
{
    store_be(gcm->counter + AEAD_NONCE_SIZE, COUNTER_SIZE, first);
    aes_hw_ctr32_encrypt_blocks(blocks, blocks, count, &gcm->schedule, gcm->counter);
}

#ifdef __aarch64__

static void expand_key(struct gcm *gcm, const struct aead_key *key)
{
    aes_hw_set_encrypt_key(key->key, 8 * aead_key_size(key->cipher), &gcm->schedule);
}

static void hash_blocks(struct gcm *gcm, const uint8_t *blocks, size_t size)
{
    for (size_t at = 0; at < size; at += AES_BLOCK_SIZE) {
        for (size_t i = 0; i < AES_BLOCK_SIZE; i++) {
            gcm->sum[i] ^= blocks[at + i];
        }
        gcm_gmult_clmul(gcm->sum, &gcm->powers);
    }
}

static void run_blocks(struct gcm *gcm, enum gcm_direction direction, uint8_t *text, size_t size)
{
    store_be(gcm->counter + AEAD_NONCE_SIZE, COUNTER_SIZE, COUNTER_OF_TEXT);
    if (direction == GCM_ENCRYPT) {
        aes_gcm_enc_kernel(text, 8 * size, text, gcm->sum, gcm->counter, &gcm->schedule,
                           &gcm->powers);
    } else {
        aes_gcm_dec_kernel(text, 8 * size, text, gcm->sum, gcm->counter, &gcm->schedule,
                           &gcm->powers);
    }
}

#else

static void expand_key(struct gcm *gcm, const struct aead_key *key)
{
    aes_hw_set_encrypt_key_alt(key->key, 8 * aead_key_size(key->cipher), &gcm->schedule);
}

static void hash_blocks(struct gcm *gcm, const uint8_t *blocks, size_t size)
{
    gcm_ghash_clmul(gcm->sum, &gcm->powers, blocks, size);
}

static void run_blocks(struct gcm *gcm, enum gcm_direction direction, uint8_t *text, size_t size)
{
    if (direction == GCM_DECRYPT) {
        hash_blocks(gcm, text, size);
    }
    apply_stream(gcm, COUNTER_OF_TEXT, text, size / AES_BLOCK_SIZE);
    if (direction == GCM_ENCRYPT) {
        hash_blocks(gcm, text, size);
    }
}

#endif

/* 7.1, step 1: the hash's key is the encrypted block of zeros. */
static void start(struct gcm *gcm, const struct aead_key *key)
{
    static const uint8_t zeros[AES_BLOCK_SIZE] = {0};
    expand_key(gcm, key);
    aes_hw_ctr32_encrypt_blocks(zeros, gcm->block, 1, &gcm->schedule, zeros);
    gcm->hash_key[0] = load_be(gcm->block, 8);
    gcm->hash_key[1] = load_be(gcm->block + 8, 8);
    gcm_init_clmul(&gcm->powers, gcm->hash_key);
    memcpy(gcm->counter, key->nonce, AEAD_NONCE_SIZE);
    memset(gcm->sum, 0, sizeof gcm->sum);
}

static void fill_block(struct gcm *gcm, struct bytes part)
{
    memset(gcm->block, 0, sizeof gcm->block);
    bytes_copy(gcm->block, part);
}

static size_t in_whole_blocks(size_t size)
{
    return size - size % AES_BLOCK_SIZE;
}

static void hash_padded(struct gcm *gcm, struct bytes data)
{
    size_t whole = in_whole_blocks(data.size);
    if (whole > 0) {
        hash_blocks(gcm, data.data, whole);
    }
    if (data.size > whole) {
        fill_block(gcm, bytes_after(data, whole));
        hash_blocks(gcm, gcm->block, AES_BLOCK_SIZE);
    }
}

static void run_tail(struct gcm *gcm, enum gcm_direction direction, uint32_t counter,
                     struct buffer tail)
{
    fill_block(gcm, bytes_of_buffer(tail));
    if (direction == GCM_DECRYPT) {
        hash_blocks(gcm, gcm->block, AES_BLOCK_SIZE);
    }
    apply_stream(gcm, counter, gcm->block, 1);
    memcpy(tail.data, gcm->block, tail.size);
    if (direction == GCM_ENCRYPT) {
        hash_padded(gcm, bytes_of_buffer(tail));
    }
}

void gcm_run(enum gcm_direction direction, const struct aead_key *key, struct bytes associated,
             struct buffer text, uint8_t tag[AEAD_TAG_SIZE])
{
    struct gcm gcm;
    start(&gcm, key);
    hash_padded(&gcm, associated);
    size_t whole = in_whole_blocks(text.size);
    if (whole > 0) {
        run_blocks(&gcm, direction, text.data, whole);
    }
    if (text.size > whole) {
        run_tail(&gcm, direction, COUNTER_OF_TEXT + whole / AES_BLOCK_SIZE,
                 (struct buffer){text.data + whole, text.size - whole});
    }
    store_be(gcm.block, 8, 8 * (uint64_t)associated.size);
    store_be(gcm.block + 8, 8, 8 * (uint64_t)text.size);
    hash_blocks(&gcm, gcm.block, AES_BLOCK_SIZE);
    apply_stream(&gcm, COUNTER_OF_TAG, gcm.sum, 1);
    memcpy(tag, gcm.sum, AEAD_TAG_SIZE);
    wipe(&gcm, sizeof gcm);
}
