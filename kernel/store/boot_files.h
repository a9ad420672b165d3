/*
 * The images on a disk. Each is there byte for byte, but for the mark that GRUB leaves in it and
 * the installed one's system area, which the disk's own replaces and the annex keeps.
 */
#pragma once

#include "kernel/store/boot_state.h"

#include "cfgformat/iso9660.h"

/* The size of the image in that place, which is at most IMAGE_MAX_SIZE. */
bool boot_files_size(struct disk *disk, enum image_place place, size_t *out, struct writer *why);

/* Gives it as it was packed, from an installed disk or one that it was written to raw. */
bool boot_files_read(struct disk *disk, struct heap *heap, enum image_place place,
                     struct buffer out, struct writer *why);

/* Where on the disk a file of that image lies. */
bool boot_files_find(struct disk *disk, struct heap *heap, enum image_place place, const char *path,
                     struct extent *out, struct writer *why);

/* Takes GRUB's mark out of an image that was read from a medium as it stood. */
void boot_files_unmark(struct buffer image);

/*
 * Clears that place's pushed configuration, and wipes what an image of `size` would leave of the
 * old one. The loaders must not be using the place.
 */
bool boot_files_clear(struct disk *disk, struct heap *heap, struct volume *volume,
                      enum image_place place, size_t size, struct writer *why);

/* Does that, writes the image, flushes, and reads it back. */
bool boot_files_write(struct disk *disk, struct heap *heap, struct volume *volume,
                      enum image_place place, struct bytes image, struct writer *why);

/* Whether the installed image is this one. False too if that cannot be read. */
bool boot_files_are(struct disk *disk, struct heap *heap, struct bytes image);
