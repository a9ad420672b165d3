#include "kernel/diagnosis/unallocated.h"

#include "kernel/store/disk_io.h"
#include "kernel/store/partitions.h"
#include "kernel/store/superblock.h"

enum {
    ISO9660_DESCRIPTOR_OFFSET = 16 * ISO9660_SECTOR_SIZE
};

struct survey {
    struct disk *disk;
    struct gpt table;
    bool has_failed;
    uint64_t floor; /* all before it is claimed, whatever the table says */
    uint8_t unit[UNALLOCATED_UNIT];
};

struct span {
    uint64_t start;
    uint64_t end;
};

/* The last whole units of a gap, since boot loaders hide at the start of one. Empty if too few. */
static struct span test_range_in(const struct survey *survey, struct span gap)
{
    uint64_t end = gap.end / UNALLOCATED_UNIT * UNALLOCATED_UNIT;
    uint64_t room = end - min_of(end, max_of(gap.start, survey->floor));
    uint64_t size = min_of(room, UNALLOCATED_MAX_SIZE) / UNALLOCATED_UNIT * UNALLOCATED_UNIT;
    return size >= UNALLOCATED_MIN_SIZE ? (struct span){end - size, end} : (struct span){0};
}

static bool is_zero(struct survey *survey, struct span span)
{
    for (; span.start < span.end; span.start += UNALLOCATED_UNIT) {
        struct buffer piece = {survey->unit, min_of(span.end - span.start, UNALLOCATED_UNIT)};
        survey->has_failed |= !survey->disk->read(survey->disk, span.start, piece);
        if (survey->has_failed || !bytes_are_zero(bytes_of_buffer(piece))) {
            return false;
        }
    }
    return true;
}

/* Where no table speaks, only zeros show that there is nothing: up to the end, as RAID marks it. */
static struct span blank_range_after(struct survey *survey, uint64_t start)
{
    uint64_t size = survey->disk->geometry.size;
    struct span range = test_range_in(survey, (struct span){start, size - UNALLOCATED_UNIT});
    return range.end > 0 && is_zero(survey, (struct span){range.start, size}) ? range
                                                                              : (struct span){0};
}

static struct span gap_from(const struct gpt *table, uint64_t start)
{
    struct span gap = {start, table->usable_end};
    for (size_t i = 0; i < GPT_ENTRIES; i++) {
        const struct gpt_partition *partition = &table->partitions[i];
        if (partition->offset + partition->size > start) {
            gap.end = min_of(gap.end, partition->offset);
        }
    }
    return gap;
}

static struct span range_between_partitions(const struct survey *survey)
{
    const struct gpt *table = &survey->table;
    struct span best = test_range_in(survey, gap_from(table, table->first_usable));
    for (size_t i = 0; i < GPT_ENTRIES; i++) {
        const struct gpt_partition *partition = &table->partitions[i];
        if (partition->size > 0) {
            struct span range =
                test_range_in(survey, gap_from(table, partition->offset + partition->size));
            best = range.end - range.start >= best.end - best.start ? range : best;
        }
    }
    return best;
}

/* `dd` of an image replaces the table and leaves our data, which the next boot takes up again. */
static bool has_unlisted_volume(struct survey *survey, const struct gpt_partition *data)
{
    if (survey->disk->geometry.size < DISK_DATA_OFFSET + VOLUME_UNIT) {
        return false;
    }
    struct writer unheard = writer_counting();
    struct superblock superblock;
    enum superblock_outcome outcome =
        superblock_read(survey->disk, DISK_DATA_OFFSET, &superblock, &unheard);
    if (outcome != SUPERBLOCK_FOUND) {
        return outcome != SUPERBLOCK_NONE;
    }
    return data == NULL || data->offset != DISK_DATA_OFFSET ||
           data->size < superblock_volume_size(&superblock);
}

static enum report_disk_outcome find_range(struct survey *survey, struct span *out)
{
    bool starts_blank = is_zero(survey, (struct span){0, UNALLOCATED_UNIT});
    struct bytes descriptor =
        bytes_at(survey->unit + ISO9660_DESCRIPTOR_OFFSET, ISO9660_SECTOR_SIZE);
    survey->floor = max_of(UNALLOCATED_UNIT, iso9660_volume_size(descriptor));
    enum gpt_outcome found =
        survey->has_failed ? GPT_DISK_FAILED : gpt_read(survey->disk, &survey->table);
    if (found == GPT_DISK_FAILED) {
        return REPORT_DISK_FAILED;
    }
    bool has_table = found == GPT_FOUND;
    if (!(has_table ? survey->table.is_beyond_doubt : starts_blank) ||
        has_unlisted_volume(survey, has_table ? partitions_find_data(&survey->table) : NULL)) {
        return REPORT_DISK_UNKNOWN_CONTENT;
    }
    if (has_table) {
        *out = range_between_partitions(survey);
    }
    if (out->end == 0) {
        *out = blank_range_after(survey, has_table ? survey->table.end : 0);
    }
    return survey->has_failed ? REPORT_DISK_FAILED
           : out->end > 0     ? REPORT_DISK_NOT_CONFIRMED
           : has_table        ? REPORT_DISK_FULL
                              : REPORT_DISK_UNKNOWN_CONTENT;
}

enum report_disk_outcome unallocated_find(struct disk *disk, struct heap *heap,
                                          struct report_disk *out)
{
    if (disk->geometry.is_read_only) {
        return REPORT_DISK_READ_ONLY;
    }
    if (disk->geometry.size < UNALLOCATED_MIN_SIZE + 2 * UNALLOCATED_UNIT) {
        return REPORT_DISK_FULL;
    }
    struct survey *survey = heap_allocate(heap, sizeof *survey);
    if (survey == NULL) {
        return REPORT_DISK_UNKNOWN_CONTENT;
    }
    survey->disk = disk;
    struct span range = {0};
    enum report_disk_outcome outcome = find_range(survey, &range);
    heap_free(heap, survey);
    out->test_offset = range.start;
    out->test_bytes = range.end - range.start;
    return outcome;
}
