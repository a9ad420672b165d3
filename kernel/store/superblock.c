#include "kernel/store/superblock.h"

#include "cfgformat/reader.h"
#include "kernel/crypto/crc32c.h"
#include "kernel/store/disk_io.h"

#define MAGIC "urMQTTdv"

enum {
    CRC_OFFSET = 12,
    RESERVED_SIZE = 20,

    /* In units. */
    RECORDS_SIZE = 16,
    MIN_DATABASE_SIZE = 24,
    MAX_DATABASE_SIZE = 16 << 10, /* all that is in it is also in RAM */
    MIN_WAL_SIZE = 16,
    MIN_JOURNAL_SIZE = 48,
    MIN_ROUND_SIZE = 16,

    DATABASE_SHARE = 12, /* one part in so many of the volume */
    WAL_SHARE = 8        /* of the database's region */
};

enum verdict {
    BLANK,
    DAMAGED,
    VALID,
    NEWER
};

static uint64_t region_units(const struct superblock *superblock, enum volume_region region)
{
    uint64_t units = 0;
    for (size_t round = 0; round < superblock->round_count; round++) {
        units += superblock->units[round][region];
    }
    return units;
}

static uint64_t volume_units(const struct superblock *superblock)
{
    uint64_t units = 1;
    for (enum volume_region region = 0; region < REGION_COUNT; region++) {
        units += region_units(superblock, region);
    }
    return units;
}

uint64_t superblock_volume_size(const struct superblock *superblock)
{
    return volume_units(superblock) * VOLUME_UNIT;
}

uint64_t superblock_region_size(const struct superblock *superblock, enum volume_region region)
{
    return region_units(superblock, region) * VOLUME_UNIT;
}

uint64_t superblock_locate(const struct superblock *superblock, enum volume_region region,
                           uint64_t offset, uint64_t *run)
{
    uint64_t start = VOLUME_UNIT;
    for (size_t round = 0; round < superblock->round_count; round++) {
        for (enum volume_region owner = 0; owner < REGION_COUNT; owner++) {
            uint64_t size = (uint64_t)superblock->units[round][owner] * VOLUME_UNIT;
            if (owner == region && offset < size) {
                *run = size - offset;
                return start + offset;
            }
            offset -= owner == region ? size : 0;
            start += size;
        }
    }
    *run = 0;
    return start;
}

/* What the users of the regions rely on. */
static bool has_sound_sizes(const struct superblock *superblock)
{
    uint64_t database = region_units(superblock, REGION_DATABASE);
    return volume_units(superblock) <= UINT32_MAX &&
           region_units(superblock, REGION_RECORDS) >= RECORDS_SIZE &&
           database >= MIN_DATABASE_SIZE && region_units(superblock, REGION_WAL) >= MIN_WAL_SIZE &&
           region_units(superblock, REGION_BACKUP_A) == database + 1 &&
           region_units(superblock, REGION_BACKUP_B) == database + 1 &&
           region_units(superblock, REGION_JOURNAL) >= MIN_JOURNAL_SIZE;
}

bool superblock_deal(struct superblock *superblock, uint64_t size)
{
    uint64_t total = min_of(size / VOLUME_UNIT, UINT32_MAX);
    if (total < volume_units(superblock) + MIN_ROUND_SIZE) {
        return false;
    }
    uint64_t spare = total - volume_units(superblock);
    uint64_t database =
        max_of(MIN_DATABASE_SIZE, min_of(total / DATABASE_SHARE, MAX_DATABASE_SIZE));
    const uint64_t wanted[REGION_JOURNAL] = {
        [REGION_RECORDS] = RECORDS_SIZE,
        [REGION_DATABASE] = database,
        [REGION_WAL] = max_of(MIN_WAL_SIZE, database / WAL_SHARE),
        [REGION_BACKUP_A] = database + 1,
        [REGION_BACKUP_B] = database + 1,
    };
    uint32_t round[REGION_COUNT] = {0};
    uint64_t dealt = 0;
    for (enum volume_region region = 0; region < REGION_JOURNAL; region++) {
        round[region] = wanted[region] - min_of(wanted[region], region_units(superblock, region));
        dealt += round[region];
    }
    if (dealt > 0 && dealt <= spare && superblock->round_count < SUPERBLOCK_MAX_ROUNDS) {
        memcpy(superblock->units[superblock->round_count++], round, sizeof round);
        spare -= dealt;
    }
    if (superblock->round_count == 0) {
        return false;
    }
    /* The journal's last extent ends the volume, so it can grow even when the table is full. */
    superblock->units[superblock->round_count - 1][REGION_JOURNAL] += spare;
    return true;
}

/* Magic, version and CRC stay where they are in every format. */
static enum verdict parse(uint8_t block[SUPERBLOCK_SIZE], struct superblock *out, uint32_t *version)
{
    struct reader in = reader_of(bytes_at(block, SUPERBLOCK_SIZE));
    if (!read_if(&in, BYTES(MAGIC))) {
        return BLANK;
    }
    *version = read_le32(&in);
    uint32_t crc = read_le32(&in);
    store_le(block + CRC_OFFSET, 4, 0);
    if (crc != crc32c(0, bytes_at(block, SUPERBLOCK_SIZE))) {
        return DAMAGED;
    }
    if (*version > VOLUME_FORMAT) {
        return NEWER;
    }
    *out = (struct superblock){.generation = read_le64(&in)};
    bytes_copy(out->id, read_bytes(&in, VOLUME_ID_SIZE));
    out->round_count = read_le32(&in);
    read_bytes(&in, RESERVED_SIZE);
    reader_require(&in, *version == VOLUME_FORMAT && out->round_count <= SUPERBLOCK_MAX_ROUNDS);
    for (size_t round = 0; reader_ok(&in) && round < out->round_count; round++) {
        for (enum volume_region region = 0; region < REGION_COUNT; region++) {
            out->units[round][region] = read_le32(&in);
        }
    }
    return reader_ok(&in) && has_sound_sizes(out) ? VALID : DAMAGED;
}

enum superblock_outcome superblock_read(struct disk *disk, uint64_t start, struct superblock *out,
                                        struct writer *why)
{
    if (disk->geometry.size < VOLUME_UNIT || start > disk->geometry.size - VOLUME_UNIT) {
        return SUPERBLOCK_NONE;
    }
    bool found = false;
    const char *trouble = NULL;
    for (unsigned copy = 0; copy < 2; copy++) {
        uint8_t block[SUPERBLOCK_SIZE];
        struct superblock candidate;
        uint32_t version = 0;
        if (!disk->read(disk, start + (uint64_t)copy * SUPERBLOCK_B_OFFSET, BUFFER_OF(block))) {
            trouble = DISK_FAILED;
            continue;
        }
        enum verdict verdict = parse(block, &candidate, &version);
        if (verdict == NEWER) {
            write_format(why,
                         "the data partition has format %u, and urMQTT " URMQTT_VERSION
                         " knows only format %d; use a newer release",
                         version, VOLUME_FORMAT);
            return SUPERBLOCK_REFUSED;
        }
        if (verdict == DAMAGED) {
            trouble = "both superblocks of the data partition are damaged";
        } else if (verdict == VALID && (!found || candidate.generation > out->generation)) {
            *out = candidate;
            out->copy = copy;
            found = true;
        } else if (verdict == VALID) {
            out->has_twin = candidate.generation == out->generation;
        }
    }
    if (found || trouble == NULL) {
        return found ? SUPERBLOCK_FOUND : SUPERBLOCK_NONE;
    }
    write_string(why, trouble);
    return SUPERBLOCK_REFUSED;
}

bool superblock_write(struct disk *disk, uint64_t start, struct superblock *superblock)
{
    uint8_t block[SUPERBLOCK_SIZE] = {0};
    struct writer out = writer_of(BUFFER_OF(block));
    write_bytes(&out, BYTES(MAGIC));
    write_le32(&out, VOLUME_FORMAT);
    write_le32(&out, 0);
    write_le64(&out, ++superblock->generation);
    write_bytes(&out, BYTES_OF(superblock->id));
    write_le32(&out, superblock->round_count);
    write_repeated(&out, 0, RESERVED_SIZE);
    for (size_t round = 0; round < superblock->round_count; round++) {
        for (enum volume_region region = 0; region < REGION_COUNT; region++) {
            write_le32(&out, superblock->units[round][region]);
        }
    }
    store_le(block + CRC_OFFSET, 4, crc32c(0, BYTES_OF(block)));

    /* The copy that was read goes last: it may be the only good one. */
    uint64_t last = (uint64_t)superblock->copy * SUPERBLOCK_B_OFFSET;
    superblock->has_twin = disk_commit(disk, start + SUPERBLOCK_B_OFFSET - last, BYTES_OF(block)) &&
                           disk_commit(disk, start + last, BYTES_OF(block));
    return superblock->has_twin;
}
