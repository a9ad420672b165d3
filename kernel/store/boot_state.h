/*
 * What the kernel and the loaders tell each other, in GRUB environment blocks of one sector: the
 * disk's boot state, and the mark that GRUB leaves in the image that it starts.
 */
#pragma once

#include "kernel/store/disk_map.h"
#include "kernel/store/volume.h"

#define BOOT_MARK_PATH "/urmqtt/boot.env"

struct boot_state {
    bool is_installed;
    bool is_blank; /* as in an image; if neither, the sector is damaged or foreign */
    uint8_t id[2 * VOLUME_ID_SIZE]; /* the volume's, in hexadecimal */
    enum image_place place;         /* of the image that the loaders start */
    enum image_place previous;      /* to roll back to; the same if there is none */
};

bool boot_state_read(struct disk *disk, struct boot_state *out);

bool boot_state_is_of(const struct boot_state *state, struct bytes id);

/* Flushes. Being one sector, it changes at once. */
bool boot_state_write(struct disk *disk, struct bytes id, enum image_place place);
bool boot_state_switch(struct disk *disk, struct bytes id, enum image_place place,
                       enum image_place previous);

/* As in ",gpt3": what GRUB appends to the name of the drive. An unknown name leaves `out` alone. */
const char *boot_place_name(enum image_place place);
bool boot_place_named(struct bytes name, enum image_place *out);

/* A block without variables, as both are in an image. */
void boot_env_blank(uint8_t block[DISK_SECTOR_SIZE]);

/* For an image's own block: GRUB is to start the one in that slot instead, once. */
void boot_env_of_trial(uint8_t block[DISK_SECTOR_SIZE], enum image_place place);

/* Of the first NAME=VALUE among words that end at `separator`; without data if there is none. */
struct bytes boot_env_value(struct bytes words, char separator, const char *name);
