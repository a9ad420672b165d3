#include "kernel/ops/fields.h"

#include <inttypes.h>

#define SPACES BYTES(" \t\r\n")

enum {
    MAX_QUOTED_NAME_SIZE = 40
};

struct error_line {
    struct bytes text;
};

static const struct field error_fields[] = {FIELD(error_line, text), {0}};

static void write_text(struct writer *out, struct bytes text)
{
    write_u8(out, '"');
    for (size_t quote; (quote = bytes_find(text, '"')) < text.size;) {
        write_escaped(out, bytes_head(text, quote));
        write_string(out, "\\x22");
        text = bytes_after(text, quote + 1);
    }
    write_escaped(out, text);
    write_u8(out, '"');
}

void fields_write(struct writer *out, const char *kind, const struct field *fields,
                  const void *object)
{
    size_t start = out->size;
    write_string(out, kind);
    for (const struct field *field = fields; field->name != NULL; field++) {
        const void *member = (const uint8_t *)object + field->offset;
        const char *space = out->size > start ? " " : "";
        if (field->type == FIELD_NUMBER) {
            write_format(out, "%s%s=%" PRIu64, space, field->name, *(const uint64_t *)member);
        } else if (field->type == FIELD_TIME && *(const int64_t *)member != FIELD_NO_TIME) {
            write_format(out, "%s%s=%" PRId64, space, field->name, *(const int64_t *)member);
        } else if (field->type == FIELD_TEXT && ((const struct bytes *)member)->size > 0) {
            write_format(out, "%s%s=", space, field->name);
            write_text(out, *(const struct bytes *)member);
        }
    }
    write_u8(out, '\n');
}

void fields_write_error(struct writer *out, struct bytes text)
{
    fields_write(out, "error", error_fields, &(struct error_line){text});
}

uint64_t fields_read_number(struct reader *in, uint64_t most)
{
    uint64_t number = 0;
    size_t count = 0;
    for (; reader_more(in) && in->rest.data[0] >= '0' && in->rest.data[0] <= '9'; count++) {
        unsigned digit = read_u8(in) - '0';
        if (reader_require(in, digit <= most && number <= (most - digit) / 10)) {
            number = number * 10 + digit;
        }
    }
    reader_require(in, count > 0);
    return number;
}

static struct bytes read_until(struct reader *in, struct bytes stops)
{
    size_t size = 0;
    while (size < in->rest.size && !bytes_contain(stops, in->rest.data[size])) {
        size++;
    }
    return read_bytes(in, size);
}

/* True if more follows. */
static bool skip_spaces(struct reader *in)
{
    while (reader_more(in) && bytes_contain(SPACES, in->rest.data[0])) {
        read_u8(in);
    }
    return reader_more(in);
}

static unsigned read_hex_digit(struct reader *in)
{
    size_t digit = bytes_find(BYTES("0123456789abcdefABCDEF"), read_u8(in));
    reader_require(in, digit < 22);
    return digit < 16 ? digit : digit - 6;
}

static struct bytes read_text(struct reader *in, struct writer *room)
{
    size_t start = room->size;
    while (reader_more(in)) {
        uint8_t byte = read_u8(in);
        if (byte == '\\') {
            reader_require(in, read_u8(in) == 'x');
            byte = read_hex_digit(in) << 4;
            byte |= read_hex_digit(in);
        }
        write_u8(room, byte);
    }
    reader_require(in, writer_ok(room));
    return bytes_after(writer_bytes(room), start);
}

static bool read_value(struct bytes value, const struct field *field, void *member,
                       struct writer *room, struct writer *why)
{
    static const char *const forms[] = {
        [FIELD_NUMBER] = "a number",
        [FIELD_TIME] = "milliseconds since 1970",
        [FIELD_TEXT] = "text in which a backslash begins a byte, as in \\x5c",
    };
    struct reader in = reader_of(value);
    if (field->type == FIELD_NUMBER) {
        *(uint64_t *)member = fields_read_number(&in, UINT64_MAX);
    } else if (field->type == FIELD_TIME) {
        int sign = read_if(&in, BYTES("-")) ? -1 : 1;
        *(int64_t *)member = sign * (int64_t)fields_read_number(&in, INT64_MAX);
    } else {
        *(struct bytes *)member = read_text(&in, room);
    }
    return reader_done(&in) || refuse(why, "%s must be %s", field->name, forms[field->type]);
}

static bool refuse_name(struct bytes name, const struct field *fields, struct writer *why)
{
    write_format(why, "there is no field %.*s; there are", BYTES_ARG(name));
    for (const struct field *field = fields; field->name != NULL; field++) {
        write_format(why, "%s %s", field == fields ? "" : ",", field->name);
    }
    return false;
}

static bool read_fields(struct bytes words, const struct field *fields, void *object,
                        bool is_strict, struct writer *room, struct writer *why)
{
    uint64_t seen = 0;
    for (struct reader in = reader_of(words); skip_spaces(&in);) {
        struct bytes name = bytes_head(read_until(&in, BYTES("= \t\r\n")), MAX_QUOTED_NAME_SIZE);
        reader_require(&in, read_if(&in, BYTES("=")));
        bool is_quoted = read_if(&in, BYTES("\""));
        struct bytes value = read_until(&in, is_quoted ? BYTES("\"") : SPACES);
        if (!reader_require(&in, !is_quoted || read_if(&in, BYTES("\"")))) {
            return refuse(why, "%.*s is not like name=value or name=\"value\"", BYTES_ARG(name));
        }
        const struct field *field = fields;
        while (field->name != NULL && !bytes_equal(name, bytes_of_string(field->name))) {
            field++;
        }
        uint64_t bit = UINT64_C(1) << (field - fields);
        if (field->name == NULL) {
            if (is_strict) {
                return refuse_name(name, fields, why);
            }
        } else if (seen & bit) {
            return refuse(why, "%s is given twice", field->name);
        } else if (!read_value(value, field, (uint8_t *)object + field->offset, room, why)) {
            return false;
        }
        seen |= bit;
    }
    return true;
}

bool fields_read_question(struct bytes words, const struct field *fields, void *object,
                          struct writer *room, struct writer *why)
{
    return read_fields(words, fields, object, true, room, why);
}

bool fields_read_answer(struct bytes words, const struct field *fields, void *object,
                        struct writer *room, struct writer *why)
{
    struct writer ignored = writer_counting();
    return read_fields(words, fields, object, false, room, &ignored) ||
           refuse(why, "the broker's answer is malformed; use the urmqtt-config of its release");
}

bool fields_next_line(struct reader *in, struct bytes *kind, struct bytes *words,
                      struct writer *why)
{
    struct reader line = reader_of(read_bytes(in, bytes_find(in->rest, '\n')));
    if (!read_if(in, BYTES("\n"))) {
        return refuse(why, "the broker's answer has no end; use the urmqtt-config of its release");
    }
    *kind = read_until(&line, SPACES);
    *words = read_rest(&line);
    if (!bytes_equal(*kind, BYTES("error"))) {
        return true;
    }
    struct error_line error = {0};
    struct writer room = writer_of(BUFFER_OF((uint8_t[512]){0}));
    return fields_read_answer(*words, error_fields, &error, &room, why) &&
           refuse(why, "the broker says: %.*s", BYTES_ARG(error.text));
}
