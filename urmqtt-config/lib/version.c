#include "urmqtt-config/lib/version.h"

#include "cfgformat/reader.h"
#include "urmqtt-config/lib/digits.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct version {
    struct bytes core;
    struct bytes suffix; /* with its hyphen */
};

static bool starts_with_digit(struct bytes text)
{
    return text.size > 0 && digit_value(text.data[0]) < 10;
}

static struct version version_of(struct bytes tag)
{
    if (starts_with_digit(bytes_after(tag, 1)) && bytes_contain(BYTES("vV"), tag.data[0])) {
        tag = bytes_after(tag, 1);
    }
    tag = bytes_head(tag, bytes_find(tag, '+'));
    size_t hyphen = bytes_find(tag, '-');
    return (struct version){bytes_head(tag, hyphen), bytes_after(tag, hyphen)};
}

/* Without leading zeros. It stays text, so that no number is too large. */
static struct bytes read_number(struct reader *in)
{
    while (read_if(in, BYTES("0"))) {
    }
    size_t size = 0;
    while (starts_with_digit(bytes_after(in->rest, size))) {
        size++;
    }
    return read_bytes(in, size);
}

static int compare_numbers(struct bytes a, struct bytes b)
{
    return a.size != b.size ? COMPARE(a.size, b.size) : memcmp(a.data, b.data, a.size);
}

/* The end comes before a number, and a number before any other character. */
static int compare_naturally(struct bytes a, struct bytes b)
{
    struct reader left = reader_of(a);
    struct reader right = reader_of(b);
    int order = 0;
    while (order == 0 && reader_more(&left) && reader_more(&right)) {
        if (starts_with_digit(left.rest) != starts_with_digit(right.rest)) {
            order = starts_with_digit(left.rest) ? -1 : 1;
        } else if (starts_with_digit(left.rest)) {
            order = compare_numbers(read_number(&left), read_number(&right));
        } else {
            order = read_u8(&left) - read_u8(&right);
        }
    }
    return order != 0 ? order : reader_more(&left) - reader_more(&right);
}

int version_compare(struct bytes a, struct bytes b)
{
    struct version left = version_of(a);
    struct version right = version_of(b);
    int order = starts_with_digit(left.core) - starts_with_digit(right.core);
    if (order == 0) {
        order = compare_naturally(left.core, right.core);
    }
    if (order == 0) {
        order = (left.suffix.size == 0) - (right.suffix.size == 0);
    }
    return order != 0 ? order : compare_naturally(left.suffix, right.suffix);
}
