#include "urmqtt-config/lib/endpoint_text.h"

#include "cfgformat/rules.h"
#include "cfgformat/text.h"
#include "urmqtt-config/lib/address_text.h"
#include "urmqtt-config/lib/digits.h"

#define EXCERPT(text) BYTES_ARG(bytes_head(text, 60))

static uint16_t read_port(struct reader *in)
{
    uint32_t port = 0;
    while (port <= UINT16_MAX && reader_more(in) && digit_value(in->rest.data[0]) < 10) {
        port = port * 10 + digit_value(read_u8(in));
    }
    reader_require(in, port >= 1 && port <= UINT16_MAX);
    return port;
}

/* A URL or an IPv6 address has letters too, but more after its first colon than a port. */
static bool names_a_host(struct bytes text)
{
    size_t colon = bytes_find(text, ':');
    struct bytes rest = bytes_after(text, colon + 1);
    bool has_letter = false;
    for (size_t i = 0; i < min_of(colon, text.size); i++) {
        uint8_t lower = text.data[i] | ('a' ^ 'A');
        has_letter |= lower >= 'a' && lower <= 'z';
    }
    return has_letter && !bytes_contain(rest, ':') && !bytes_contain(rest, '/');
}

static bool parse(struct bytes text, uint16_t usual_port, struct writer *out, struct writer *why)
{
    struct reader in = reader_of(text);
    write_be32(out, read_dotted_address(&in));
    bool has_port = reader_ok(&in) && read_if(&in, BYTES(":"));
    write_be16(out, has_port ? read_port(&in) : usual_port);
    if (reader_done(&in)) {
        return true;
    }
    if (has_port) {
        return refuse(why, "\"%.*s\" ends in no port; use 1 to 65535, or leave it out for %u",
                      EXCERPT(text), usual_port);
    }
    if (names_a_host(text)) {
        return refuse(why, "\"%.*s\" is a name, and the broker has no DNS; give the IPv4 address",
                      EXCERPT(text));
    }
    return refuse(why,
                  "\"%.*s\" is no IPv4 address; write it as in \"10.0.0.1\" or \"10.0.0.1:%u\"",
                  EXCERPT(text), usual_port);
}

static bool convert(const struct entry_input *input, const struct toml_value *entry,
                    struct bytes *out)
{
    if (entry->type != TOML_STRING) {
        return entry_refuse(input, entry, "it is %s; give an IPv4 address in quotes",
                            toml_type_name(entry->type));
    }
    uint8_t *room = arena_allocate(input->arena, CONFIG_ENDPOINT_SIZE, 1);
    if (room == NULL) {
        return diagnose_no_memory(input->diagnostics, input->where);
    }
    const struct config_key *key = input->where.key;
    struct writer endpoint = writer_of((struct buffer){room, CONFIG_ENDPOINT_SIZE});
    struct writer why = REASON_ROOM;
    *out = bytes_at(room, CONFIG_ENDPOINT_SIZE);
    return (parse(entry->text, key->usual_port, &endpoint, &why) &&
            (key->type == CONFIG_ENDPOINT || config_check_item(key, *out, &why))) ||
           diagnose_reason(input->diagnostics, entry_location(input, entry), &why);
}

bool endpoint_from_toml(const struct entry_input *input, const struct toml_value *given,
                        struct bytes *out)
{
    *out = (struct bytes){0};
    return (given->type == TOML_STRING && given->text.size == 0) || convert(input, given, out);
}

bool endpoints_from_toml(const struct entry_input *input, const struct toml_value *given,
                         struct config_list *out)
{
    struct bytes *items = arena_allocate(input->arena, entry_count(given), sizeof *items);
    if (items == NULL) {
        return diagnose_no_memory(input->diagnostics, input->where);
    }
    size_t sound = 0;
    ENTRIES_FOR_EACH (entry, given) {
        sound += convert(input, entry, &items[sound]);
    }
    *out = config_make_set(items, sound);
    return sound == entry_count(given);
}

void endpoint_write(struct writer *out, struct bytes endpoint)
{
    write_format(out, IPV4_FORMAT ":%u", IPV4_ARG(config_address(endpoint)), config_port(endpoint));
}
