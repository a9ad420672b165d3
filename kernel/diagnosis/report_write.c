#include <inttypes.h>

#include "kernel/diagnosis/members.h"

enum {
    REPLACEMENT_CHARACTER = 0xfffd
};

void report_set_text(struct buffer field, struct bytes text)
{
    struct writer out = writer_of((struct buffer){field.data, field.size - 1});
    size_t fitting = 0;
    while (text.size > 0 && writer_ok(&out)) {
        struct reader in = reader_of(text);
        uint32_t character = read_utf8(&in);
        text = reader_ok(&in) ? in.rest : bytes_after(text, 1);
        write_utf8(&out, reader_ok(&in) && character != 0 ? character : REPLACEMENT_CHARACTER);
        fitting = writer_ok(&out) ? out.size : fitting;
    }
    memset(field.data + fitting, 0, field.size - fitting);
}

void report_format_text(struct buffer field, const char *format, ...)
{
    uint8_t room[REPORT_TEXT_SIZE];
    struct writer text = writer_of(BUFFER_OF(room));
    va_list arguments;
    va_start(arguments, format);
    write_format_list(&text, format, arguments);
    va_end(arguments);
    report_set_text(field, writer_bytes(&text));
}

/* RFC 8259, section 7. Only ASCII comes out, which no serial console or terminal will change. */
static void write_text(struct writer *out, const char *text)
{
    write_u8(out, '"');
    for (struct reader in = reader_of(bytes_of_string(text)); reader_more(&in);) {
        uint32_t character = read_utf8(&in);
        if (character == '"' || character == '\\') {
            write_format(out, "\\%c", character);
        } else if (character >= ' ' && character <= '~') {
            write_u8(out, character);
        } else if (character <= 0xffff) {
            write_format(out, "\\u%04x", character);
        } else {
            character -= 0x10000;
            write_format(out, "\\u%04x\\u%04x", 0xd800 + (character >> 10),
                         0xdc00 + (character & 0x3ff));
        }
    }
    write_u8(out, '"');
}

static void write_members(struct writer *out, const struct member *members, const uint8_t *owner);

static void write_object(struct writer *out, const struct member *members, const uint8_t *object)
{
    write_u8(out, '{');
    write_members(out, members, object);
    write_u8(out, '}');
}

static void write_list(struct writer *out, const struct member *list, const uint8_t *owner)
{
    write_u8(out, '[');
    for (size_t i = 0; i < *(const size_t *)(owner + list->count_offset); i++) {
        write_string(out, i > 0 ? "," : "");
        write_object(out, list->members, owner + list->offset + i * list->item_size);
    }
    write_u8(out, ']');
}

static void write_value(struct writer *out, const struct member *member, const uint8_t *owner)
{
    const void *value = owner + member->offset;
    const uint64_t *number = value;
    switch (member->kind) {
    case MEMBER_TEXT:
        write_text(out, value);
        break;
    case MEMBER_BOOLEAN:
        write_string(out, *(const bool *)value ? "true" : "false");
        break;
    case MEMBER_NUMBER:
    case MEMBER_MEASURE:
        if (member->kind == MEMBER_MEASURE && *number == 0) {
            write_string(out, "null");
        } else {
            write_format(out, "%" PRIu64, *number);
        }
        break;
    case MEMBER_OUTCOME:
        write_text(out, report_disk_outcomes[*number]);
        break;
    case MEMBER_OBJECT:
        write_object(out, member->members, value);
        break;
    case MEMBER_LIST:
        write_list(out, member, owner);
        break;
    }
}

static void write_members(struct writer *out, const struct member *members, const uint8_t *owner)
{
    for (const struct member *member = members; member->name != NULL; member++) {
        write_format(out, "%s\"%s\":", member > members ? "," : "", member->name);
        write_value(out, member, owner);
    }
}

void report_write(struct writer *out, const struct report *report)
{
    write_format(out, "{\"" MEMBER_OF_FORMAT "\":%d,", REPORT_FORMAT);
    write_members(out, members_of_report, (const uint8_t *)report);
    write_u8(out, '}');
}
