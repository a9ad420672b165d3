#include "cfgformat/text.h"

#include <assert.h>

/* One % directive of a format. */
struct directive {
    bool left_aligned;
    bool zero_padded;
    bool has_precision;
    size_t width;
    size_t precision;
    unsigned longs;
};

static const char *parse_directive(const char *format, va_list *arguments, struct directive *out)
{
    *out = (struct directive){0};
    for (; *format == '-' || *format == '0'; format++) {
        out->left_aligned |= *format == '-';
        out->zero_padded |= *format == '0';
    }
    if (*format == '*') {
        out->width = (size_t)va_arg(*arguments, int);
        format++;
    }
    for (; *format >= '0' && *format <= '9'; format++) {
        out->width = out->width * 10 + (size_t)(*format - '0');
    }
    if (format[0] == '.' && format[1] == '*') {
        out->has_precision = true;
        out->precision = (size_t)va_arg(*arguments, int);
        format += 2;
    }
    /* size_t is as wide as long on every target. */
    for (; *format == 'l' || *format == 'z'; format++) {
        out->longs++;
    }
    return format;
}

static void write_padded(struct writer *out, const struct directive *directive, struct bytes sign,
                         struct bytes body)
{
    size_t padding = directive->width - min_of(directive->width, sign.size + body.size);
    bool spaces_first = !directive->left_aligned && !directive->zero_padded;
    write_repeated(out, ' ', spaces_first ? padding : 0);
    write_bytes(out, sign);
    write_repeated(out, '0', directive->zero_padded ? padding : 0);
    write_bytes(out, body);
    write_repeated(out, ' ', directive->left_aligned ? padding : 0);
}

static void write_number(struct writer *out, const struct directive *directive, char conversion,
                         va_list *arguments)
{
    uint64_t value;
    if (directive->longs > 1) {
        value = va_arg(*arguments, unsigned long long);
    } else if (directive->longs == 1) {
        unsigned long word = va_arg(*arguments, unsigned long);
        value = conversion == 'd' ? (uint64_t)(long)word : word;
    } else {
        unsigned word = va_arg(*arguments, unsigned);
        value = conversion == 'd' ? (uint64_t)(int)word : word;
    }
    bool negative = conversion == 'd' && (int64_t)value < 0;
    value = negative ? -value : value;

    const char *alphabet = conversion == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    unsigned base = conversion == 'x' || conversion == 'X' ? 16 : 10;
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = alphabet[value % base];
        value /= base;
    } while (value > 0);
    write_padded(out, directive, negative ? BYTES("-") : BYTES(""),
                 bytes_after(BYTES_OF(digits), start));
}

static void write_directive(struct writer *out, const struct directive *directive, char conversion,
                            va_list *arguments)
{
    if (conversion == 's') {
        const char *string = va_arg(*arguments, const char *);
        size_t size = directive->has_precision ? directive->precision : strlen(string);
        write_padded(out, directive, BYTES(""), bytes_at(string, size));
    } else if (conversion == 'c') {
        write_u8(out, (uint8_t)va_arg(*arguments, int));
    } else if (conversion == '%') {
        write_u8(out, '%');
    } else {
        assert(bytes_contain(BYTES("duxX"), conversion));
        write_number(out, directive, conversion, arguments);
    }
}

void write_format_list(struct writer *out, const char *format, va_list arguments)
{
    va_list remaining;
    va_copy(remaining, arguments);
    for (; *format != '\0'; format++) {
        if (*format == '%') {
            struct directive directive;
            format = parse_directive(format + 1, &remaining, &directive);
            write_directive(out, &directive, *format, &remaining);
        } else {
            write_u8(out, *format);
        }
    }
    va_end(remaining);
}

void write_format(struct writer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_format_list(out, format, arguments);
    va_end(arguments);
}

void write_string(struct writer *out, const char *string)
{
    write_bytes(out, bytes_of_string(string));
}

void write_hex(struct writer *out, struct bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        write_format(out, "%02x", bytes.data[i]);
    }
}

uint32_t read_utf8(struct reader *in)
{
    uint8_t lead = read_u8(in);
    if (lead < 0x80) {
        return lead;
    }
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    unsigned followers = 1 + (lead >= 0xe0) + (lead >= 0xf0);
    reader_require(in, lead >= 0xc0 && lead < 0xf8);
    uint32_t code_point = lead & (0x3f >> followers);
    for (unsigned i = 0; i < followers; i++) {
        uint8_t follower = read_u8(in);
        reader_require(in, (follower & 0xc0) == 0x80);
        code_point = code_point << 6 | (follower & 0x3f);
    }
    bool surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
    reader_require(in, code_point >= least[followers] && code_point <= 0x10ffff && !surrogate);
    return reader_ok(in) ? code_point : 0;
}

void write_utf8(struct writer *out, uint32_t code_point)
{
    static const uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    unsigned followers = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    write_u8(out, lead[followers] | code_point >> 6 * followers);
    while (followers-- > 0) {
        write_u8(out, 0x80 | (code_point >> 6 * followers & 0x3f));
    }
}

static size_t ascii_size(struct bytes text)
{
    size_t size = 0;
    while (text.size - size >= 8 && !(load_le(text.data + size, 8) & IN_EACH_BYTE(0x80))) {
        size += 8;
    }
    while (size < text.size && text.data[size] < 0x80) {
        size++;
    }
    return size;
}

bool utf8_is_valid(struct bytes text)
{
    struct reader in = reader_of(bytes_after(text, ascii_size(text)));
    while (reader_more(&in)) {
        read_utf8(&in);
    }
    return reader_ok(&in);
}

static bool is_printable(uint32_t code_point)
{
    bool control = code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0);
    bool separator_or_override = code_point >= 0x2028 && code_point <= 0x202e;
    bool isolate = code_point >= 0x2066 && code_point <= 0x2069;
    return !control && !separator_or_override && !isolate;
}

bool text_is_printable(struct bytes text)
{
    struct reader in = reader_of(text);
    while (reader_more(&in)) {
        reader_require(&in, is_printable(read_utf8(&in)));
    }
    return reader_ok(&in);
}

void write_escaped(struct writer *out, struct bytes text)
{
    while (text.size > 0) {
        struct reader in = reader_of(text);
        uint32_t code_point = read_utf8(&in);
        if (is_printable(code_point) && code_point != '\\') {
            write_utf8(out, code_point);
            text = in.rest;
        } else {
            write_format(out, "\\x%02x", text.data[0]);
            text = bytes_after(text, 1);
        }
    }
}
