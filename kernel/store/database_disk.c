#include "kernel/store/database_disk.h"

#include "kernel/crypto/crc32c.h"

#define CONTROL_MAGIC BYTES("urMQTTdb")

enum {
    /* In a block's trailer. */
    EPOCH_AT = BLOCK_BYTES - 16,
    FLUSHED_AT = BLOCK_BYTES - 8,
    CHECKSUM_AT = BLOCK_BYTES - 4,

    CONTROL_COPIES = 2, /* the log follows them */
    BACKUP_START = VOLUME_UNIT / BLOCK_BYTES,
    MAX_PAGES = 1 << 30,
    MAX_LOG_LENGTH = 1 << 17, /* SQLite's index of so many frames takes 1 MiB */
    LOOK_BEYOND = 4 * CHUNK_BLOCKS
};

/* ---- Any block ---- */

static bool try_fetch(struct database_disk *disk, enum volume_region region, uint64_t first,
                      database_block *out, size_t count)
{
    struct disk *part = volume_region(disk->volume, region);
    struct buffer room = {(uint8_t *)out, count * BLOCK_BYTES};
    if (disk->has_failed || !part->read(part, first * BLOCK_BYTES, room)) {
        memset(room.data, 0, room.size);
        return false;
    }
    return true;
}

void blocks_fetch(struct database_disk *disk, enum volume_region region, uint64_t first,
                  database_block *out, size_t count)
{
    disk->has_failed = !try_fetch(disk, region, first, out, count);
}

void blocks_put(struct database_disk *disk, enum volume_region region, uint64_t first,
                database_block *blocks, size_t count)
{
    struct disk *part = volume_region(disk->volume, region);
    disk->is_flushed = false;
    disk->has_failed =
        disk->has_failed || disk->is_read_only ||
        !part->write(part, first * BLOCK_BYTES, bytes_at(blocks, count * BLOCK_BYTES));
}

/* It is only advice, so the disk may refuse it. */
void blocks_discard(struct database_disk *disk, enum volume_region region, uint64_t first,
                    uint64_t end)
{
    struct disk *part = volume_region(disk->volume, region);
    if (first < end && !disk->has_failed) {
        disk->is_flushed = false;
        part->discard(part, first * BLOCK_BYTES, (end - first) * BLOCK_BYTES);
    }
}

void blocks_flush(struct database_disk *disk)
{
    struct disk *part = volume_region(disk->volume, REGION_WAL);
    disk->has_failed = disk->has_failed || (!disk->is_flushed && !part->flush(part));
    disk->is_flushed = true;
}

static uint32_t checksum_of(const struct database_disk *disk, enum block_kind kind, uint64_t index,
                            const uint8_t *block)
{
    uint8_t place[9] = {kind};
    store_le(place + 1, 8, index);
    uint32_t salt = crc32c(crc32c(0, volume_id(disk->volume)), BYTES_OF(place));
    return crc32c(salt, bytes_at(block, CHECKSUM_AT));
}

static uint32_t checksum_in(const uint8_t *block)
{
    return load_le(block + CHECKSUM_AT, 4);
}

void block_seal(const struct database_disk *disk, enum block_kind kind, uint64_t index,
                uint8_t *block)
{
    store_le(block + CHECKSUM_AT, 4, checksum_of(disk, kind, index, block));
}

bool block_is_sound(const struct database_disk *disk, enum block_kind kind, uint64_t index,
                    const uint8_t *block)
{
    return checksum_in(block) == checksum_of(disk, kind, index, block);
}

bool block_is_zero(const uint8_t *block)
{
    return block[0] == 0 && memcmp(block, block + 1, BLOCK_BYTES - 1) == 0;
}

static uint64_t blocks_in(const struct database_disk *disk, enum volume_region region)
{
    return volume_region(disk->volume, region)->geometry.size / BLOCK_BYTES;
}

/* ---- The pages ---- */

uint64_t pages_capacity(const struct database_disk *disk)
{
    return min_of(blocks_in(disk, REGION_DATABASE), MAX_PAGES);
}

void pages_fetch_copy(struct database_disk *disk, unsigned backup, uint64_t first,
                      database_block *out, size_t count)
{
    try_fetch(disk, REGION_BACKUP_A + backup, BACKUP_START + first, out, count);
}

void pages_put_copy(struct database_disk *disk, unsigned backup, uint64_t first,
                    database_block *blocks, size_t count)
{
    blocks_put(disk, REGION_BACKUP_A + backup, BACKUP_START + first, blocks, count);
}

void pages_discard_copy(struct database_disk *disk, unsigned backup, uint64_t first, uint64_t end)
{
    blocks_discard(disk, REGION_BACKUP_A + backup, BACKUP_START + first, BACKUP_START + end);
}

/* A backup has the same version if its checksum is the one that the page has, or should have. */
static bool mend(struct database_disk *disk, uint64_t index, uint8_t *page)
{
    uint32_t computed = checksum_of(disk, KIND_PAGE, index, page);
    for (unsigned backup = 0; backup < BACKUP_COUNT; backup++) {
        pages_fetch_copy(disk, backup, index, &disk->spare, 1);
        uint32_t its = checksum_in(disk->spare);
        if ((its == checksum_in(page) || its == computed) &&
            block_is_sound(disk, KIND_PAGE, index, disk->spare)) {
            memcpy(page, disk->spare, BLOCK_BYTES);
            disk->repairs++;
            if (!disk->is_read_only) {
                blocks_put(disk, REGION_DATABASE, index, &disk->spare, 1);
                log_warning(disk->log,
                            "database: page %lu was damaged, and is mended from backup %c",
                            index + 1, 'A' + backup);
            }
            return true;
        }
    }
    return false;
}

size_t pages_read(struct database_disk *disk, uint64_t first, database_block *out, size_t count)
{
    blocks_fetch(disk, REGION_DATABASE, first, out, count);

    /* While a checkpoint is unfinished, one that is only read ahead may well be torn. */
    size_t mendable = disk->control.log_to_copy > 0 ? 1 : count;
    size_t sound = 0;
    while (sound < count && (block_is_sound(disk, KIND_PAGE, first + sound, out[sound]) ||
                             (sound < mendable && mend(disk, first + sound, out[sound])))) {
        sound++;
    }
    return sound;
}

/* ---- The log ---- */

uint64_t wal_capacity(const struct database_disk *disk)
{
    return min_of(blocks_in(disk, REGION_WAL) - CONTROL_COPIES, MAX_LOG_LENGTH);
}

static uint64_t epoch_in(const uint8_t *block)
{
    return load_le(block + EPOCH_AT, 8);
}

static bool is_in_log(const struct database_disk *disk, uint64_t index, const uint8_t *block)
{
    return epoch_in(block) == disk->control.epoch && block_is_sound(disk, KIND_LOG, index, block);
}

size_t wal_read(struct database_disk *disk, uint64_t first, database_block *out, size_t count)
{
    blocks_fetch(disk, REGION_WAL, CONTROL_COPIES + first, out, count);
    size_t sound = 0;
    while (sound < count && is_in_log(disk, first + sound, out[sound])) {
        sound++;
    }
    return sound;
}

void wal_write(struct database_disk *disk, uint64_t first, database_block *blocks, size_t count,
               uint64_t flushed)
{
    for (size_t i = 0; i < count; i++) {
        store_le(blocks[i] + EPOCH_AT, 8, disk->control.epoch);
        store_le(blocks[i] + FLUSHED_AT, 4, flushed);
        block_seal(disk, KIND_LOG, first + i, blocks[i]);
    }
    blocks_put(disk, REGION_WAL, CONTROL_COPIES + first, blocks, count);
}

/* For a walk through the log from its start. */
static const uint8_t *walk_to(struct database_disk *disk, uint64_t index)
{
    if (index % CHUNK_BLOCKS == 0) {
        blocks_fetch(disk, REGION_WAL, CONTROL_COPIES + index, disk->chunks[0],
                     min_of(CHUNK_BLOCKS, wal_capacity(disk) - index));
    }
    return disk->chunks[0][index % CHUNK_BLOCKS];
}

struct wal_extent wal_measure(struct database_disk *disk)
{
    struct wal_extent extent = {.flushed = disk->control.log_to_copy};
    uint64_t last_sound = 0;
    for (uint64_t index = 0; index < min_of(wal_capacity(disk), last_sound + LOOK_BEYOND);
         index++) {
        const uint8_t *block = walk_to(disk, index);
        if (is_in_log(disk, index, block)) {
            last_sound = index;
            extent.length += extent.length == index;
            extent.flushed = max_of(extent.flushed, load_le(block + FLUSHED_AT, 4));
        }
    }
    return extent;
}

uint64_t wal_unused_epoch(struct database_disk *disk)
{
    uint64_t highest = 0;
    for (uint64_t index = 0; index < wal_capacity(disk) && !disk->has_failed; index++) {
        const uint8_t *block = walk_to(disk, index);
        if (epoch_in(block) > highest && block_is_sound(disk, KIND_LOG, index, block)) {
            highest = epoch_in(block);
        }
    }
    return highest + 1;
}

void wal_discard(struct database_disk *disk, uint64_t first, uint64_t end)
{
    blocks_discard(disk, REGION_WAL, CONTROL_COPIES + first, CONTROL_COPIES + end);
}

/* ---- The control block ---- */

static enum control_state parse_control(const struct database_disk *disk, const uint8_t *block,
                                        struct control *out)
{
    struct reader in = reader_of(bytes_at(block, BLOCK_BYTES));
    reader_require(&in,
                   read_if(&in, CONTROL_MAGIC) && block_is_sound(disk, KIND_CONTROL, 0, block));
    uint32_t format = read_le32(&in);
    if (format > DATABASE_FORMAT) {
        return CONTROL_TOO_NEW;
    }
    out->is_restoring = read_le32(&in) != 0;
    out->generation = read_le64(&in);
    out->epoch = read_le64(&in);
    out->page_count = read_le64(&in);
    out->log_to_copy = read_le64(&in);
    out->unix_s = (int64_t)read_le64(&in);
    out->clock_floor = (int64_t)read_le64(&in);
    reader_require(&in, format > 0 && out->page_count <= pages_capacity(disk) &&
                            out->log_to_copy <= wal_capacity(disk) && out->clock_floor >= 0 &&
                            (out->generation | out->epoch) <= INT64_MAX);
    return reader_ok(&in) ? CONTROL_SOUND : CONTROL_LOST;
}

enum control_state control_read(struct database_disk *disk)
{
    database_block *blocks = disk->chunks[0];
    blocks_fetch(disk, REGION_WAL, 0, blocks, CONTROL_COPIES + 1);
    enum control_state state = CONTROL_LOST;
    for (unsigned copy = 0; copy < CONTROL_COPIES; copy++) {
        struct control control;
        enum control_state its = parse_control(disk, blocks[copy], &control);
        if (its == CONTROL_TOO_NEW) {
            return its;
        }
        if (its == CONTROL_SOUND &&
            (state != CONTROL_SOUND || control.generation > disk->control.generation)) {
            state = CONTROL_SOUND;
            disk->control = control;
            disk->best_copy = copy;
        }
    }
    if (state == CONTROL_LOST && block_is_zero(blocks[CONTROL_COPIES])) {
        blocks_fetch(disk, REGION_DATABASE, 0, blocks, 1);
        return block_is_zero(blocks[0]) ? CONTROL_UNWRITTEN : CONTROL_LOST;
    }
    return state;
}

/* Both copies end up the same, so that losing one never brings an old epoch back. */
void control_write(struct database_disk *disk)
{
    struct control *control = &disk->control;
    control->generation++;
    control->unix_s = disk->clock->unix_s;

    struct writer out = writer_of(BUFFER_OF(disk->spare));
    write_bytes(&out, CONTROL_MAGIC);
    write_le32(&out, DATABASE_FORMAT);
    write_le32(&out, control->is_restoring);
    write_le64(&out, control->generation);
    write_le64(&out, control->epoch);
    write_le64(&out, control->page_count);
    write_le64(&out, control->log_to_copy);
    write_le64(&out, control->unix_s);
    write_le64(&out, control->clock_floor);
    write_repeated(&out, 0, writer_room(&out));
    block_seal(disk, KIND_CONTROL, 0, disk->spare);

    blocks_flush(disk);
    blocks_put(disk, REGION_WAL, 1 - disk->best_copy, &disk->spare, 1);
    blocks_flush(disk);
    blocks_put(disk, REGION_WAL, disk->best_copy, &disk->spare, 1);
}
