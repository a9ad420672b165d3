/*
 * Changes the image that a disk boots, while another runs from it:
 *
 *     slots_vacate(), slots_write() for each piece, slots_load() to check it, slots_arm()
 *     the machine restarts, and GRUB starts that slot once
 *     slots_confirm(), or else the next boot is the old image's again
 *
 * Arming, confirming and rolling back each take effect with one sector. Nothing else that is
 * written is needed to boot, so a power cut leaves the old image or the new.
 */
#pragma once

#include "cfgformat/image.h"
#include "kernel/store/boot_state.h"

/* How this boot came about. */
struct slots {
    bool are_usable; /* GRUB started from this disk, and can write to it */
    bool is_trial;
    bool follows_failed_trial;
    enum image_place running;
    uint8_t seal[IMAGE_SEAL_SIZE]; /* of the running image, if they are usable */
};

bool slots_survey(struct disk *disk, struct heap *heap, struct bytes command_line,
                  struct slots *out, struct writer *why);

struct slot_work {
    struct disk *disk;
    struct heap *heap;
    struct volume *volume;
    enum image_place running;
    struct writer *why;
};

/* Readies a slot for an image of that size. It spares the previous image, if there is another slot.
 */
bool slots_vacate(const struct slot_work *work, size_t size, enum image_place *out);

/* Whole sectors. */
bool slots_write(const struct slot_work *work, enum image_place place, size_t offset,
                 struct bytes data);

/* Flushes, and reads an image whose digests and seal hold. Free `file` in either case. */
bool slots_load(const struct slot_work *work, enum image_place place, struct buffer *file,
                struct image *image);

/* The first three steps, for the running image with another configuration. */
bool slots_repack(const struct slot_work *work, const struct blob *blob, enum image_place *out);

bool slots_arm(const struct slot_work *work, enum image_place place);
bool slots_confirm(const struct slot_work *work);

/* The previous image and the running one change places. */
bool slots_roll_back(const struct slot_work *work);
