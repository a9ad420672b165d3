/* SHA-256 (FIPS 180-4) by the fastest code in use. The state is BearSSL's, and may be copied. */
#pragma once

#include <bearssl_hash.h>

#include "cfgformat/digest.h"

enum {
    SHA256_BLOCK_SIZE = 64
};

/* For BearSSL's HMAC, generator and TLS 1.2 engine. */
extern const br_hash_class sha256_class;

void sha256_start(br_sha256_context *hash);
void sha256_add(br_sha256_context *hash, struct bytes data);

/* Of all that was added so far. More may follow. */
struct digest sha256_digest(const br_sha256_context *hash);

struct digest sha256_of(struct bytes data);
