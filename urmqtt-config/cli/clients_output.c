#include <inttypes.h>

#include "cfgformat/calendar.h"
#include "urmqtt-config/cli/clients.h"
#include "urmqtt-config/lib/time_text.h"

enum {
    BATCH_SIZE = 64 << 10,
    MAX_COLUMNS = 11,
    MAX_COLUMN_WIDTH = 40, /* a wider cell pushes the rest of its row aside */
    GAP = 2,
};

/* A column for each of the kind's fields, in their order. */
static const struct {
    const char *name;
    const char *time_name; /* in JSON */
    const char *headings[MAX_COLUMNS];
} kinds[] = {
    [CLIENTS_LINE_CONNECTED] = {CLIENTS_CONNECTED,
                                "last_seen",
                                {"IDENTITY", "PROOF", "CLIENT ID", "ADDRESS", "MQTT", "KEEP-ALIVE",
                                 "SEEN", "SUBS", "QUEUED", "UNACKED", "BYTES"}},
    [CLIENTS_LINE_AWAY] = {CLIENTS_AWAY,
                           "last_seen",
                           {"IDENTITY", "PROOF", "CLIENT ID", "EXPIRES IN", "SEEN", "SUBS",
                            "QUEUED", "UNACKED", "BYTES"}},
    [CLIENTS_LINE_REFUSED] = {CLIENTS_REFUSED,
                              "time",
                              {"IDENTITY", "PROOF", "ADDRESS", "LATEST", "TIMES", "KEY", "CAUSE"}},
};

static struct client_list part_of(const struct client_list *list, enum clients_line_kind kind)
{
    struct client_list part = {.now = list->now};
    for (size_t i = 0; i < list->count; i++) {
        if (list->lines[i].kind == kind && part.count++ == 0) {
            part.lines = &list->lines[i];
        }
    }
    return part;
}

static bool is_asked_for(const struct call *call, enum clients_line_kind kind)
{
    return !option_given(call, "only") || strcmp(option_value(call, "only"), kinds[kind].name) == 0;
}

static bool flush_if_long(struct call *call)
{
    return call->out->size < BATCH_SIZE || call_flush(call);
}

static const void *member_of(const struct clients_line *line, const struct field *field)
{
    return (const uint8_t *)line + field->offset;
}

/* Rounded down, in the largest unit that leaves at least two. */
static void write_span(struct writer *out, uint64_t seconds)
{
    static const uint64_t units[] = {SECONDS_PER_DAY, 3600, 60, 1};
    size_t unit = 0;
    while (units[unit] > 1 && seconds < 2 * units[unit]) {
        unit++;
    }
    write_format(out, "%" PRIu64 "%c", seconds / units[unit], "dhms"[unit]);
}

static void write_cell(struct writer *out, const struct clients_line *line,
                       const struct field *field, int64_t now)
{
    const void *member = member_of(line, field);
    if (field->type == FIELD_TEXT && ((const struct bytes *)member)->size > 0) {
        write_escaped(out, *(const struct bytes *)member);
    } else if (member == &line->expires_in_s) {
        write_span(out, line->expires_in_s);
    } else if (field->type == FIELD_NUMBER) {
        write_format(out, "%" PRIu64, *(const uint64_t *)member);
    } else if (field->type == FIELD_TIME && line->time != FIELD_NO_TIME) {
        write_span(out, line->time < now ? ((uint64_t)now - (uint64_t)line->time) / 1000 : 0);
        write_string(out, " ago");
    } else {
        write_u8(out, '-');
    }
}

/* A character is taken to fill one place. */
static size_t width_of(struct bytes text)
{
    size_t width = 0;
    for (size_t i = 0; i < text.size; i++) {
        width += (text.data[i] & 0xc0) != 0x80;
    }
    return width;
}

static void end_cell(struct writer *out, size_t start, size_t width, bool is_last)
{
    size_t used = width_of(bytes_after(writer_bytes(out), start));
    write_repeated(out, is_last ? '\n' : ' ', is_last ? 1 : GAP + width - min_of(width, used));
}

static bool print_table(struct call *call, struct client_list part, enum clients_line_kind kind)
{
    const struct field *fields = clients_line_fields(kind);
    struct writer *out = call->out;
    size_t widths[MAX_COLUMNS] = {0};
    for (size_t column = 0; fields[column].name != NULL; column++) {
        widths[column] = strlen(kinds[kind].headings[column]);
        for (size_t row = 0; row < part.count; row++) {
            uint8_t room[4 * MAX_COLUMN_WIDTH] = {0};
            struct writer cell = writer_of(BUFFER_OF(room));
            write_cell(&cell, &part.lines[row], &fields[column], part.now);
            size_t width = min_of(width_of(writer_bytes(&cell)), MAX_COLUMN_WIDTH);
            widths[column] = max_of(widths[column], width);
        }
        size_t start = out->size;
        write_string(out, kinds[kind].headings[column]);
        end_cell(out, start, widths[column], fields[column + 1].name == NULL);
    }
    for (size_t row = 0; row < part.count; row++) {
        for (size_t column = 0; fields[column].name != NULL; column++) {
            size_t start = out->size;
            write_cell(out, &part.lines[row], &fields[column], part.now);
            end_cell(out, start, widths[column], fields[column + 1].name == NULL);
        }
        if (!flush_if_long(call)) {
            return false;
        }
    }
    return true;
}

bool clients_print_tables(struct call *call, const struct client_list *list)
{
    const char *separator = "";
    for (enum clients_line_kind kind = 0; kind < CLIENTS_LINE_END; kind++) {
        if (!is_asked_for(call, kind)) {
            continue;
        }
        struct client_list part = part_of(list, kind);
        write_format(call->out, "%s%zu %s\n", separator, part.count, kinds[kind].name);
        separator = "\n";
        if (part.count > 0 && !print_table(call, part, kind)) {
            return false;
        }
    }
    return true;
}

static void json_time_ms(struct json *json, int64_t unix_ms)
{
    uint8_t room[64];
    struct writer text = writer_of(BUFFER_OF(room));
    write_time_ms(&text, unix_ms);
    unix_ms != FIELD_NO_TIME ? json_text(json, writer_bytes(&text)) : json_null(json);
}

static void json_line(struct json *json, const struct clients_line *line)
{
    json_begin_object(json);
    for (const struct field *field = clients_line_fields(line->kind); field->name != NULL;
         field++) {
        const void *member = member_of(line, field);
        if (field->type == FIELD_TIME) {
            json_time_ms(json_key(json, kinds[line->kind].time_name), line->time);
        } else if (field->type == FIELD_NUMBER) {
            json_number(json_key(json, field->name), *(const uint64_t *)member);
        } else if (((const struct bytes *)member)->size > 0) {
            json_text(json_key(json, field->name), *(const struct bytes *)member);
        } else {
            json_null(json_key(json, field->name));
        }
    }
    json_end_object(json);
}

bool clients_print_json(struct call *call, const struct client_list *list)
{
    struct json json = json_of(call->out);
    json_begin_object(&json);
    json_time_ms(json_key(&json, "time"), list->now);
    for (enum clients_line_kind kind = 0; kind < CLIENTS_LINE_END; kind++) {
        if (!is_asked_for(call, kind)) {
            continue;
        }
        struct client_list part = part_of(list, kind);
        json_begin_array(json_key(&json, kinds[kind].name));
        for (size_t i = 0; i < part.count; i++) {
            json_line(&json, &part.lines[i]);
            if (!flush_if_long(call)) {
                return false;
            }
        }
        json_end_array(&json);
    }
    json_end_object(&json);
    return true;
}
