#include "tests/sim/hostile_disk.h"

#include "cfgformat/reader.h"
#include "kernel/crypto/crc32c.h"
#include "kernel/store/disk_map.h"
#include "kernel/store/superblock.h"

enum {
    ARRAY_SIZE = 128 * 128
};

/* Not instrumented: the fuzzer could learn nothing here, and would spend its time. */
__attribute__((no_sanitize("address", "undefined", "coverage"))) static uint32_t
ieee_crc(const uint8_t *data, size_t size)
{
    static uint32_t table[256];
    for (uint32_t i = 1; table[255] == 0; i++) {
        uint32_t value = i;
        for (int bit = 0; bit < 8; bit++) {
            value = value >> 1 ^ (value & 1) * 0xedb88320;
        }
        table[i] = value;
    }
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc = crc >> 8 ^ table[(crc ^ data[i]) & 0xff];
    }
    return ~crc;
}

static void mend_table(struct power_disk *disk, uint8_t *header)
{
    uint64_t array = load_le(header + 72, 8);
    if (header[0] == 'E' && array <= (disk->capacity - ARRAY_SIZE) / DISK_SECTOR_SIZE) {
        store_le(header + 88, 4, ieee_crc(disk->memory + array * DISK_SECTOR_SIZE, ARRAY_SIZE));
    }
    store_le(header + 16, 4, 0);
    store_le(header + 16, 4, ieee_crc(header, min_of(load_le(header + 12, 4), DISK_SECTOR_SIZE)));
}

void hostile_disk_patch(struct power_disk *disk, struct bytes patches)
{
    struct reader in = reader_of(patches);
    bool mends = read_u8(&in) & 1;
    while (reader_more(&in)) {
        uint64_t offset = read_le32(&in) % disk->capacity;
        bytes_copy(disk->memory + offset,
                   bytes_head(read_prefixed(&in, 1), disk->capacity - offset));
    }
    if (mends) {
        mend_table(disk, disk->memory + DISK_SECTOR_SIZE);
        mend_table(disk, disk->memory + disk->disk.geometry.size - DISK_SECTOR_SIZE);
    }
    for (size_t copy = 0; mends && disk->capacity >= DISK_MIN_SIZE && copy < 2; copy++) {
        uint8_t *block = disk->memory + DISK_DATA_OFFSET + copy * SUPERBLOCK_B_OFFSET;
        store_le(block + 12, 4, 0);
        store_le(block + 12, 4, crc32c(0, bytes_at(block, SUPERBLOCK_SIZE)));
    }
}
