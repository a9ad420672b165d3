#include "kernel/ops/records_text.h"

#include <inttypes.h>

#include "cfgformat/topic.h"

struct head {
    int64_t time;
    struct bytes topic;
    uint64_t size;
};

static const struct field question_fields[] = {
    FIELD(records_question, since),
    FIELD(records_question, until),
    FIELD(records_question, topic),
    FIELD(records_question, cursor),
    {0},
};

static const struct field head_fields[] = {
    FIELD(head, time),
    FIELD(head, topic),
    FIELD(head, size),
    {0},
};

static const struct field end_fields[] = {
    FIELD(records_end, cursor),
    FIELD(records_end, more),
    FIELD(records_end, other_journal),
    FIELD(records_end, overtaken_segments),
    FIELD(records_end, damaged_bytes),
    FIELD(records_end, damaged_labels),
    {0},
};

void records_question_write(struct writer *out, const struct records_question *question)
{
    fields_write(out, "", question_fields, question);
}

bool records_question_read(struct bytes text, struct records_question *question,
                           struct writer *room, struct writer *why)
{
    *question = RECORDS_EVERYTHING;
    if (!fields_read_question(text, question_fields, question, room, why)) {
        return false;
    }
    if (question->topic.size > 0 && !topic_filter_is_valid(question->topic)) {
        return refuse(why, "topic must be a filter, in which + fills a level and # the last");
    }
    struct journal_cursor cursor;
    return question->cursor.size == 0 || records_cursor_read(question->cursor, &cursor) ||
           refuse(why, "cursor must be as an earlier answer gave it");
}

void records_cursor_write(struct writer *out, const struct journal_cursor *cursor)
{
    write_format(out, "%" PRIu64, cursor->nonce);
    for (unsigned ring = 0; ring < JOURNAL_MAX_RINGS; ring++) {
        const struct journal_position *at = &cursor->positions[ring];
        if (at->segment.sequence > 0) {
            write_format(out, "/%u.%" PRIu64 ".%u.%u", ring, at->segment.sequence, at->segment.slot,
                         at->offset);
        }
    }
}

static uint64_t read_part(struct reader *in, uint8_t mark, uint64_t most)
{
    reader_require(in, read_u8(in) == mark);
    return fields_read_number(in, most);
}

bool records_cursor_read(struct bytes text, struct journal_cursor *cursor)
{
    struct reader in = reader_of(text);
    *cursor = (struct journal_cursor){.nonce = fields_read_number(&in, UINT64_MAX)};
    while (reader_more(&in)) {
        struct journal_position *at =
            &cursor->positions[read_part(&in, '/', JOURNAL_MAX_RINGS - 1)];
        at->segment.sequence = read_part(&in, '.', UINT64_MAX);
        at->segment.slot = read_part(&in, '.', UINT32_MAX);
        at->offset = read_part(&in, '.', UINT32_MAX);
    }
    return reader_done(&in) && text.size <= RECORDS_MAX_CURSOR_SIZE;
}

void records_head_write(struct writer *out, const struct journal_record *record)
{
    fields_write(out, "record", head_fields,
                 &(struct head){record->unix_ms, record->topic, record->payload.size});
}

void records_end_write(struct writer *out, const struct records_end *end)
{
    fields_write(out, "end", end_fields, end);
}

static bool read_record(struct reader *in, struct bytes words, struct journal_record *record,
                        struct writer *room, struct writer *why)
{
    struct head head = {0};
    if (!fields_read_answer(words, head_fields, &head, room, why)) {
        return false;
    }
    *record = (struct journal_record){head.time, head.topic, read_bytes(in, head.size)};
    return (read_if(in, BYTES("\n")) && head.topic.size + head.size <= JOURNAL_MAX_RECORD_SIZE) ||
           refuse(why, "the broker's answer has a record of a wrong size");
}

static bool read_end(struct bytes words, struct records_end *end, struct writer *room,
                     struct writer *why)
{
    *end = (struct records_end){0};
    struct journal_cursor cursor;
    return fields_read_answer(words, end_fields, end, room, why) &&
           (records_cursor_read(end->cursor, &cursor) ||
            refuse(why, "the broker's answer has a malformed cursor"));
}

enum records_item records_read(struct reader *in, struct journal_record *record,
                               struct records_end *end, struct writer *room, struct writer *why)
{
    for (struct bytes kind, words; fields_next_line(in, &kind, &words, why);) {
        if (bytes_equal(kind, BYTES("record"))) {
            return read_record(in, words, record, room, why) ? RECORDS_RECORD : RECORDS_FAILED;
        }
        if (bytes_equal(kind, BYTES("end"))) {
            return read_end(words, end, room, why) ? RECORDS_END : RECORDS_FAILED;
        }
    }
    return RECORDS_FAILED;
}
