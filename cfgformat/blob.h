/*
 * The canonical form of a configuration. docs/config-format.md gives it to the byte.
 *
 * The decoder accepts only what the encoder would write, so one meaning has one fingerprint.
 */
#pragma once

#include "cfgformat/arena.h"
#include "cfgformat/digest.h"
#include "cfgformat/schema.h"

enum {
    BLOB_FORMAT_VERSION = 1,
    BLOB_PUBLIC_KEY_SIZE = 32,
    BLOB_SEED_SIZE = 32,
    BLOB_SIGNATURE_SIZE = 64,
    BLOB_ARENA_SIZE = 1728 * 1024, /* enough for every list at its longest */
};

/* It points into the input that it was decoded from, and into the arena. */
struct blob {
    struct config config;
    struct digest fingerprint;
    struct bytes whole;  /* without a slot's padding */
    struct bytes signer; /* the Ed25519 key whose signature was verified; empty if unsigned */
};

/*
 * The configuration must have passed the checks in rules.h. `seed` is an Ed25519 private key of
 * BLOB_SEED_SIZE bytes, or NULL to leave the blob unsigned.
 */
void blob_encode(const struct config *config, const uint8_t *seed, struct writer *out);

/* Whether it starts like a blob of any version. */
bool blob_has_magic(struct bytes input);

/* Checks encoding, bounds, the rules between keys and any signature. On false, `why` says why. */
bool blob_decode(struct bytes input, struct arena *arena, struct blob *out, struct writer *why);

/* The same for an image's slot, where zeros follow the blob. */
bool blob_decode_slot(struct bytes slot, struct arena *arena, struct blob *out, struct writer *why);

/* The same for the blob that `input` starts with, leaving what follows to the caller. */
bool blob_decode_front(struct bytes input, struct arena *arena, struct blob *out,
                       struct writer *why);

/* True for the slot of a bare template. */
bool blob_slot_is_empty(struct bytes slot);
