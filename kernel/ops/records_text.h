/* Both ends of $SYS/ask/telemetry: the question, and the records and the end of its answer. */
#pragma once

#include "kernel/ops/fields.h"
#include "kernel/store/journal_reader.h"

enum {
    /* The nonce, and for each ring its number, sequence, slot and offset with their marks. */
    RECORDS_MAX_CURSOR_SIZE = 20 + JOURNAL_MAX_RINGS * (3 + 21 + 11 + 11)
};

struct records_question {
    int64_t since;
    int64_t until;
    struct bytes topic; /* a filter */
    struct bytes cursor;
};

#define RECORDS_EVERYTHING ((struct records_question){.since = INT64_MIN, .until = INT64_MAX})

void records_question_write(struct writer *out, const struct records_question *question);

/* On true, its filter and its cursor are empty or well formed. */
bool records_question_read(struct bytes text, struct records_question *question,
                           struct writer *room, struct writer *why);

void records_cursor_write(struct writer *out, const struct journal_cursor *cursor);
bool records_cursor_read(struct bytes text, struct journal_cursor *cursor);

struct records_end {
    struct bytes cursor;
    uint64_t more; /* 0 once the journal has been read to its end */
    uint64_t other_journal;
    uint64_t overtaken_segments;
    uint64_t damaged_bytes;
    uint64_t damaged_labels;
};

/* The payload and a newline must follow. */
void records_head_write(struct writer *out, const struct journal_record *record);
void records_end_write(struct writer *out, const struct records_end *end);

enum records_item {
    RECORDS_RECORD,
    RECORDS_END,
    RECORDS_FAILED
};

/* Fills in one of the two. It passes over lines of a kind that it does not know. */
enum records_item records_read(struct reader *in, struct journal_record *record,
                               struct records_end *end, struct writer *room, struct writer *why);
