#include "kernel/crypto/sha256.h"

#include "kernel/crypto/ring.h"

enum {
    STATE_WORDS = 8,
    PADDING_MARK = 0x80,
    LENGTH_SIZE = 8
};

/* BearSSL's compression function, which its public headers leave out. */
void br_sha2small_round(const unsigned char *block, uint32_t *state);

static void compress(uint32_t state[STATE_WORDS], const uint8_t *blocks, size_t count)
{
    if (instructions_include(INSTRUCTIONS_SHA256)) {
        sha256_block_data_order_hw(state, blocks, count);
    } else if (instructions_include(INSTRUCTIONS_BASELINE)) {
        sha256_block_data_order_nohw(state, blocks, count);
    } else {
        for (size_t i = 0; i < count; i++) {
            br_sha2small_round(blocks + i * SHA256_BLOCK_SIZE, state);
        }
    }
}

void sha256_start(br_sha256_context *hash)
{
    br_sha256_init(hash);
    hash->vtable = &sha256_class;
}

void sha256_add(br_sha256_context *hash, struct bytes data)
{
    size_t waiting = hash->count % SHA256_BLOCK_SIZE;
    hash->count += data.size;
    if (waiting > 0) {
        struct bytes head = bytes_head(data, SHA256_BLOCK_SIZE - waiting);
        bytes_copy(hash->buf + waiting, head);
        if (waiting + head.size < SHA256_BLOCK_SIZE) {
            return;
        }
        compress(hash->val, hash->buf, 1);
        data = bytes_after(data, head.size);
    }
    size_t count = data.size / SHA256_BLOCK_SIZE;
    if (count > 0) {
        compress(hash->val, data.data, count);
    }
    bytes_copy(hash->buf, bytes_after(data, count * SHA256_BLOCK_SIZE));
}

/* 5.1.1 */
struct digest sha256_digest(const br_sha256_context *hash)
{
    struct {
        uint32_t state[STATE_WORDS];
        uint8_t blocks[2 * SHA256_BLOCK_SIZE];
    } last = {0};
    size_t waiting = hash->count % SHA256_BLOCK_SIZE;
    size_t count = waiting < SHA256_BLOCK_SIZE - LENGTH_SIZE ? 1 : 2;
    memcpy(last.state, hash->val, sizeof last.state);
    memcpy(last.blocks, hash->buf, waiting);
    last.blocks[waiting] = PADDING_MARK;
    store_be(last.blocks + count * SHA256_BLOCK_SIZE - LENGTH_SIZE, LENGTH_SIZE, 8 * hash->count);
    compress(last.state, last.blocks, count);

    struct digest digest;
    for (size_t i = 0; i < STATE_WORDS; i++) {
        store_be(digest.bytes + 4 * i, 4, last.state[i]);
    }
    wipe(&last, sizeof last);
    return digest;
}

struct digest sha256_of(struct bytes data)
{
    br_sha256_context hash;
    sha256_start(&hash);
    sha256_add(&hash, data);
    struct digest digest = sha256_digest(&hash);
    wipe(&hash, sizeof hash);
    return digest;
}

static br_sha256_context *hash_at(const br_hash_class *const *self)
{
    return CONTAINER_OF(self, br_sha256_context, vtable);
}

static void class_start(const br_hash_class **self)
{
    sha256_start(hash_at(self));
}

static void class_add(const br_hash_class **self, const void *data, size_t size)
{
    sha256_add(hash_at(self), bytes_at(data, size));
}

static void class_digest(const br_hash_class *const *self, void *out)
{
    struct digest digest = sha256_digest(hash_at(self));
    memcpy(out, digest.bytes, sizeof digest.bytes);
    wipe(&digest, sizeof digest);
}

static uint64_t class_save(const br_hash_class *const *self, void *out)
{
    return br_sha256_state(hash_at(self), out);
}

static void class_restore(const br_hash_class **self, const void *saved, uint64_t count)
{
    br_sha256_set_state(hash_at(self), saved, count);
}

const br_hash_class sha256_class = {
    .context_size = sizeof(br_sha256_context),
    .desc = BR_HASHDESC_ID(br_sha256_ID) | BR_HASHDESC_OUT(DIGEST_SIZE) |
            BR_HASHDESC_STATE(DIGEST_SIZE) | BR_HASHDESC_LBLEN(6) | BR_HASHDESC_MD_PADDING |
            BR_HASHDESC_MD_PADDING_BE,
    .init = class_start,
    .update = class_add,
    .out = class_digest,
    .state = class_save,
    .set_state = class_restore,
};
