/* A pushed configuration in memory, which is also the content of its record on the disk. */
#pragma once

#include "cfgformat/blob.h"
#include "kernel/base/heap.h"

/* What a build accepts, beyond a well-formed blob. */
struct configuration_policy {
    struct bytes pinned_signer; /* if not empty, the Ed25519 key that must have signed the slot */
    bool is_development_build;  /* only those accept env = "dev" */
};

bool configuration_policy_admits(struct configuration_policy policy, const struct blob *blob,
                                 struct writer *why);

enum {
    CHARTER_FORMAT = 1,
    CHARTER_HEADER_SIZE = 1 + DIGEST_SIZE
};

/* One block of the heap. */
struct charter {
    struct blob blob;
    struct bytes
        record; /* the format, the fingerprint of the image's own configuration, the blob */
    _Alignas(16) uint8_t room[];
};

/* It copies `blob`, and checks it as at boot. On NULL, `why` has the reason. */
struct charter *charter_create(struct heap *heap, struct bytes blob, const struct digest *packed,
                               struct configuration_policy policy, struct writer *why);
