#include <inttypes.h>

#include "kernel/diagnosis/json_reader.h"
#include "kernel/diagnosis/members.h"

static void read_object(struct json_reader *json, const struct member *members, uint8_t *object);

static void read_text(struct json_reader *json, struct buffer field)
{
    struct writer text = writer_of((struct buffer){field.data, field.size - 1});
    json_read_text(json, &text);
    if (!writer_ok(&text) || bytes_contain(writer_bytes(&text), '\0')) {
        json_read_fail(json, "expected text of up to %zu bytes, without NUL", text.capacity);
    }
}

static uint64_t read_outcome(struct json_reader *json)
{
    char word[REPORT_WORD_SIZE] = {0};
    read_text(json, BUFFER_OF(word));
    for (uint64_t outcome = 0; outcome < REPORT_DISK_OUTCOME_COUNT; outcome++) {
        if (bytes_equal(bytes_of_string(word), bytes_of_string(report_disk_outcomes[outcome]))) {
            return outcome;
        }
    }
    json_read_fail(json, "\"%s\" is unknown", word);
    return 0;
}

static void read_list(struct json_reader *json, const struct member *list, uint8_t *owner)
{
    size_t *count = (size_t *)(owner + list->count_offset);
    for (bool more = json_read_open(json, '['); more; more = json_read_next(json, ']')) {
        if (*count == list->size / list->item_size) {
            json_read_fail(json, "there are more than %zu items", *count);
            return;
        }
        read_object(json, list->members, owner + list->offset + (*count)++ * list->item_size);
    }
}

static void read_value(struct json_reader *json, const struct member *member, uint8_t *owner)
{
    void *value = owner + member->offset;
    switch (member->kind) {
    case MEMBER_TEXT:
        read_text(json, (struct buffer){value, member->size});
        break;
    case MEMBER_BOOLEAN:
        *(bool *)value = json_read_boolean(json);
        break;
    case MEMBER_NUMBER:
        *(uint64_t *)value = json_read_number(json);
        break;
    case MEMBER_MEASURE:
        *(uint64_t *)value = json_read_if(json, "null") ? 0 : json_read_number(json);
        break;
    case MEMBER_OUTCOME:
        *(uint64_t *)value = read_outcome(json);
        break;
    case MEMBER_OBJECT:
        read_object(json, member->members, value);
        break;
    case MEMBER_LIST:
        read_list(json, member, owner);
        break;
    }
}

/* NULL for one that is not among them. */
static const struct member *read_name(struct json_reader *json, const struct member *members)
{
    uint8_t room[REPORT_TEXT_SIZE];
    struct writer name = writer_of(BUFFER_OF(room));
    json_read_name(json, &name);
    for (; members->name != NULL && reader_ok(&json->in); members++) {
        if (bytes_equal(writer_bytes(&name), bytes_of_string(members->name))) {
            return members;
        }
    }
    return NULL;
}

static void read_object(struct json_reader *json, const struct member *members, uint8_t *object)
{
    uint32_t seen = 0;
    for (bool more = json_read_open(json, '{'); more; more = json_read_next(json, '}')) {
        const struct member *member = read_name(json, members);
        if (member == NULL) {
            json_skip_value(json);
        } else if (seen >> (member - members) & 1) {
            json_read_fail(json, "\"%s\" stands twice", member->name);
        } else {
            seen |= 1U << (member - members);
            read_value(json, member, object);
            if (!reader_ok(&json->in)) {
                write_format(json->why, ", in \"%s\"", member->name);
            }
        }
    }
    for (const struct member *member = members; member->name != NULL; member++) {
        if (!(seen >> (member - members) & 1)) {
            json_read_fail(json, "\"%s\" is missing", member->name);
        }
    }
}

/* Where `part` last starts; or the size of `whole`. */
static size_t find_last(struct bytes whole, struct bytes part)
{
    for (size_t start = whole.size; start-- > 0;) {
        if (whole.data[start] == part.data[0] &&
            bytes_start_with(bytes_after(whole, start), part)) {
            return start;
        }
    }
    return whole.size;
}

static bool is_an_object(struct bytes text)
{
    static const struct member none[] = {{0}};
    struct writer unheard = writer_counting();
    struct json_reader json = {.in = reader_of(text), .why = &unheard};
    read_object(&json, none, NULL);
    json_read_end(&json);
    return reader_ok(&json.in);
}

static struct bytes take_line(struct bytes *rest)
{
    size_t size = 0;
    while (size < rest->size && rest->data[size] != '\n' && rest->data[size] != '\r') {
        size++;
    }
    struct bytes line = bytes_head(*rest, size);
    *rest = bytes_after(*rest, size + 1);
    return line;
}

/*
 * All the input, if that is JSON. Of a log, the last line that starts as the kernel's reports do:
 * further on in a line, the same text may be a client's.
 */
static struct bytes find_report(struct bytes input)
{
    struct bytes found = input;
    for (struct bytes rest = is_an_object(input) ? BYTES("") : input; rest.size > 0;) {
        struct reader line = reader_of(take_line(&rest));
        read_if(&line, BYTES("$SYS/diag/report ")); /* as mosquitto_sub -v prints it */
        if (bytes_start_with(line.rest, BYTES("{\"" MEMBER_OF_FORMAT "\":"))) {
            found = line.rest;
        }
    }
    return found;
}

static uint32_t line_at(struct bytes input, size_t offset)
{
    uint32_t line = 1;
    for (size_t i = 0; i < offset; i++) {
        line += input.data[i] == '\n';
    }
    return line;
}

bool report_read(struct bytes input, struct report *out, uint32_t *line, struct writer *why)
{
    static const struct member of_any_format[] = {{.name = MEMBER_OF_FORMAT, .kind = MEMBER_NUMBER},
                                                  {0}};
    memset(out, 0, sizeof *out);
    *line = 0;
    if (find_last(input, BYTES("\"" MEMBER_OF_FORMAT "\"")) == input.size) {
        return refuse(why, "there is no report in it; give the JSON of a diagnostic boot, or a "
                           "serial log with the line that starts {\"" MEMBER_OF_FORMAT "\"");
    }
    struct bytes text = find_report(input);
    size_t size_before = why->size;
    write_string(why, "the report is damaged: ");

    /* The format goes first, wherever it stands: one that we do not know may have other members. */
    uint64_t format = 0;
    struct json_reader json = {.in = reader_of(text), .why = why};
    read_object(&json, of_any_format, (uint8_t *)&format);
    json_read_end(&json);
    if (reader_ok(&json.in) && format == REPORT_FORMAT) {
        json.in = reader_of(text);
        read_object(&json, members_of_report, (uint8_t *)out);
    }
    if (!reader_ok(&json.in)) {
        *line = line_at(input, text.data - input.data + text.size - json.left_at_fault);
        return false;
    }
    why->size = size_before;
    return format == REPORT_FORMAT ||
           refuse(why,
                  "the report has format %" PRIu64 ", and this release reads format %d; use the "
                  "release that wrote it",
                  format, REPORT_FORMAT);
}
