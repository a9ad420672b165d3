/* The input as each question and as each answer, and as values that must come back unchanged. */
#include "kernel/ops/clients_text.h"
#include "kernel/ops/records_text.h"
#include "tests/fuzz/fuzz.h"

static uint8_t rooms[3][1 << 16];
static struct writer ignored;

/* Texts must take no more room than the input. */
static struct writer room_for(unsigned which, struct bytes input)
{
    return writer_of((struct buffer){rooms[which], min_of(input.size, sizeof rooms[which])});
}

static void check_questions(struct bytes input)
{
    struct writer room = room_for(0, input);
    struct clients_question clients;
    clients_question_read(input, &clients, &room, &ignored);
    assert(writer_ok(&room));

    room = room_for(0, input);
    struct records_question first, again;
    if (records_question_read(input, &first, &room, &ignored)) {
        struct writer text = writer_of(BUFFER_OF(rooms[1]));
        records_question_write(&text, &first);
        room = room_for(2, writer_bytes(&text));
        assert(records_question_read(writer_bytes(&text), &again, &room, &ignored));
        assert(first.since == again.since && first.until == again.until &&
               bytes_equal(first.topic, again.topic) && bytes_equal(first.cursor, again.cursor));
    }
}

static void check_answers(struct bytes input)
{
    struct reader in = reader_of(input);
    struct writer room = room_for(0, input);
    for (struct clients_line line; clients_line_read(&in, &line, &room, &ignored);) {
        assert(line.kind < CLIENTS_LINE_KINDS);
    }
    assert(writer_ok(&room));

    in = reader_of(input);
    room = room_for(0, input);
    struct journal_record record;
    struct records_end end;
    while (records_read(&in, &record, &end, &room, &ignored) != RECORDS_FAILED) {
    }
    assert(writer_ok(&room));
}

static void check_line_of_any_text(struct bytes input, uint64_t number)
{
    struct clients_line line = {
        .kind = CLIENTS_LINE_REFUSED, .time = (int64_t)number, .cause = input, .count = number};
    struct writer text = writer_of(BUFFER_OF(rooms[0]));
    clients_line_write(&text, &line);
    assert(text_is_printable(bytes_head(writer_bytes(&text), text.size - 1)));
    struct reader in = reader_of(writer_bytes(&text));
    struct writer room = room_for(1, input);
    assert(clients_line_read(&in, &line, &room, &ignored) && reader_done(&in));
    assert(bytes_equal(line.cause, input) && line.time == (int64_t)number && line.count == number);
}

static void check_cursor_of_any_place(struct bytes input)
{
    struct reader in = reader_of(input);
    struct journal_cursor cursor = {.nonce = read_le64(&in)};
    for (struct journal_position *at = cursor.positions; at < cursor.positions + JOURNAL_MAX_RINGS;
         at++) {
        at->segment.sequence = read_le64(&in);
        at->segment.slot = at->segment.sequence > 0 ? read_le32(&in) : 0;
        at->offset = at->segment.sequence > 0 ? read_le32(&in) : 0;
    }
    struct writer text = writer_of((struct buffer){rooms[0], RECORDS_MAX_CURSOR_SIZE});
    records_cursor_write(&text, &cursor);
    struct journal_cursor again;
    assert(writer_ok(&text) && records_cursor_read(writer_bytes(&text), &again));
    assert(again.nonce == cursor.nonce);
    for (unsigned ring = 0; ring < JOURNAL_MAX_RINGS; ring++) {
        const struct journal_position *a = &cursor.positions[ring], *b = &again.positions[ring];
        assert(a->segment.sequence == b->segment.sequence && a->segment.slot == b->segment.slot &&
               a->offset == b->offset);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = bytes_at(data, size);
    check_questions(input);
    check_answers(input);
    check_line_of_any_text(input, load_le(data, min_of(size, 8)));
    check_cursor_of_any_place(input);
    return 0;
}
