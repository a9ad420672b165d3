/*
 * Damages a journal that has gone round, and then opens, reads and writes it. The input is a list
 * of edits. Most of them forge a right CRC, as a hostile disk would.
 */

#include "cfgformat/reader.h"
#include "kernel/crypto/crc32c.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/journal_rig.h"

enum {
    SEGMENT = JOURNAL_MIN_SEGMENT_SIZE,
    SLOTS = 17,
    SIZE = SLOTS * SEGMENT
};

enum edit {
    EDIT_ANYTHING,
    EDIT_DIRECTORY,
    EDIT_LABEL,
    EDIT_FRAME,
    EDIT_CURSOR,
    EDIT_KINDS
};

static struct journal_rig rig;
static uint8_t sound[SIZE];
static struct journal_directory directory;
static uint32_t salt;
static int64_t start_s;

/* Sealed early, so that there is little to read in each run. */
static void prepare(void)
{
    journal_rig_init(&rig, SIZE, 2, 1);
    assert(journal_rig_reopen(&rig));
    rig.config.storage_retention_days = 40;
    for (unsigned round = 0; round < 12; round++) {
        journal_rig_pass_days(&rig, 11);
        for (unsigned i = 0; i < 6; i++) {
            assert(journal_rig_append(&rig, i, round == 10 && i == 0 ? 70000 : 30 * i));
            assert(journal_rig_commit(&rig));
        }
    }
    memcpy(sound, rig.disk.memory, SIZE);
    journal_directory_read(sound, rig.machine.volume_id, &directory);
    salt = journal_salt(rig.machine.volume_id, directory.nonce);
    start_s = rig.rig.clock.unix_s;
}

static void put(struct buffer place, size_t offset, struct bytes value)
{
    offset %= place.size;
    bytes_copy(place.data + offset, bytes_head(value, place.size - offset));
}

static uint32_t crc_at(uint32_t so_far, uint32_t place, struct bytes data)
{
    uint8_t field[4];
    store_le(field, 4, place);
    return crc32c(crc32c(so_far, BYTES_OF(field)), data);
}

static void forge_frame(uint8_t *segment, uint32_t offset, uint8_t owner, struct bytes head)
{
    uint8_t *frame = segment + offset;
    put((struct buffer){frame + 4, JOURNAL_BLOCK_SIZE - 4}, 0, head);
    size_t size = JOURNAL_FRAME_HEAD_SIZE + (load_le(frame + 4, 2) & 0x7fff);
    uint32_t segment_salt = journal_segment_salt(salt, owner & 1, owner >> 1);
    store_le(frame, 4,
             crc_at(segment_salt, offset, bytes_at(frame + 4, min_of(size, SEGMENT - offset) - 4)));
}

static void edit(struct reader *in, struct journal_cursor *cursor)
{
    enum edit kind = read_u8(in) % EDIT_KINDS;
    uint32_t slot = read_u8(in) % SLOTS;
    uint16_t offset = read_le16(in);
    struct bytes value = read_prefixed(in, 1);
    uint8_t *segment = rig.disk.memory + (size_t)slot * SEGMENT;
    if (kind == EDIT_ANYTHING) {
        put((struct buffer){segment, SEGMENT}, offset, value);
    } else if (kind == EDIT_DIRECTORY) {
        put((struct buffer){rig.disk.memory, 256}, offset, value);
        store_le(rig.disk.memory + 4092, 4,
                 crc32c(crc32c(0, rig.machine.volume_id), bytes_at(rig.disk.memory, 4092)));
    } else if (kind == EDIT_LABEL) {
        put((struct buffer){segment, 40}, offset, value);
        store_le(segment, 4, crc_at(salt, slot, bytes_at(segment + 4, JOURNAL_BLOCK_SIZE - 4)));
    } else if (kind == EDIT_FRAME) {
        forge_frame(segment, journal_block_start(offset), (uint8_t)offset, value);
    } else {
        put((struct buffer){(uint8_t *)cursor->positions, 64}, offset, value);
    }
}

static void read_all(const struct journal_cursor *cursor)
{
    struct journal_reader *reader =
        journal_reader_open(rig.journal, (struct journal_query){INT64_MIN, INT64_MAX, cursor});
    struct journal_record record;
    for (enum journal_outcome outcome; (outcome = journal_read(reader, &record)) != JOURNAL_END;) {
        assert(outcome != JOURNAL_DISK_FAILED);
        if (outcome == JOURNAL_NO_MEMORY) {
            break;
        }
        assert(outcome == JOURNAL_BUSY ||
               record.topic.size + record.payload.size <= JOURNAL_MAX_RECORD_SIZE);
    }
    journal_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (start_s == 0) {
        prepare();
    }
    power_disk_reboot(&rig.disk);
    memcpy(rig.disk.memory, sound, SIZE);
    rig.rig.clock.unix_s = start_s;
    rig_take_log(&rig.rig);

    struct journal_cursor cursor = {.nonce = directory.nonce};
    for (struct reader in = reader_of(bytes_at(data, size)); reader_more(&in);) {
        edit(&in, &cursor);
    }
    if (!journal_rig_reopen(&rig)) {
        assert(rig_take_log(&rig.rig).size > 0);
        return 0;
    }
    read_all(&cursor);
    journal_rig_append(&rig, 0, 100);
    journal_rig_commit(&rig);
    journal_rig_pass_days(&rig, 25);
    read_all(NULL);
    return 0;
}
