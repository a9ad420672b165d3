#include "kernel/crypto/crc32c.h"
#include "kernel/store/ram_disk.h"
#include "tests/unit/journal_rig.h"
#include "tests/unit/test.h"

enum {
    MIB = 1 << 20,
    SEGMENT = JOURNAL_MIN_SEGMENT_SIZE /* of every region here but the largest */
};

static struct journal_rig rig;

static void begin(uint64_t size, unsigned cores)
{
    journal_rig_init(&rig, size, cores, 1);
    assert_true(journal_rig_reopen(&rig));
}

/* In turn on `cores` cores from `first_core`, as one commit. */
static void add(uint64_t count, unsigned first_core, unsigned cores, size_t size)
{
    for (uint64_t i = 0; i < count; i++) {
        assert_true(journal_rig_append(&rig, first_core + i % cores, size));
    }
    assert_true(journal_rig_commit(&rig));
}

static struct journal_census census(void)
{
    return journal_rig_count(&rig, JOURNAL_EVERYTHING);
}

TEST(records_of_every_size_come_back_merged_by_time)
{
    begin(16 * MIB, 3);
    for (size_t size = 0; size < 1100; size++) {
        add(1 + size % 2, size % 3, 1, size);
    }
    for (size_t size = JOURNAL_PAGE_SIZE - 60; size < JOURNAL_PAGE_SIZE + 10; size++) {
        add(1, 0, 1, size);
    }
    add(1, 1, 1, 5 * MIB);
    assert_true(journal_rig_reopen(&rig));
    assert_int_equal(census().count, rig.next_number - 1);
    assert_int_equal(census().losses.damaged_size, 0);
    journal_rig_destroy(&rig);
}

TEST(a_small_commit_is_one_block_and_leaves_the_last_alone)
{
    begin(3 * MIB, 1);
    add(1, 0, 1, 40);
    uint8_t *first = rig.disk.memory + SEGMENT + JOURNAL_FRAMES_OFFSET;
    first[511] = 0x55;
    uint64_t steps = rig.disk.steps;
    add(5, 0, 1, 40);
    assert_int_equal(rig.disk.steps - steps, 2); /* with the flush */
    assert_int_equal(first[511], 0x55);
    assert_int_not_equal(load_le(first + 512, 8), 0);
    assert_int_equal(load_le(first + 1024, 8), 0);
    journal_rig_destroy(&rig);
}

TEST(the_largest_record_fits_among_full_rings)
{
    begin(3 * MIB, 64);
    add(4000, 0, 64, 1000);
    size_t size = 3 * MIB / 2;
    assert_true(journal_takes(rig.journal, size));
    assert_false(journal_takes(rig.journal, size + 1));
    add(1, 200, 1, size - 9);
    assert_int_equal(census().by_core[200], 1);
    journal_rig_destroy(&rig);
}

TEST(a_flood_takes_the_free_space_but_not_the_share_of_others)
{
    begin(4 * MIB, 4);
    add(900, 1, 3, 500);
    add(8000, 0, 1, 1000);
    struct journal_census found = census();
    assert_int_equal(found.by_core[1] + found.by_core[2] + found.by_core[3], 900);
    assert_in_range(found.by_core[0] * 1029, 3 * MIB - 2 * SEGMENT, 4 * MIB);
    assert_int_equal(found.last, 8900);

    add(8000, 1, 1, 1000);
    found = census();
    assert_in_range(found.by_core[1], found.by_core[0] - 150, found.by_core[0] + 150);
    journal_rig_destroy(&rig);
}

TEST(another_number_of_cores_keeps_everything_until_it_is_the_oldest)
{
    begin(8 * MIB, 8);
    add(2000, 0, 8, 1000);
    const unsigned counts[] = {2, 255, 1};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        rig.machine.core_count = counts[i];
        assert_true(journal_rig_reopen(&rig));
        add(500, 0, counts[i], 1000);
        assert_int_equal(census().count, rig.next_number - 1);
    }
    add(8000, 0, 1, 1000);
    assert_in_range(census().by_core[0] * 1029, 6 * MIB, 8 * MIB);
    journal_rig_destroy(&rig);
}

TEST(it_grows_while_running_and_at_boot)
{
    begin(MIB, 4);
    add(2000, 0, 4, 1000);
    for (int at_boot = 0; at_boot < 2; at_boot++) {
        uint64_t before = census().count;
        rig.disk.disk.geometry.size += 2 * (uint64_t)MIB;
        assert_true(!at_boot || journal_rig_reopen(&rig));
        add(0, 0, 1, 0);
        add(1500, 0, 4, 1000);
        assert_int_equal(census().count, before + 1500);
    }
    assert_int_equal(journal_summarise(rig.journal).ring_count, 4);

    rig.disk.disk.geometry.size = MIB;
    assert_false(journal_rig_reopen(&rig));
    assert_mentions(rig_take_log(&rig.rig), "but its region has only 1048576");
    journal_rig_destroy(&rig);
}

TEST(a_trickle_is_kept_for_the_retention_and_at_most_a_quarter_longer)
{
    begin(3 * MIB, 2);
    rig.config.storage_retention_days = 20;
    for (uint64_t day = 1; day <= 100; day++) {
        add(1, day % 2, 1, 10);
        journal_rig_pass_days(&rig, 1);
        assert_in_range(census().count, min_of(day, 20), 25);
    }
    rig.config.storage_retention_days = 0;
    journal_rig_pass_days(&rig, 100);
    assert_true(census().count >= 20);
    rig.config.storage_retention_days = 20;
    journal_rig_pass_days(&rig, 1);
    assert_int_equal(census().count, 0);
    journal_rig_destroy(&rig);
}

TEST(a_cursor_resumes_after_a_reboot_and_says_when_it_was_overtaken)
{
    begin(3 * MIB, 3);
    struct journal_cursor cursor = {0};
    struct journal_query query = {INT64_MIN, INT64_MAX, &cursor};
    struct numbered_record found;
    for (uint64_t expected = 1; expected < 600;) {
        add(9, 0, 3, expected % 7 == 0 ? 20000 : 700);
        assert_true(journal_rig_reopen(&rig));
        struct journal_reader *reader = journal_reader_open(rig.journal, query);
        for (int i = 0; i < 8; i++) {
            assert_true(journal_rig_next(reader, &found));
            assert_int_equal(found.number, expected++);
        }
        journal_reader_tell(reader, &cursor);
        journal_reader_close(reader);
    }
    add(300, 0, 3, 1000);
    struct journal_census rest = journal_rig_count(&rig, query);
    assert_int_equal(rest.first, found.number + 1);
    cursor.positions[0].segment.slot = cursor.positions[1].segment.slot;
    cursor.positions[2].segment.slot = UINT32_MAX;
    assert_int_equal(journal_rig_count(&rig, query).count, rest.count);

    add(4000, 0, 3, 1000);
    rest = journal_rig_count(&rig, query);
    assert_int_equal(rest.count, census().count);
    assert_true(rest.losses.overtaken_segments > 0);
    journal_rig_destroy(&rig);
}

TEST(a_reader_follows_the_writer)
{
    begin(MIB, 1);
    struct journal_reader *reader = journal_reader_open(rig.journal, JOURNAL_EVERYTHING);
    struct numbered_record found;
    for (uint64_t number = 1; number < 300; number++) {
        assert_true(journal_rig_append(&rig, 0, number % 10 == 0 ? 70000 : 300));
        assert_false(journal_rig_next(reader, &found));
        assert_true(journal_rig_commit(&rig));
        assert_true(journal_rig_next(reader, &found));
        assert_int_equal(found.number, number);
    }
    add(2000, 0, 1, 1000);
    assert_true(journal_rig_next(reader, &found));
    assert_int_equal(found.number, census().first);
    assert_true(journal_reader_losses(reader).overtaken_segments > 0);
    journal_reader_close(reader);
    journal_rig_destroy(&rig);
}

TEST(a_range_of_time_reads_only_the_labels_of_other_segments)
{
    begin(8 * MIB, 2);
    add(6000, 0, 2, 1000);
    int64_t base = rig.rig.clock.unix_s * 1000;
    rig.disk.bytes_read = 0;
    struct journal_census found =
        journal_rig_count(&rig, (struct journal_query){base + 5000, base + 5010, NULL});
    assert_int_equal(found.first, 5000);
    assert_int_equal(found.count, 10);
    assert_true(rig.disk.bytes_read < 8 * (uint64_t)SEGMENT);
    journal_rig_destroy(&rig);
}

TEST(damage_costs_only_the_records_that_it_touches)
{
    begin(3 * MIB, 1);
    for (int i = 0; i < 1000; i++) {
        add(1, 0, 1, 100);
    }
    size_t open_slot = journal_summarise(rig.journal).segment_count;
    rig.disk.memory[2 * SEGMENT + 8192 + 40] ^= 1;
    rig.disk.memory[open_slot * SEGMENT + 8192 + 40] ^= 1;
    rig.disk.memory[3 * SEGMENT + 9] ^= 1; /* a label */
    rig.disk.memory[30] ^= 1;              /* the directory */
    assert_true(journal_rig_reopen(&rig));
    assert_int_equal(journal_summarise(rig.journal).damaged_directory_copies, 1);
    struct journal_census found = census();
    assert_int_equal(found.count, 998);
    assert_int_equal(found.losses.damaged_size, 1024);
    assert_int_equal(found.losses.damaged_labels, 1);

    rig.disk.memory[JOURNAL_DIRECTORY_SPACING + 30] ^= 1;
    assert_true(journal_rig_reopen(&rig));
    assert_int_equal(census().count, 998);
    add(4000, 0, 1, 1000);
    assert_int_equal(census().losses.damaged_labels, 0);
    assert_int_equal(journal_summarise(rig.journal).segment_count, 47);
    journal_rig_destroy(&rig);
}

TEST(nothing_of_an_earlier_volume_or_journal_comes_back)
{
    begin(MIB, 1);
    add(50, 0, 1, 1000);
    memset(rig.disk.memory, 0, SEGMENT);
    rig.machine.volume_id = BYTES("fedcba9876543210");
    for (int round = 0; round < 2; round++) {
        assert_true(journal_rig_reopen(&rig));
        add(1, 0, 1, 1000);
        assert_true(journal_rig_reopen(&rig));
        assert_int_equal(census().count, 1);
        add(49, 0, 1, 1000);
        rig.disk.memory[30] ^= 1;
        rig.disk.memory[JOURNAL_DIRECTORY_SPACING + 30] ^= 1;
    }
    assert_mentions(rig_take_log(&rig.rig), "the earlier telemetry is lost");
    journal_rig_destroy(&rig);
}

TEST(a_payload_that_copies_a_frame_is_no_record)
{
    begin(MIB, 1);
    add(1, 0, 1, 100);
    uint8_t *frames = rig.disk.memory + SEGMENT + JOURNAL_FRAMES_OFFSET;
    uint8_t payload[1004] = {0};
    memcpy(payload + 512 - JOURNAL_FRAME_HEAD_SIZE, frames, 512);
    struct journal_record copy = {.payload = BYTES_OF(payload)};
    assert_true(journal_append(rig.journal, 0, &copy));
    add(1, 0, 1, 100);
    assert_memory_equal(frames, frames + 1024, 512);
    frames[512] ^= 1;
    assert_int_equal(census().count, 2);
    journal_rig_destroy(&rig);
}

TEST(a_later_format_is_refused_and_left_alone)
{
    begin(MIB, 1);
    rig.disk.memory[8] = 2;
    uint32_t crc = crc32c(crc32c(0, rig.machine.volume_id), bytes_at(rig.disk.memory, 4092));
    store_le(rig.disk.memory + 4092, 4, crc);
    uint64_t steps = rig.disk.steps;
    assert_false(journal_rig_reopen(&rig));
    assert_mentions(rig_take_log(&rig.rig), "the journal is not in format 1");
    assert_int_equal(rig.disk.steps, steps);
    journal_rig_destroy(&rig);
}

TEST(boot_reads_as_much_with_a_million_records_as_with_a_thousand)
{
    begin(64 * (uint64_t)MIB, 4);
    uint64_t bytes_read[2];
    for (int round = 0; round < 2; round++) {
        while (rig.next_number <= (round == 0 ? 1000 : 1000000)) {
            add(1000, 0, 4, 0);
        }
        rig.disk.bytes_read = 0;
        assert_true(journal_rig_reopen(&rig));
        bytes_read[round] = rig.disk.bytes_read;
    }
    assert_int_equal(bytes_read[1], bytes_read[0]);
    assert_int_equal(census().count, 1000000);
    journal_rig_destroy(&rig);
}

static void begin_in_ram(unsigned cores)
{
    journal_rig_init(&rig, MIB, cores, 1);
    rig.machine.region = ram_disk_create(&rig.rig.heap, 3 * (uint64_t)MIB);
    assert_true(journal_rig_reopen(&rig));
}

static void end_in_ram(void)
{
    ram_disk_destroy(rig.machine.region);
    journal_rig_destroy(&rig);
}

TEST(in_ram_it_takes_only_what_it_holds)
{
    begin_in_ram(255);
    size_t at_first = rig.rig.heap.used;
    assert_true(at_first < 160 << 10);
    for (unsigned i = 0; i < 5000; i++) {
        add(1, i % 255, 1, 71);
    }
    assert_int_equal(census().count, 5000);
    assert_in_range(rig.rig.heap.used - at_first, 5000 * 100, 5000 * 140);
    journal_rig_pass_days(&rig, 31);
    assert_int_equal(census().count, 0);
    assert_true(rig.rig.heap.used - at_first < 64 << 10);
    add(5000, 0, 255, 1000);
    assert_in_range(census().count * 1029, 2 * MIB, 3 * MIB);
    end_in_ram();
}

TEST(in_ram_a_lack_of_memory_costs_records_but_not_the_journal)
{
    begin_in_ram(2);
    size_t plenty = rig.rig.heap.limit;
    rig.rig.heap.limit = rig.rig.heap.used;
    add(100, 0, 2, 1000);
    assert_mentions(rig_take_log(&rig.rig), "journal: no memory to record");

    rig.rig.heap.limit += MIB / 2;
    add(3000, 0, 2, 1000);
    rig.rig.heap.limit = plenty;
    struct journal_census found = census();
    assert_int_equal(found.last, 3100);
    assert_in_range(found.count, 250, 510);

    add(1000, 0, 2, 1000);
    assert_int_equal(census().count, found.count + 1000);
    assert_int_equal(census().losses.damaged_size, 0);
    end_in_ram();
}
