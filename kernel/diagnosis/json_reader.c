#include "kernel/diagnosis/json_reader.h"

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_BITS = 10
};

void json_read_fail(struct json_reader *json, const char *format, ...)
{
    if (!reader_ok(&json->in)) {
        return;
    }
    json->left_at_fault = json->in.rest.size;
    reader_require(&json->in, false);
    va_list arguments;
    va_start(arguments, format);
    write_format_list(json->why, format, arguments);
    va_end(arguments);
}

static void fail_for_want_of(struct json_reader *json, const char *what)
{
    json_read_fail(json, reader_more(&json->in) ? "expected %s" : "it is cut short before %s",
                   what);
}

/* The bytes that come next, for as long as they are among `set`. */
static struct bytes read_span(struct json_reader *json, struct bytes set)
{
    size_t size = 0;
    while (size < json->in.rest.size && bytes_contain(set, json->in.rest.data[size])) {
        size++;
    }
    return read_bytes(&json->in, size);
}

static void skip_space(struct json_reader *json)
{
    read_span(json, BYTES(" \t\r\n"));
}

static bool comes_next(struct json_reader *json, struct bytes set)
{
    skip_space(json);
    return reader_more(&json->in) && bytes_contain(set, json->in.rest.data[0]);
}

bool json_read_if(struct json_reader *json, const char *token)
{
    skip_space(json);
    return read_if(&json->in, bytes_of_string(token));
}

bool json_read_open(struct json_reader *json, char opening)
{
    bool is_object = opening == '{';
    if (!json_read_if(json, is_object ? "{" : "[")) {
        fail_for_want_of(json, is_object ? "an object" : "a list");
    }
    return !json_read_if(json, is_object ? "}" : "]") && reader_ok(&json->in);
}

bool json_read_next(struct json_reader *json, char closing)
{
    if (json_read_if(json, ",")) {
        return true;
    }
    if (!json_read_if(json, closing == '}' ? "}" : "]")) {
        fail_for_want_of(json, closing == '}' ? "a comma or }" : "a comma or ]");
    }
    return false;
}

static uint32_t read_code_unit(struct reader *in)
{
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++) {
        size_t digit = bytes_find(BYTES("0123456789abcdefABCDEF"), read_u8(in));
        reader_require(in, digit < 22);
        unit = unit << 4 | (digit < 16 ? digit : digit - 6);
    }
    return unit;
}

/* Section 7, after the backslash. Half a surrogate pair is refused. */
static uint32_t read_escape(struct reader *in)
{
    if (!read_if(in, BYTES("u"))) {
        static const char meanings[] = "\"\\/\b\f\n\r\t";
        char meaning = meanings[bytes_find(BYTES("\"\\/bfnrt"), read_u8(in))];
        reader_require(in, meaning != '\0');
        return (uint8_t)meaning;
    }
    uint32_t first = read_code_unit(in);
    if (first - HIGH_SURROGATE >= 2 << SURROGATE_BITS) {
        return first;
    }
    reader_require(in, first < LOW_SURROGATE && read_if(in, BYTES("\\u")));
    uint32_t low = read_code_unit(in) - LOW_SURROGATE;
    reader_require(in, low < 1 << SURROGATE_BITS);
    return 0x10000 + ((first - HIGH_SURROGATE) << SURROGATE_BITS) + low;
}

void json_read_text(struct json_reader *json, struct writer *out)
{
    if (!json_read_if(json, "\"")) {
        fail_for_want_of(json, "text in quotes");
    }
    while (reader_ok(&json->in) && !read_if(&json->in, BYTES("\""))) {
        struct reader ahead = json->in;
        bool is_escape = read_if(&ahead, BYTES("\\"));
        uint32_t character = is_escape ? read_escape(&ahead) : read_utf8(&ahead);
        if (reader_ok(&ahead) && (is_escape || character >= ' ')) {
            json->in = ahead;
            write_utf8(out, character);
        } else {
            fail_for_want_of(json, is_escape ? "a valid escape" : "the closing quote");
        }
    }
}

void json_read_name(struct json_reader *json, struct writer *out)
{
    json_read_text(json, out);
    if (!json_read_if(json, ":")) {
        fail_for_want_of(json, "a colon");
    }
}

uint64_t json_read_number(struct json_reader *json)
{
    skip_space(json);
    struct bytes digits = read_span(json, BYTES("0123456789"));
    bool is_valid = digits.size == 1 || (digits.size > 1 && digits.data[0] != '0');
    uint64_t number = 0;
    for (size_t i = 0; i < digits.size; i++) {
        is_valid &= !__builtin_mul_overflow(number, 10, &number) &&
                    !__builtin_add_overflow(number, digits.data[i] - '0', &number);
    }
    if (!is_valid || comes_next(json, BYTES(".eE"))) {
        fail_for_want_of(json, "a whole number from 0 to 2^64 - 1");
    }
    return number;
}

bool json_read_boolean(struct json_reader *json)
{
    if (json_read_if(json, "true")) {
        return true;
    }
    if (!json_read_if(json, "false")) {
        fail_for_want_of(json, "true or false");
    }
    return false;
}

static void skip_value(struct json_reader *json, unsigned depth)
{
    struct writer unkept = writer_counting();
    if (depth > JSON_READER_MAX_DEPTH) {
        json_read_fail(json, "it is nested more than %d deep", JSON_READER_MAX_DEPTH);
    } else if (comes_next(json, BYTES("{"))) {
        for (bool more = json_read_open(json, '{'); more; more = json_read_next(json, '}')) {
            json_read_name(json, &unkept);
            skip_value(json, depth + 1);
        }
    } else if (comes_next(json, BYTES("["))) {
        for (bool more = json_read_open(json, '['); more; more = json_read_next(json, ']')) {
            skip_value(json, depth + 1);
        }
    } else if (comes_next(json, BYTES("\""))) {
        json_read_text(json, &unkept);
    } else if (comes_next(json, BYTES("-0123456789"))) {
        read_span(json, BYTES("+-.0123456789eE"));
    } else if (!json_read_if(json, "null") && !json_read_if(json, "true") &&
               !json_read_if(json, "false")) {
        fail_for_want_of(json, "a value");
    }
}

void json_skip_value(struct json_reader *json)
{
    skip_value(json, 1);
}

void json_read_end(struct json_reader *json)
{
    skip_space(json);
    if (reader_more(&json->in)) {
        json_read_fail(json, "there is more after its end");
    }
}
