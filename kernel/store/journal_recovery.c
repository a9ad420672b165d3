#include "kernel/store/journal_recovery.h"

#include <inttypes.h>

#include "kernel/crypto/crc32c.h"

enum {
    WANTED_SLOT_COUNT = 256
};

#define DISK_FAILED "the disk failed while the journal was opened"

static void begin_directory(struct journal *journal)
{
    const struct journal_machine *machine = &journal->machine;
    uint32_t size = JOURNAL_MIN_SEGMENT_SIZE;
    while (size < JOURNAL_MAX_SEGMENT_SIZE &&
           machine->region->geometry.size / WANTED_SLOT_COUNT >= 2 * (uint64_t)size) {
        size *= 2;
    }
    uint64_t nonce = (uint64_t)machine->clock->unix_s << 32 ^ machine->clock->now_ms ^
                     crc32c(0, BYTES_OF(journal->scratch));
    journal->directory = (struct journal_directory){.nonce = nonce, .segment_size = size};
    journal->sound_copy = 1;
}

static bool load_directory(struct journal *journal, struct writer *why)
{
    const struct journal_machine *machine = &journal->machine;
    enum journal_directory_state state = JOURNAL_DIRECTORY_BLANK;
    unsigned sound_count = 0;
    bool differ = false;
    for (unsigned copy = 0; copy < 2; copy++) {
        struct journal_directory found;
        if (!machine->region->read(machine->region, (uint64_t)copy * JOURNAL_DIRECTORY_SPACING,
                                   BUFFER_OF(journal->scratch))) {
            return refuse(why, DISK_FAILED);
        }
        state = journal_directory_read(journal->scratch, machine->volume_id, &found);
        if (state == JOURNAL_DIRECTORY_OTHER_VERSION) {
            return refuse(why, "the journal is not in format %d; use the release that wrote it",
                          JOURNAL_VERSION);
        }
        journal->damaged_copies += state == JOURNAL_DIRECTORY_DAMAGED;
        if (state == JOURNAL_DIRECTORY_SOUND) {
            differ = found.generation != journal->directory.generation;
            if (sound_count++ == 0 || found.generation > journal->directory.generation) {
                journal->directory = found;
                journal->sound_copy = copy;
            }
        }
    }
    journal->is_directory_stale = sound_count < 2 || differ;

    /* The second copy is blank until the first has been whole. */
    if (sound_count == 0 && state != JOURNAL_DIRECTORY_BLANK) {
        if (machine->region->geometry.is_read_only) {
            return refuse(why, "both copies of the journal's directory are damaged");
        }
        log_error(machine->log, "journal: both copies of its directory are damaged; "
                                "the earlier telemetry is lost, and it starts empty");
    }
    if (sound_count == 0) {
        begin_directory(journal);
    }
    uint64_t size = machine->region->geometry.size;
    uint64_t needed =
        journal_offset_of(journal, journal->directory.last_slot) + journal->directory.segment_size;
    return needed <= size ||
           refuse(why, "the journal has used %" PRIu64 " bytes, but its region has only %" PRIu64,
                  needed, size);
}

struct tail {
    uint32_t gap; /* the first place without a frame; 0 while there is none */
    uint32_t last_frame_end;
    bool has_commit_ended; /* after the gap */
};

/*
 * Padding ends a commit, and a flush follows it. So a gap before both padding and a further frame
 * is no tear but damage, which readers step over.
 */
static void scan_page(struct journal_ring *ring, struct bytes page, uint32_t offset, uint32_t salt,
                      struct tail *tail)
{
    for (uint32_t end = journal_page_start(offset) + JOURNAL_PAGE_SIZE; offset < end;) {
        uint32_t start = offset;
        struct journal_frame frame;
        switch (journal_frame_read(page, &offset, salt, &frame)) {
        case JOURNAL_FOUND_FRAME:
            *tail = (struct tail){tail->has_commit_ended ? 0 : tail->gap, offset, false};
            journal_span_add(&ring->span, frame.unix_ms);
            break;
        case JOURNAL_FOUND_PADDING:
            tail->has_commit_ended = tail->gap != 0;
            break;
        case JOURNAL_FOUND_NOTHING:
            tail->gap = tail->gap != 0 ? tail->gap : start;
            break;
        }
    }
}

/* Frames beyond the cut would come back to life once new ones had closed the gap. */
static bool erase(struct disk *region, uint64_t base, uint32_t from, uint32_t to, uint8_t *page)
{
    uint32_t offset = journal_block_start(from);
    if (!region->read(region, base + offset, (struct buffer){page, JOURNAL_BLOCK_SIZE})) {
        return false;
    }
    for (size_t kept = from - offset; offset < to; offset += JOURNAL_PAGE_SIZE, kept = 0) {
        memset(page + kept, 0, JOURNAL_PAGE_SIZE - kept);
        if (!region->write(region, base + offset,
                           bytes_at(page, min_of(to - offset, JOURNAL_PAGE_SIZE)))) {
            return false;
        }
    }
    return true;
}

static bool find_end(struct journal *journal, unsigned index, uint8_t *page)
{
    struct disk *region = journal->machine.region;
    struct journal_ring *ring = &journal->rings[index];
    struct journal_segment open = journal->directory.chains[index].open;
    uint64_t base = journal_offset_of(journal, open.slot);
    uint32_t salt = journal_segment_salt(journal->salt, index, open.sequence);
    struct tail tail = {0};
    for (uint32_t start = 0; start < journal->directory.segment_size; start += JOURNAL_PAGE_SIZE) {
        if (!region->read(region, base + start, (struct buffer){page, JOURNAL_PAGE_SIZE})) {
            return false;
        }
        scan_page(ring, bytes_at(page, JOURNAL_PAGE_SIZE), max_of(start, JOURNAL_FRAMES_OFFSET),
                  salt, &tail);
    }
    uint32_t cut = tail.gap != 0 ? tail.gap : journal->directory.segment_size;
    uint32_t torn_end = journal_block_end(max_of(cut, tail.last_frame_end));
    journal->torn_size += torn_end - cut;
    ring->written = ring->end = region->geometry.is_read_only ? cut : journal_block_end(cut);
    return torn_end == cut || region->geometry.is_read_only ||
           erase(region, base, cut, torn_end, page);
}

bool journal_recover(struct journal *journal, struct writer *why)
{
    const struct journal_machine *machine = &journal->machine;
    if (!load_directory(journal, why)) {
        return false;
    }
    journal->salt = journal_salt(machine->volume_id, journal->directory.nonce);
    uint8_t *page = heap_allocate(machine->heap, JOURNAL_PAGE_SIZE);
    if (page == NULL) {
        return refuse(why, "there is no memory for the journal");
    }
    bool is_well = true;
    for (unsigned ring = 0; ring < JOURNAL_MAX_RINGS && is_well; ring++) {
        journal->rings[ring].span = JOURNAL_EMPTY_SPAN;
        is_well = journal->directory.chains[ring].open.slot == 0 || find_end(journal, ring, page);
    }
    heap_free(machine->heap, page);
    if (!is_well || !(machine->region->geometry.is_read_only || journal_store_directory(journal))) {
        return refuse(why, DISK_FAILED);
    }
    if (journal->torn_size > 0) {
        log_info(machine->log, "journal: cut off %" PRIu64 " bytes of an unfinished commit",
                 journal->torn_size);
    }
    return true;
}
