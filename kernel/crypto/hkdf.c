#include "kernel/crypto/hkdf.h"

#include <assert.h>

#include "kernel/crypto/sha256.h"

enum {
    INNER_PAD = 0x36,
    OUTER_PAD = 0x5c
};

struct hmac {
    br_sha256_context inner;
    br_sha256_context outer;
};

static void start_padded(br_sha256_context *hash, const uint8_t *key, uint8_t pad)
{
    uint8_t block[SHA256_BLOCK_SIZE];
    for (size_t i = 0; i < sizeof block; i++) {
        block[i] = key[i] ^ pad;
    }
    sha256_start(hash);
    sha256_add(hash, BYTES_OF(block));
    wipe(block, sizeof block);
}

static void hmac_start(struct hmac *hmac, struct bytes key)
{
    union {
        uint8_t block[SHA256_BLOCK_SIZE];
        struct digest digest;
    } padded = {0};
    if (key.size > sizeof padded.block) {
        padded.digest = sha256_of(key);
    } else {
        bytes_copy(padded.block, key);
    }
    start_padded(&hmac->inner, padded.block, INNER_PAD);
    start_padded(&hmac->outer, padded.block, OUTER_PAD);
    wipe(&padded, sizeof padded);
}

static struct digest hmac_finish(struct hmac *hmac)
{
    struct digest digest = sha256_digest(&hmac->inner);
    sha256_add(&hmac->outer, BYTES_OF(digest.bytes));
    digest = sha256_digest(&hmac->outer);
    wipe(hmac, sizeof *hmac);
    return digest;
}

struct digest hmac_of(struct bytes key, struct bytes message)
{
    struct hmac hmac;
    hmac_start(&hmac, key);
    sha256_add(&hmac.inner, message);
    return hmac_finish(&hmac);
}

void hkdf_expand(struct bytes key, struct bytes info, struct buffer out)
{
    assert(out.size <= UINT8_MAX * DIGEST_SIZE);
    struct hmac keyed;
    hmac_start(&keyed, key);
    struct digest block = {0};
    uint8_t counter = 1;
    for (size_t done = 0; done < out.size; done += DIGEST_SIZE, counter++) {
        struct hmac hmac = keyed;
        sha256_add(&hmac.inner, bytes_at(block.bytes, done == 0 ? 0 : DIGEST_SIZE));
        sha256_add(&hmac.inner, info);
        sha256_add(&hmac.inner, bytes_at(&counter, sizeof counter));
        block = hmac_finish(&hmac);
        bytes_copy(out.data + done, bytes_head(BYTES_OF(block.bytes), out.size - done));
    }
    wipe(&block, sizeof block);
    wipe(&keyed, sizeof keyed);
}
