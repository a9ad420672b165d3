/*
 * Each page of telemetry is one chore for the store, which opens a reader at the cursor and answers
 * from there. So nothing is kept between two questions, and commits go on between them.
 */
#include "kernel/access/filter.h"
#include "kernel/ops/questions.h"
#include "kernel/ops/records_text.h"
#include "kernel/store/premises.h"

enum {
    /* A page ends with the record that takes it beyond one of these. */
    PAGE_TARGET_SIZE = 128 * 1024,
    MAX_BYTES_READ = 1024 * 1024,
    MAX_RECORDS_READ = 2048,
};

struct reading {
    struct chore chore;
    struct inquiry *inquiry;
    struct records_question question;
    uint8_t texts[];
};

/* On the store's core, for one run. */
struct page {
    struct journal_reader *reader;
    struct journal_cursor start;
    struct journal_cursor reached;
    struct journal_record last; /* which did not fit the room; without a topic if there is none */
    struct writer text;
    uint8_t cursor_room[RECORDS_MAX_CURSOR_SIZE];
    uint8_t room[PAGE_TARGET_SIZE];
};

static void write_record(struct writer *out, const struct journal_record *record)
{
    records_head_write(out, record);
    write_bytes(out, record->payload);
    write_u8(out, '\n');
}

/* A page that ended where it began would be asked for again and again. */
static bool has_moved(struct page *page)
{
    journal_reader_tell(page->reader, &page->reached);
    for (unsigned ring = 0; ring < JOURNAL_MAX_RINGS; ring++) {
        const struct journal_position *from = &page->start.positions[ring];
        const struct journal_position *to = &page->reached.positions[ring];
        if (from->segment.sequence != to->segment.sequence || from->offset != to->offset) {
            return true;
        }
    }
    return false;
}

static enum journal_outcome fill(struct page *page, struct bytes filter)
{
    size_t bytes_read = 0;
    for (unsigned count = 0; count < MAX_RECORDS_READ && bytes_read < MAX_BYTES_READ; count++) {
        struct journal_record record;
        enum journal_outcome outcome = journal_read(page->reader, &record);
        if (outcome == JOURNAL_BUSY && !has_moved(page)) {
            continue;
        }
        if (outcome != JOURNAL_RECORD) {
            return outcome;
        }
        bytes_read += record.topic.size + record.payload.size;
        size_t start = page->text.size;
        if (filter.size == 0 || filter_covers(filter, record.topic, NULL)) {
            write_record(&page->text, &record);
        }
        if (!writer_ok(&page->text)) {
            page->text.size = start;
            page->last = record;
            break;
        }
    }
    return JOURNAL_BUSY;
}

static void write_answer(struct writer *out, const struct page *page, const struct records_end *end)
{
    write_bytes(out, writer_bytes(&page->text));
    if (page->last.topic.size > 0) {
        write_record(out, &page->last);
    }
    records_end_write(out, end);
}

/* False without memory. */
static bool answer(struct broker *broker, struct reading *reading, struct page *page, bool has_more)
{
    journal_reader_tell(page->reader, &page->reached);
    struct writer cursor = writer_of(BUFFER_OF(page->cursor_room));
    records_cursor_write(&cursor, &page->reached);
    struct journal_losses losses = journal_reader_losses(page->reader);
    struct records_end end = {
        .cursor = writer_bytes(&cursor),
        .more = has_more,
        .other_journal =
            reading->question.cursor.size > 0 && page->start.nonce != page->reached.nonce,
        .overtaken_segments = losses.overtaken_segments,
        .damaged_bytes = losses.damaged_size,
        .damaged_labels = losses.damaged_labels,
    };
    struct writer out = writer_counting();
    write_answer(&out, page, &end);
    out =
        inquiry_draft_answer(broker, reading->inquiry, BYTES(TOPIC_ANSWERS "telemetry"), out.size);
    if (out.data != NULL) {
        write_answer(&out, page, &end);
        inquiry_end(broker, reading->inquiry);
    }
    return out.data != NULL;
}

static bool run(struct chore *chore, const struct premises *premises)
{
    struct reading *reading = CONTAINER_OF(chore, struct reading, chore);
    const struct records_question *question = &reading->question;
    struct broker *broker = premises->broker;
    struct page *page = heap_allocate(broker->heap, sizeof *page);
    if (page == NULL) {
        question_refuse(broker, reading->inquiry, QUESTION_LACKS_MEMORY);
        return true;
    }
    bool resumes = records_cursor_read(question->cursor, &page->start);
    page->text = writer_of(BUFFER_OF(page->room));
    page->reader = journal_reader_open(
        premises->journal,
        (struct journal_query){question->since, question->until, resumes ? &page->start : NULL});
    enum journal_outcome outcome =
        page->reader != NULL ? fill(page, question->topic) : JOURNAL_NO_MEMORY;
    if (outcome == JOURNAL_DISK_FAILED) {
        question_refuse(broker, reading->inquiry, BYTES("the disk failed to read the journal"));
    } else if (outcome == JOURNAL_NO_MEMORY ||
               !answer(broker, reading, page, outcome != JOURNAL_END)) {
        question_refuse(broker, reading->inquiry, QUESTION_LACKS_MEMORY);
    }
    journal_reader_close(page->reader);
    heap_free(broker->heap, page);
    return true;
}

static void on_return(struct broker *broker, struct letter *letter)
{
    struct reading *reading = CONTAINER_OF(letter, struct reading, chore.letter);
    if (!reading->chore.was_finished) {
        question_refuse(broker, reading->inquiry,
                        broker->ledger.has_journal
                            ? BYTES("the store has failed or stopped; its log says why")
                            : BYTES("no journal is kept; see storage.telemetry_topics and "
                                    "storage.ram_percent"));
    }
    heap_free(broker->heap, reading);
}

void question_of_records(struct broker *broker, struct inquiry *inquiry)
{
    struct reading *reading = heap_allocate(broker->heap, sizeof *reading + inquiry->payload.size);
    if (reading == NULL) {
        question_refuse(broker, inquiry, QUESTION_LACKS_MEMORY);
        return;
    }
    struct writer texts = writer_of((struct buffer){reading->texts, inquiry->payload.size});
    struct writer why = writer_of(BUFFER_OF((uint8_t[256]){0}));
    if (records_question_read(inquiry->payload, &reading->question, &texts, &why)) {
        reading->inquiry = inquiry;
        reading->chore = (struct chore){.run = run, .on_return = on_return};
        ledger_submit_chore(broker, &reading->chore);
    } else {
        heap_free(broker->heap, reading);
        question_refuse(broker, inquiry, writer_bytes(&why));
    }
}
