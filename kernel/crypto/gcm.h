/* AES-GCM (NIST SP 800-38D) for aead.c, where INSTRUCTIONS_AES are in use. */
#pragma once

#include "kernel/crypto/aead.h"

enum gcm_direction {
    GCM_ENCRYPT,
    GCM_DECRYPT
};

/* Changes `text` in place, and gives the tag of its encrypted form. */
void gcm_run(enum gcm_direction direction, const struct aead_key *key, struct bytes associated,
             struct buffer text, uint8_t tag[AEAD_TAG_SIZE]);
