#include "urmqtt-config/lib/host_name.h"

#include "cfgformat/text.h"
#include "kernel/crypto/der_writer.h"
#include "kernel/tls/certificate.h"
#include "urmqtt-config/lib/digits.h"

enum {
    IPV4_SIZE = 4,
    IPV6_SIZE = 16,
    MAX_NAME_SIZE = 253, /* RFC 1035 2.3.4 */
    MAX_LABEL_SIZE = 63,
    ALT_NAME_EMAIL = DER_IMPLICIT(1),
};

static unsigned read_digits(struct reader *in, unsigned base, size_t most)
{
    unsigned value = 0;
    size_t count = 0;
    for (; count < most && reader_more(in) && digit_value(in->rest.data[0]) < base; count++) {
        value = value * base + digit_value(read_u8(in));
    }
    reader_require(in, count > 0);
    return value;
}

/* No leading zeros, which some programs read as octal. */
static bool parse_ipv4(struct bytes text, uint8_t address[IPV4_SIZE])
{
    struct reader in = reader_of(text);
    for (size_t i = 0; i < IPV4_SIZE; i++) {
        reader_require(&in, i == 0 || read_if(&in, BYTES(".")));
        unsigned value = read_if(&in, BYTES("0")) ? 0 : read_digits(&in, 10, 3);
        reader_require(&in, value <= UINT8_MAX);
        address[i] = value;
    }
    return reader_done(&in);
}

/* RFC 4291 2.2, forms 1 and 2. */
static bool parse_ipv6(struct bytes text, uint8_t address[IPV6_SIZE])
{
    struct reader in = reader_of(text);
    struct writer groups = writer_of((struct buffer){address, IPV6_SIZE});
    size_t gap = SIZE_MAX;
    while (reader_more(&in)) {
        if (gap == SIZE_MAX && read_if(&in, BYTES("::"))) {
            gap = groups.size;
        } else {
            reader_require(&in, groups.size == 0 || groups.size == gap || read_if(&in, BYTES(":")));
            write_be16(&groups, read_digits(&in, 16, 4));
        }
    }
    if (!reader_ok(&in) || !writer_ok(&groups) || (gap == SIZE_MAX) != (groups.size == IPV6_SIZE)) {
        return false;
    }
    if (gap != SIZE_MAX) {
        size_t zeros = IPV6_SIZE - groups.size;
        memmove(address + gap + zeros, address + gap, groups.size - gap);
        memset(address + gap, 0, zeros);
    }
    return true;
}

static uint8_t to_lower(uint8_t character)
{
    return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
}

/* RFC 1123 2.1: letters, digits and inner hyphens, and a last label that is not a number. */
static bool is_dns_name(struct bytes text)
{
    struct reader in = reader_of(text);
    reader_require(&in, text.size <= MAX_NAME_SIZE);
    read_if(&in, BYTES("*."));
    bool is_number;
    do {
        struct bytes label = read_bytes(&in, bytes_find(in.rest, '.'));
        reader_require(&in, label.size >= 1 && label.size <= MAX_LABEL_SIZE);
        is_number = true;
        for (size_t i = 0; i < label.size; i++) {
            uint8_t character = to_lower(label.data[i]);
            bool is_digit = digit_value(character) < 10;
            bool is_inner_hyphen = character == '-' && i > 0 && i < label.size - 1;
            reader_require(&in,
                           is_digit || is_inner_hyphen || (character >= 'a' && character <= 'z'));
            is_number = is_number && is_digit;
        }
    } while (read_if(&in, BYTES(".")));
    return reader_done(&in) && !is_number;
}

bool host_name_encode(struct writer *out, struct bytes text, struct writer *why)
{
    uint8_t address[IPV6_SIZE];
    if (parse_ipv4(text, address)) {
        der_put(out, ALT_NAME_ADDRESS, bytes_at(address, IPV4_SIZE));
    } else if (parse_ipv6(text, address)) {
        der_put(out, ALT_NAME_ADDRESS, bytes_at(address, IPV6_SIZE));
    } else if (is_dns_name(text)) {
        size_t name = der_begin(out, ALT_NAME_DNS);
        for (size_t i = 0; i < text.size; i++) {
            write_u8(out, to_lower(text.data[i]));
        }
        der_end(out, name);
    } else {
        return refuse(why,
                      "\"%.*s\" is no host name or IP address; give one such as mqtt.example.org "
                      "or 192.0.2.10, without scheme or port, and in ASCII (xn--)",
                      BYTES_ARG(bytes_head(text, MAX_NAME_SIZE)));
    }
    return true;
}

bool host_names_have(struct bytes names, struct bytes name)
{
    bool found = false;
    for (struct reader in = reader_of(names); !found && reader_more(&in);) {
        found = bytes_equal(der_read_any(&in).whole, name);
    }
    return found;
}

void host_name_write(struct writer *out, struct der_element name)
{
    struct bytes content = name.content;
    if (name.tag == ALT_NAME_ADDRESS && content.size == IPV4_SIZE) {
        write_format(out, IPV4_FORMAT, IPV4_ARG(load_be(content.data, IPV4_SIZE)));
    } else if (name.tag == ALT_NAME_ADDRESS && content.size == IPV6_SIZE) {
        for (size_t i = 0; i < IPV6_SIZE; i += 2) {
            write_format(out, "%s%x", i > 0 ? ":" : "", (unsigned)load_be(content.data + i, 2));
        }
    } else if (name.tag == ALT_NAME_DNS || name.tag == ALT_NAME_URI || name.tag == ALT_NAME_EMAIL) {
        write_escaped(out, content);
    } else {
        write_string(out, "(another kind of name)");
    }
}
