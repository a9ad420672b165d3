#include "kernel/crypto/der_writer.h"

#include "cfgformat/calendar.h"
#include "cfgformat/text.h"

enum {
    LONG_FORM = 0x80
};

size_t der_begin(struct writer *out, uint8_t tag)
{
    write_u8(out, tag);
    write_u8(out, 0);
    return out->size;
}

void der_end(struct writer *out, size_t begun)
{
    size_t size = out->size - begun;
    size_t extra = 0;
    for (size_t rest = size < LONG_FORM ? 0 : size; rest > 0; rest >>= 8) {
        extra++;
    }
    if (write_reserve(out, extra) != NULL) {
        uint8_t *content = out->data + begun;
        memmove(content + extra, content, size);
        content[-1] = extra == 0 ? size : LONG_FORM | extra;
        store_be(content, extra, size);
    }
}

size_t der_begin_bits(struct writer *out)
{
    size_t begun = der_begin(out, DER_BIT_STRING);
    write_u8(out, 0);
    return begun;
}

void der_put(struct writer *out, uint8_t tag, struct bytes content)
{
    size_t begun = der_begin(out, tag);
    write_bytes(out, content);
    der_end(out, begun);
}

void der_put_true(struct writer *out)
{
    der_put(out, DER_BOOLEAN, BYTES("\xff"));
}

struct bytes der_magnitude(struct bytes big_endian)
{
    while (bytes_start_with(big_endian, BYTES("\0"))) {
        big_endian = bytes_after(big_endian, 1);
    }
    return big_endian;
}

void der_put_unsigned(struct writer *out, struct bytes big_endian)
{
    big_endian = der_magnitude(big_endian);
    size_t begun = der_begin(out, DER_INTEGER);
    if (big_endian.size == 0 || big_endian.data[0] >= 0x80) {
        write_u8(out, 0);
    }
    write_bytes(out, big_endian);
    der_end(out, begun);
}

void der_put_number(struct writer *out, uint64_t number)
{
    uint8_t big_endian[sizeof number];
    store_be(big_endian, sizeof big_endian, number);
    der_put_unsigned(out, BYTES_OF(big_endian));
}

void der_put_time(struct writer *out, int64_t unix_seconds)
{
    struct date date = date_from_unix(unix_seconds);
    bool is_short = date.year >= 1950 && date.year < 2050;
    size_t begun = der_begin(out, is_short ? DER_UTC_TIME : DER_GENERALIZED_TIME);
    write_format(out, "%0*d%02d%02d%02d%02d%02dZ", is_short ? 2 : 4,
                 is_short ? date.year % 100 : date.year, date.month, date.day, date.hour,
                 date.minute, date.second);
    der_end(out, begun);
}
