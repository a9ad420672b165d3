#include "kernel/store/journal_reader.h"

#include "kernel/store/journal_rings.h"

enum {
    READS_PER_CALL = 64,
    SEARCHES_OF_ALL_LABELS = 16 /* so a region full of damage is not read in quadratic time */
};

/* The reader's place in one ring. */
struct lane {
    unsigned ring;
    struct journal_position at;
    struct journal_position resume; /* what lies before it is passed over */

    /* Of the segment. While it is open, `end` is what it was when last asked. */
    bool is_sealed;
    bool has_label;
    uint32_t end;
    uint32_t next_slot;

    uint8_t *page;
    uint32_t loaded_end; /* `page` is good from `at` to here */

    /* The frame at `at`, if it has been checked, and where the next starts. */
    bool has_frame;
    struct journal_frame frame;
    uint32_t frame_end;
    bool has_skipped; /* something since the last frame */

    struct journal_position stalled; /* where the ring ended, short of that frame's record */
};

struct journal_reader {
    struct journal *journal;
    int64_t since_ms;
    int64_t until_ms;
    bool resumes;
    struct journal_losses losses;
    uint64_t reads_left;
    uint64_t search_budget;
    uint8_t *assembled;
    struct lane lanes[JOURNAL_MAX_RINGS];
};

struct journal_reader *journal_reader_open(struct journal *journal, struct journal_query query)
{
    struct journal_reader *reader = heap_allocate(journal->machine.heap, sizeof *reader);
    if (reader == NULL) {
        return NULL;
    }
    reader->journal = journal;
    reader->since_ms = query.since_ms;
    reader->until_ms = query.until_ms;
    reader->search_budget = (uint64_t)SEARCHES_OF_ALL_LABELS * journal_slot_count(journal);
    reader->resumes = query.cursor != NULL && query.cursor->nonce == journal->directory.nonce;
    for (unsigned ring = 0; ring < JOURNAL_MAX_RINGS; ring++) {
        reader->lanes[ring].ring = ring;
        if (reader->resumes) {
            reader->lanes[ring].resume = query.cursor->positions[ring];
        }
    }
    return reader;
}

void journal_reader_close(struct journal_reader *reader)
{
    if (reader == NULL) {
        return;
    }
    struct heap *heap = reader->journal->machine.heap;
    for (unsigned ring = 0; ring < JOURNAL_MAX_RINGS; ring++) {
        heap_free(heap, reader->lanes[ring].page);
    }
    heap_free(heap, reader->assembled);
    heap_free(heap, reader);
}

static const struct journal_chain *chain_of(const struct journal_reader *reader,
                                            const struct lane *lane)
{
    return &reader->journal->directory.chains[lane->ring];
}

static void enter(const struct journal_reader *reader, struct lane *lane,
                  struct journal_segment segment)
{
    const struct journal_chain *chain = chain_of(reader, lane);
    uint32_t offset = segment.sequence == lane->resume.segment.sequence ? lane->resume.offset : 0;
    lane->at.segment = segment.sequence < chain->open.sequence ? segment : chain->open;
    lane->at.offset = max_of(offset, JOURNAL_FRAMES_OFFSET);
    lane->is_sealed = lane->has_frame = false;
    lane->end = lane->loaded_end = 0;
}

/* A cursor's slot is believed only if its label agrees. If not, the chain leads there. */
static bool start(struct journal_reader *reader, struct lane *lane)
{
    const struct journal_chain *chain = chain_of(reader, lane);
    struct journal_segment wanted = lane->resume.segment;
    if (wanted.sequence > chain->open.sequence) {
        lane->resume = (struct journal_position){0};
        wanted = lane->resume.segment;
    }
    bool is_sound = wanted.sequence == chain->open.sequence;
    struct journal_label label;
    if (!is_sound && wanted.sequence >= chain->oldest.sequence && wanted.slot > 0 &&
        wanted.slot <= reader->journal->directory.last_slot &&
        !journal_load_label(reader->journal, lane->ring, wanted, &label, &is_sound)) {
        return false;
    }
    uint64_t first_unread = max_of(wanted.sequence, 1); /* the ring may be newer than the cursor */
    if (reader->resumes && first_unread < chain->oldest.sequence) {
        reader->losses.overtaken_segments += chain->oldest.sequence - first_unread;
    }
    enter(reader, lane, is_sound ? wanted : chain->oldest);
    return true;
}

static bool catch_up(struct journal_reader *reader, struct lane *lane)
{
    struct journal_segment oldest = chain_of(reader, lane)->oldest;
    if (lane->at.segment.slot == 0) {
        return start(reader, lane);
    }
    if (lane->at.segment.sequence < oldest.sequence) {
        reader->losses.overtaken_segments += oldest.sequence - lane->at.segment.sequence;
        enter(reader, lane, oldest);
    }
    return true;
}

static bool learn_end(struct journal_reader *reader, struct lane *lane)
{
    struct journal *journal = reader->journal;
    struct journal_label label;
    if (lane->at.segment.sequence == chain_of(reader, lane)->open.sequence) {
        lane->end = journal->rings[lane->ring].written;
        return true;
    }
    reader->reads_left--;
    if (!journal_load_label(journal, lane->ring, lane->at.segment, &label, &lane->has_label)) {
        return false;
    }
    lane->is_sealed = true;
    lane->end = lane->has_label ? label.end : journal->directory.segment_size;
    lane->next_slot = label.next_slot;
    reader->losses.damaged_labels += !lane->has_label;
    if (lane->at.segment.sequence < lane->resume.segment.sequence ||
        (lane->has_label &&
         (label.span.latest_ms < reader->since_ms || label.span.earliest_ms >= reader->until_ms))) {
        lane->at.offset = lane->end;
        lane->has_skipped = true;
    }
    return true;
}

static bool leave(struct journal_reader *reader, struct lane *lane)
{
    struct journal_segment next = lane->at.segment;
    if (lane->has_label) {
        next = (struct journal_segment){next.sequence + 1, lane->next_slot};
    } else if (!journal_search_next(reader->journal, lane->ring, &next, &reader->search_budget)) {
        return false;
    }
    uint64_t missing = next.sequence - lane->at.segment.sequence - 1;
    reader->losses.damaged_labels += missing;
    reader->losses.damaged_size += missing * reader->journal->directory.segment_size;
    lane->has_skipped |= missing > 0;
    enter(reader, lane, next);
    return true;
}

static bool load_page(struct journal_reader *reader, struct lane *lane)
{
    struct disk *region = reader->journal->machine.region;
    uint32_t from = journal_block_start(lane->at.offset);
    uint32_t to = min_of(journal_page_start(from) + JOURNAL_PAGE_SIZE, lane->end);
    struct buffer room = {lane->page + from % JOURNAL_PAGE_SIZE, journal_block_end(to) - from};
    reader->reads_left--;
    if (!region->read(region, journal_offset_of(reader->journal, lane->at.segment.slot) + from,
                      room)) {
        return false;
    }
    lane->loaded_end = to;
    return true;
}

static void check_frame(struct journal_reader *reader, struct lane *lane)
{
    uint32_t offset = lane->at.offset;
    uint32_t salt =
        journal_segment_salt(reader->journal->salt, lane->ring, lane->at.segment.sequence);
    struct bytes page = bytes_at(lane->page, lane->loaded_end - journal_page_start(offset));
    enum journal_find found = journal_frame_read(page, &offset, salt, &lane->frame);
    lane->has_frame = found == JOURNAL_FOUND_FRAME;
    lane->frame_end = offset;
    if (found == JOURNAL_FOUND_NOTHING) {
        reader->losses.damaged_size += offset - lane->at.offset;
        lane->has_skipped = true;
    }
    if (!lane->has_frame) {
        lane->at.offset = offset;
    }
}

/* JOURNAL_RECORD here means that the lane has a frame. */
static enum journal_outcome find_frame(struct journal_reader *reader, struct lane *lane)
{
    while (!lane->has_frame) {
        bool is_well = true;
        if (lane->at.offset < lane->loaded_end) {
            check_frame(reader, lane);
        } else if (reader->reads_left == 0) {
            return JOURNAL_BUSY;
        } else if (lane->at.offset < lane->end) {
            is_well = load_page(reader, lane);
        } else if (lane->is_sealed) {
            is_well = leave(reader, lane);
        } else {
            is_well = learn_end(reader, lane);
            if (is_well && !lane->is_sealed && lane->at.offset >= lane->end) {
                return JOURNAL_END;
            }
        }
        if (!is_well) {
            return JOURNAL_DISK_FAILED;
        }
    }
    return JOURNAL_RECORD;
}

static void pass_frame(struct lane *lane)
{
    lane->at.offset = lane->frame_end;
    lane->has_frame = lane->has_skipped = false;
}

static struct journal_position end_of_ring(const struct journal_reader *reader,
                                           const struct lane *lane)
{
    return (struct journal_position){chain_of(reader, lane)->open,
                                     reader->journal->rings[lane->ring].written};
}

static enum journal_outcome find_record(struct journal_reader *reader, struct lane *lane)
{
    struct journal_position end = end_of_ring(reader, lane);
    if (end.segment.sequence == lane->stalled.segment.sequence &&
        end.offset == lane->stalled.offset) {
        return JOURNAL_END;
    }
    if (lane->page == NULL) {
        lane->page = heap_allocate(reader->journal->machine.heap, JOURNAL_PAGE_SIZE);
    }
    if (lane->page == NULL) {
        return JOURNAL_NO_MEMORY;
    }
    if (!catch_up(reader, lane)) {
        return JOURNAL_DISK_FAILED;
    }
    for (;; pass_frame(lane)) {
        enum journal_outcome outcome = find_frame(reader, lane);
        if (outcome != JOURNAL_RECORD ||
            (lane->frame.is_first && lane->frame.unix_ms >= reader->since_ms &&
             lane->frame.unix_ms < reader->until_ms)) {
            return outcome;
        }
    }
}

/* Gathers the pieces of the record at the lane's frame. JOURNAL_BUSY if it is not whole. */
static enum journal_outcome assemble(struct journal_reader *reader, struct lane *lane,
                                     struct writer *text)
{
    struct lane before = *lane;
    struct journal_losses losses_before = reader->losses;
    reader->reads_left = UINT64_MAX;
    for (;;) {
        write_bytes(text, lane->frame.piece);
        pass_frame(lane);
        if (writer_room(text) == 0) {
            return writer_ok(text) ? JOURNAL_RECORD : JOURNAL_BUSY;
        }
        enum journal_outcome outcome = find_frame(reader, lane);
        if (outcome != JOURNAL_RECORD) {
            /* The rest may be on its way, so the next call starts the record again. */
            *lane = before;
            lane->has_frame = false;
            lane->loaded_end = 0;
            lane->stalled = outcome == JOURNAL_END ? end_of_ring(reader, lane) : lane->stalled;
            reader->losses = losses_before;
            return outcome == JOURNAL_END ? JOURNAL_BUSY : outcome;
        }
        if (lane->frame.is_first || lane->has_skipped) {
            return JOURNAL_BUSY;
        }
    }
}

static enum journal_outcome take(struct journal_reader *reader, struct lane *lane,
                                 struct journal_record *record)
{
    struct journal_frame first = lane->frame;
    size_t size = (size_t)first.topic_size + first.payload_size;
    struct bytes text = first.piece;
    enum journal_outcome outcome = JOURNAL_RECORD;
    if (text.size == size) {
        pass_frame(lane);
    } else {
        heap_free(reader->journal->machine.heap, reader->assembled);
        reader->assembled = heap_allocate(reader->journal->machine.heap, size);
        if (reader->assembled == NULL) {
            return JOURNAL_NO_MEMORY;
        }
        struct writer pieces = writer_of((struct buffer){reader->assembled, size});
        outcome = assemble(reader, lane, &pieces);
        text = writer_bytes(&pieces);
    }
    *record = (struct journal_record){first.unix_ms, bytes_head(text, first.topic_size),
                                      bytes_after(text, first.topic_size)};
    return outcome;
}

enum journal_outcome journal_read(struct journal_reader *reader, struct journal_record *record)
{
    reader->reads_left = READS_PER_CALL;
    struct lane *earliest = NULL;
    for (struct lane *lane = reader->lanes; lane < reader->lanes + JOURNAL_MAX_RINGS; lane++) {
        if (chain_of(reader, lane)->open.slot == 0) {
            continue;
        }
        enum journal_outcome outcome = find_record(reader, lane);
        if (outcome != JOURNAL_RECORD && outcome != JOURNAL_END) {
            return outcome;
        }
        if (outcome == JOURNAL_RECORD &&
            (earliest == NULL || lane->frame.unix_ms < earliest->frame.unix_ms)) {
            earliest = lane;
        }
    }
    return earliest != NULL ? take(reader, earliest, record) : JOURNAL_END;
}

void journal_reader_tell(const struct journal_reader *reader, struct journal_cursor *cursor)
{
    *cursor = (struct journal_cursor){.nonce = reader->journal->directory.nonce};
    for (unsigned ring = 0; ring < JOURNAL_MAX_RINGS; ring++) {
        const struct lane *lane = &reader->lanes[ring];
        bool has_arrived = lane->at.segment.sequence >= lane->resume.segment.sequence;
        cursor->positions[ring] = has_arrived ? lane->at : lane->resume;
        if (!reader->resumes && lane->at.segment.slot == 0) {
            cursor->positions[ring].segment = chain_of(reader, lane)->oldest;
        }
    }
}

struct journal_losses journal_reader_losses(const struct journal_reader *reader)
{
    return reader->losses;
}
