/* The payloads and bodies of the commands that push. docs/push.md has the bytes. */
#pragma once

#include "cfgformat/image.h"
#include "cfgformat/reader.h"

enum {
    PUSH_BOOT_ID_SIZE = 8,
    PUSH_PIECE_HEADER_SIZE = 8,
    PUSH_MAX_UPLOAD_SIZE = IMAGE_TEMPLATE_SLOT_SIZE
};

enum {
    PUSH_HAS_DISK = 1 << 0,
    PUSH_HAS_SLOTS = 1 << 1,
    PUSH_IS_TRIAL = 1 << 2,
    PUSH_FOLLOWS_FAILED_TRIAL = 1 << 3,
};

/* The body of CONTROL_DESCRIBE. */
struct push_description {
    uint8_t flags;
    struct bytes boot_id; /* random */
    struct bytes seal;    /* of the running image, with PUSH_HAS_SLOTS */
    struct bytes fingerprint;
    struct bytes release;
    struct bytes signer;
    struct bytes blob; /* redacted */
};

/* All but the blob, which follows to the end. */
void push_description_write(struct writer *out, const struct push_description *description);
bool push_description_parse(struct bytes body, struct push_description *out);

/* Of CONTROL_UPLOAD, to memory, and of CONTROL_UPLOAD_IMAGE, to a slot. Offset 0 starts anew. */
struct push_piece {
    uint32_t total_size;
    uint32_t offset;
    struct bytes data;
};

void push_piece_write(struct writer *out, struct push_piece piece);
bool push_piece_parse(struct bytes payload, struct push_piece *out);

/* Of CONTROL_APPLY and both CONTROL_TRY_: what was uploaded, and what it is to replace. */
struct push_order {
    struct digest upload; /* the SHA-256 of the blob, or of the image */
    struct digest fingerprint;
};

/* What CONTROL_UPLOAD brings before CONTROL_TRY_IMAGE, where update.release_key is set. */
struct release_proof {
    bool is_prehashed;
    struct bytes signature;   /* minisign's first */
    struct bytes menu_choice; /* the template's own, which an older kernel may not know */
    struct bytes checksums;
};

void release_proof_write(struct writer *out, const struct release_proof *proof);
bool release_proof_parse(struct bytes upload, struct release_proof *out);

/* Whether the image is a template that `key` has signed for. It empties the image's slot. */
bool release_proof_holds(const struct release_proof *proof, struct bytes key,
                         const struct image *image, struct buffer file, struct writer *why);

/* One that never serves, or never sees the disk, could neither be confirmed nor time out. */
bool push_suits_trial(const struct config *config, struct writer *why);
