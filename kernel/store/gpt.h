/* The GUID partition table of UEFI 2.10, chapter 5, on sectors of 512 bytes. */
#pragma once

#include "kernel/base/disk.h"

enum {
    GUID_SIZE = 16,
    GPT_ENTRIES = 128,
    GPT_NAME_SIZE = 72,
    GPT_BACKUP_SIZE = 33 * 512 /* at the end of the disk */
};

/* In bytes. One of size 0 is unused. */
struct gpt_partition {
    uint8_t type[GUID_SIZE];
    uint8_t guid[GUID_SIZE];
    uint64_t offset;
    uint64_t size;
    uint64_t attributes;
    uint8_t name[GPT_NAME_SIZE]; /* UTF-16LE */
};

/* No two partitions overlap. They may reach beyond a disk that has shrunk. */
struct gpt {
    uint8_t guid[GUID_SIZE];
    uint64_t first_usable; /* in bytes */
    struct gpt_partition partitions[GPT_ENTRIES];

    /* As read. */
    bool is_tidy;         /* it is as gpt_write() would leave it */
    bool is_beyond_doubt; /* both copies agree, and the MBR only protects them */
    uint64_t usable_end;
    uint64_t end; /* if beyond doubt, of the backup; the disk may have grown since */
};

enum gpt_outcome {
    GPT_FOUND,
    GPT_NONE, /* neither copy is valid, with 128 entries of 128 bytes */
    GPT_DISK_FAILED
};

enum gpt_outcome gpt_read(struct disk *disk, struct gpt *out);

/*
 * Writes both copies for the disk's present size and flushes, keeping the MBR's code. After a power
 * cut gpt_read(), like UEFI, finds the old table or the new.
 */
bool gpt_write(struct disk *disk, const struct gpt *table);

/* Whether that first sector lists partitions of its own, and does not just protect a GPT. */
bool gpt_mbr_has_partitions(struct bytes sector);
