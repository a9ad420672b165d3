#include "kernel/crypto/crc32c.h"
#include "kernel/store/partitions.h"
#include "kernel/store/superblock.h"
#include "tests/sim/test_volume.h"
#include "tests/unit/rig.h"
#include "tests/unit/test.h"

#define MIB (1ULL << 20)

static struct rig rig;
static struct power_disk disk;

static void set_up(uint64_t size, uint64_t seed)
{
    rig_init(&rig, 4 * MIB);
    power_disk_init(&disk, size, 64 * 1024 * MIB, seed);
    test_volume_format(&disk, &rig.heap);
}

static void tear_down(void)
{
    power_disk_destroy(&disk);
    rig_destroy(&rig);
}

static uint64_t size_of(struct volume *volume, enum volume_region region)
{
    return volume_region(volume, region)->geometry.size;
}

/* Two sectors that say where they are, across each boundary at which a region has ended. */
static void stamp(struct volume *volume, enum volume_region region, uint64_t end, bool check)
{
    struct disk *part = volume_region(volume, region);
    uint64_t wanted[128] = {[0] = region + 1, [1] = end, [126] = region + 1, [127] = end};
    uint64_t found[128];
    if (check) {
        assert_true(part->read(part, end - sizeof found, BUFFER_OF(found)));
        assert_memory_equal(found, wanted, sizeof found);
    } else {
        assert_true(part->write(part, end - sizeof wanted, BYTES_OF(wanted)) && part->flush(part));
    }
}

static void assert_refused(const char *reason)
{
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer why = writer_of(BUFFER_OF(room));
    assert_null(volume_open(&disk.disk, &rig.heap, &why));
    assert_mentions(writer_bytes(&why), reason);
}

TEST(the_smallest_disk_has_these_regions_and_none_reaches_beyond_its_end)
{
    static const uint64_t sizes[REGION_COUNT] = {16, 24, 16, 25, 25, 48};
    set_up(DISK_MIN_SIZE, 1);
    struct volume *volume = test_volume_open(&disk, &rig.heap);
    for (enum volume_region region = 0; region < REGION_COUNT; region++) {
        struct disk *part = volume_region(volume, region);
        uint8_t two[1024] = {0};
        assert_int_equal(part->geometry.size, sizes[region] * MIB);
        assert_false(part->write(part, part->geometry.size - 512, BYTES_OF(two)));
        assert_false(part->read(part, -512ULL, BUFFER_OF(two)));
        assert_false(part->read(part, 1, BUFFER_OF(two)));
        assert_false(part->discard(part, 512, -512ULL));
    }
    assert_int_equal(disk.steps, 0);
    volume_close(volume);
    tear_down();
}

TEST(growth_keeps_every_byte_in_place_even_when_the_table_is_full)
{
    enum {
        GROWTHS = SUPERBLOCK_MAX_ROUNDS + 20
    };
    static uint64_t ends[GROWTHS][REGION_COUNT];
    set_up(512 * MIB, 2);
    struct volume *volume = test_volume_open(&disk, &rig.heap);
    for (size_t i = 0; i < GROWTHS; i++) {
        for (enum volume_region region = 0; region < REGION_COUNT; region++) {
            ends[i][region] = size_of(volume, region);
        }
        disk.disk.geometry.size += (20 + dice_below(&disk.dice, 200)) * MIB + 512;
        assert_true(volume_growth_due(volume) >= 20 * MIB);
        assert_true(volume_grow(volume, &rig.log));
        assert_true(size_of(volume, REGION_JOURNAL) > ends[i][REGION_JOURNAL]);
        for (enum volume_region region = 0; region < REGION_COUNT; region++) {
            ends[i][region] =
                size_of(volume, region) > ends[i][region] ? ends[i][region] + 512 : 2048;
            stamp(volume, region, ends[i][region], false);
        }
    }
    volume_close(volume);
    volume = test_volume_open(&disk, &rig.heap);
    assert_true(size_of(volume, REGION_DATABASE) > 1024 * MIB);
    assert_int_equal(ends[GROWTHS - 1][REGION_DATABASE], 2048); /* it grew no more */
    for (size_t i = 0; i < GROWTHS; i++) {
        for (enum volume_region region = 0; region < REGION_COUNT; region++) {
            stamp(volume, region, ends[i][region], true);
        }
    }
    volume_close(volume);
    tear_down();
}

TEST(power_cuts_in_growth_leave_the_old_sizes_or_the_new)
{
    static struct gpt table;
    set_up(DISK_MIN_SIZE, 3);
    unsigned cuts = 0;
    for (unsigned run = 0; run < 600; run++) {
        if (run % 100 == 99) {
            disk.disk.geometry.size = DISK_MIN_SIZE;
            test_volume_format(&disk, &rig.heap);
        }
        struct volume *volume = test_volume_open(&disk, &rig.heap);
        uint64_t ends[REGION_COUNT];
        uint64_t before = 0;
        for (enum volume_region region = 0; region < REGION_COUNT; region++) {
            before += ends[region] = size_of(volume, region);
            stamp(volume, region, ends[region], false);
        }
        /* The next attempt may meet a disk that has grown again, or one that has not. */
        disk.disk.geometry.size += dice_below(&disk.dice, 2) * 40 * MIB;
        uint64_t due = volume_growth_due(volume);
        disk.cut_step = disk.steps + 1 + run % 25;
        bool finished = volume_grow(volume, &rig.log);
        cuts += !finished;
        volume_close(volume);
        power_disk_reboot(&disk);

        volume = test_volume_open(&disk, &rig.heap);
        uint64_t after = 0;
        for (enum volume_region region = 0; region < REGION_COUNT; region++) {
            after += size_of(volume, region);
            stamp(volume, region, ends[region], true);
        }
        assert_true(after == before + due || (!finished && after == before));
        assert_int_equal(gpt_read(&disk.disk, &table), GPT_FOUND);
        assert_true(table.is_tidy || !finished);
        volume_close(volume);
    }
    assert_in_range(cuts, 300, 590);
    tear_down();
}

TEST(growth_stops_at_a_partition_that_someone_added)
{
    static struct gpt table;
    set_up(DISK_MIN_SIZE, 4);
    disk.disk.geometry.size = 1024 * MIB;
    assert_int_equal(gpt_read(&disk.disk, &table), GPT_FOUND);
    const struct gpt_partition theirs = {{1}, {2}, 400 * MIB, 100 * MIB, 3, {4}};
    table.partitions[100] = theirs;
    assert_true(gpt_write(&disk.disk, &table));
    struct volume *volume = test_volume_open(&disk, &rig.heap);
    assert_true(volume_grow(volume, &rig.log));
    assert_mentions(rig_take_log(&rig), "grown by 145 MiB to 300 MiB");
    assert_int_equal(gpt_read(&disk.disk, &table), GPT_FOUND);
    assert_memory_equal(&table.partitions[100], &theirs, sizeof theirs);
    volume_close(volume);
    tear_down();
}

TEST(one_damaged_copy_is_mended_and_two_are_refused)
{
    static const uint64_t pairs[][2] = {
        {DISK_DATA_OFFSET + 70, DISK_DATA_OFFSET + SUPERBLOCK_B_OFFSET + 4000},
        {512 + 40, DISK_MIN_SIZE - 2048}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        set_up(DISK_MIN_SIZE, 5);
        for (size_t turn = 0; turn < 3; turn++) {
            disk.memory[pairs[i][turn % 2]] ^= 1;
            struct volume *volume = test_volume_open(&disk, &rig.heap);
            assert_true(volume_grow(volume, &rig.log));
            volume_close(volume);
        }
        disk.memory[pairs[i][0]] ^= 1;
        disk.memory[pairs[i][1]] ^= 1;
        assert_refused(i == 0 ? "both superblocks" : "no valid GPT");
        tear_down();
    }
}

TEST(a_newer_format_and_a_shrunken_disk_are_refused_by_name)
{
    set_up(512 * MIB, 6);
    disk.disk.geometry.size = 300 * MIB;
    assert_refused("shrunk from 411 to 199 MiB");
    disk.disk.geometry.size = 512 * MIB;
    uint8_t *second = disk.memory + DISK_DATA_OFFSET + SUPERBLOCK_B_OFFSET;
    store_le(second + 8, 8, 2);
    store_le(second + 12, 4, crc32c(0, bytes_at(second, SUPERBLOCK_SIZE)));
    assert_refused("has format 2");
    tear_down();
}

TEST(discards_stop_at_a_disk_that_takes_none)
{
    set_up(DISK_MIN_SIZE, 7);
    struct volume *volume = test_volume_open(&disk, &rig.heap);
    struct disk *journal = volume_region(volume, REGION_JOURNAL);
    assert_true(journal->discard(journal, 0, MIB));
    assert_int_equal(disk.steps, 1);
    disk.disk.geometry.max_discard_size = 0;
    assert_true(journal->discard(journal, 0, MIB));
    assert_int_equal(disk.steps, 1);
    volume_close(volume);
    tear_down();
}
