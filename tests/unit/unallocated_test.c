#include "kernel/diagnosis/unallocated.h"

#include "kernel/store/partitions.h"
#include "kernel/store/ram_disk.h"
#include "kernel/store/volume.h"
#include "tests/unit/dice.h"
#include "tests/unit/test.h"

enum {
    MIB = 1 << 20,
    SECTOR = 512,
    MBR_SECOND_TYPE = 446 + 16 + 4
};

static struct heap heap;
static struct disk *disk;
static struct gpt table;
static struct report_disk found;

static void plug_blank_disk(uint64_t size_mib)
{
    static uint8_t memory[24 * MIB];
    static struct pool pool;
    pool_init(&pool, BUFFER_OF(memory));
    heap_init(&heap, &pool, 1);
    disk = ram_disk_create(&heap, size_mib * MIB);
    disk->geometry.block_size = SECTOR;
    table = (struct gpt){.first_usable = 34 * SECTOR};
}

static void list_partition(size_t index, uint64_t offset, uint64_t size)
{
    table.partitions[index] = (struct gpt_partition){.type = {1}, .offset = offset, .size = size};
}

static void patch(uint64_t offset, struct bytes content)
{
    uint8_t sector[SECTOR];
    assert_true(disk->read(disk, offset - offset % SECTOR, BUFFER_OF(sector)));
    bytes_copy(sector + offset % SECTOR, content);
    assert_true(disk->write(disk, offset - offset % SECTOR, BYTES_OF(sector)));
}

static void assert_range(uint64_t start_mib, uint64_t end_mib)
{
    assert_int_equal(unallocated_find(disk, &heap, &found), REPORT_DISK_NOT_CONFIRMED);
    assert_int_equal(found.test_offset, start_mib * MIB);
    assert_int_equal(found.test_offset + found.test_bytes, end_mib * MIB);
}

static void assert_none(enum report_disk_outcome why)
{
    assert_int_equal(unallocated_find(disk, &heap, &found), why);
    assert_int_equal(found.test_bytes, 0);
}

TEST(a_disk_without_a_table_must_be_blank_at_both_ends)
{
    plug_blank_disk(16);
    assert_range(1, 15);
    static const uint64_t marks[] = {0, 1080, MIB - 1, 9 * MIB, 16 * MIB - 1};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        plug_blank_disk(16);
        patch(marks[i], BYTES("x"));
        assert_none(REPORT_DISK_UNKNOWN_CONTENT);
    }
}

TEST(a_table_with_any_flaw_proves_nothing)
{
    static const uint64_t flaws[] = {
        MBR_SECOND_TYPE, 510, SECTOR + 30, 2 * SECTOR + 900, 16 * MIB - 500, 16 * MIB - 2000};
    for (size_t i = 0; i < COUNT_OF(flaws); i++) {
        plug_blank_disk(16);
        list_partition(0, MIB, 4 * MIB);
        assert_true(gpt_write(disk, &table));
        assert_range(5, 15);
        patch(flaws[i], BYTES("\x83"));
        assert_none(REPORT_DISK_UNKNOWN_CONTENT);
    }
}

TEST(an_iso_claims_its_volume_whatever_the_table_says)
{
    plug_blank_disk(16);
    assert_true(gpt_write(disk, &table));
    patch(32768, BYTES("\1CD001\1"));
    patch(32768 + 80, HEX("01100000 00001001")); /* 8 MiB and one block */
    patch(32768 + 128, HEX("0008 0800"));
    assert_range(9, 15);
}

TEST(what_a_disk_has_grown_by_counts_while_it_is_blank)
{
    plug_blank_disk(32);
    disk->geometry.size = 16 * MIB;
    list_partition(0, MIB, 14 * MIB);
    assert_true(gpt_write(disk, &table));
    assert_none(REPORT_DISK_FULL);
    disk->geometry.size = 32 * MIB;
    assert_range(16, 31);
    patch(32 * MIB - 8192, BYTES("raid"));
    assert_none(REPORT_DISK_FULL);
}

TEST(our_own_data_is_safe_with_its_table_and_without)
{
    plug_blank_disk(256);
    struct writer why = writer_counting();
    assert_true(volume_format(disk, &heap, (uint8_t[VOLUME_ID_SIZE]){1}, &why));
    assert_range(1, 32); /* where an image would be */
    assert_true(gpt_write(disk, &table));
    assert_none(REPORT_DISK_UNKNOWN_CONTENT);
    disk->geometry.is_read_only = true;
    assert_none(REPORT_DISK_READ_ONLY);
}

TEST(the_range_touches_no_partition_of_any_table)
{
    struct dice dice = {9};
    unsigned offered = 0;
    for (int round = 0; round < 40; round++) {
        plug_blank_disk(64);
        uint64_t offset = table.first_usable;
        for (size_t i = 0; offset < 54 * MIB; i++) {
            offset += dice_below(&dice, (round % 8 + 1) * MIB / SECTOR) * SECTOR;
            uint64_t size = (1 + dice_below(&dice, MIB / SECTOR)) * SECTOR;
            list_partition(i * 37 % GPT_ENTRIES, offset, size);
            offset += size;
        }
        assert_true(gpt_write(disk, &table));
        offered += unallocated_find(disk, &heap, &found) == REPORT_DISK_NOT_CONFIRMED;
        uint64_t end = found.test_offset + found.test_bytes;
        assert_true(end == 0 || (found.test_offset >= MIB && end <= 63 * MIB));
        for (size_t i = 0; i < GPT_ENTRIES; i++) {
            const struct gpt_partition *partition = &table.partitions[i];
            assert_true(end <= partition->offset ||
                        found.test_offset >= partition->offset + partition->size);
        }
    }
    assert_in_range(offered, 20, 40);
}
