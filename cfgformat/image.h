/*
 * The parts of a template, or of an image made from one. docs/image-format.md gives the layout.
 *
 *     image_find_slot()                          to get at a configuration, or
 *     image_open(), then image_check_intact()    to learn whether an image is sound
 */
#pragma once

#include "cfgformat/iso9660.h"
#include "cfgformat/manifest.h"

enum {
    IMAGE_MAX_SIZE = 32 << 20, /* of a volume: what a boot slot holds */
    IMAGE_MAX_SLOT_SIZE = 4 << 20,
    IMAGE_TEMPLATE_SLOT_SIZE = 1 << 20, /* in this release; a packer takes it from the image */
    IMAGE_SEAL_SIZE = 8,
};

enum image_part {
    IMAGE_SLOT,
    IMAGE_SLOT_DIGEST,
    IMAGE_MENU_CHOICE,
    IMAGE_SEAL,
    IMAGE_MANIFEST,
    IMAGE_SBOM,
    IMAGE_NOTICES,
    IMAGE_KERNEL_X86_64,
    IMAGE_KERNEL_X86_64_DIGEST,
    IMAGE_KERNEL_AARCH64,
    IMAGE_KERNEL_AARCH64_DIGEST,
    IMAGE_PART_COUNT,

    /* The parts before this follow from the configuration. All else is the template's. */
    IMAGE_CONFIGURED_PART_COUNT = IMAGE_SEAL,
};

extern const char *const image_paths[IMAGE_PART_COUNT];

/* It points into the file that it was opened from. */
struct image {
    struct bytes file;
    size_t volume_size;                    /* a file read back from a disk may be longer */
    struct extent parts[IMAGE_PART_COUNT]; /* inside the volume, and none overlaps another */
    struct manifest manifest;
};

/* The slot of an ISO, or the whole of a bare blob. Either is ready for blob_decode_slot(). */
bool image_find_slot(struct bytes file, struct bytes *slot, struct writer *why);

/* Reads the directory and the manifest, and hashes nothing. */
bool image_open(struct bytes file, struct image *out, struct writer *why);

struct bytes image_part(const struct image *image, enum image_part part);

/* A checksum of the volume without its configured parts. It shows damage, not forgery. */
void image_compute_seal(const struct image *image, uint8_t seal[IMAGE_SEAL_SIZE]);
bool image_check_seal(const struct image *image, struct writer *why);

/* What GRUB checks: the kernels and the slot match their digests. */
bool image_check_modules(const struct image *image, struct writer *why);

/* Digests, menu choice and seal all match. `config` is the slot's, or NULL for a bare template. */
bool image_check_intact(const struct image *image, const struct config *config, struct writer *why);

/* The file from which GRUB takes the digest of `module`, which is the slot or a kernel. */
void image_write_digest(struct writer *out, enum image_part module, struct bytes content);

/* The file of `size` bytes from which GRUB takes its entry and timeout. NULL gives the defaults. */
void image_write_menu_choice(struct writer *out, const struct config *config, size_t size);

/* Packs in place. `file` is the image's own, and the blob fits. NULL makes it a template again. */
void image_configure(const struct image *image, struct buffer file, const struct blob *blob);
