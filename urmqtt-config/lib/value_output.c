#include "urmqtt-config/lib/value_output.h"

#include <inttypes.h>

#include "urmqtt-config/lib/credential_text.h"
#include "urmqtt-config/lib/credentials.h"
#include "urmqtt-config/lib/endpoint_text.h"
#include "urmqtt-config/lib/network_list.h"
#include "urmqtt-config/lib/rule_output.h"

#define HIDDEN "(secret)"

enum {
    MAX_ITEMS_ON_A_LINE = 4
};

bool value_is_in_file(const struct config_key *key)
{
    return credentials_handle(key) && key->type != CONFIG_REVOCATIONS;
}

/* A credential is described by what is public about it. Any other secret is not described. */
static bool is_hidden(const struct config_key *key)
{
    return key->secret && !credentials_handle(key);
}

/* The types that are bytes in a blob, and in TOML a short string with nothing to escape. */
static void write_spelled(struct writer *out, const struct config_key *key, struct bytes item)
{
    if (item.size == 0) {
        return;
    }
    if (key->type == CONFIG_PUBLIC_KEY) {
        write_hex(out, item);
    } else if (key->type == CONFIG_ENDPOINT || key->type == CONFIG_ENDPOINTS) {
        endpoint_write(out, item);
    } else {
        write_format(out, IPV4_FORMAT, IPV4_ARG(config_address(item)));
    }
    if (key->type == CONFIG_INTERFACE_ADDRESS) {
        write_format(out, "/%u", config_prefix_length(item));
    }
}

static void write_rate(struct writer *out, uint64_t rate)
{
    if (rate > 0) {
        write_format(out, "%" PRIu64 "/%c", config_rate_count(rate),
                     CONFIG_RATE_LETTERS[config_rate_unit(rate)]);
    }
}

static bool holds_networks(const struct config_key *key)
{
    return key->type == CONFIG_NETWORKS || key->type == CONFIG_ADDRESS_NAMES;
}

/* One item of a list, or a value that is bytes. */
static void write_toml_item(struct writer *out, const struct config_key *key, struct bytes item)
{
    if (config_key_is_text(key)) {
        write_quoted(out, item);
    } else if (holds_networks(key)) {
        network_item_write_toml(out, item);
    } else if (key->type == CONFIG_RULES) {
        rule_item_write_inline(out, item);
    } else {
        write_u8(out, '"');
        key->type == CONFIG_REVOCATIONS ? credential_write_revocation(out, item)
                                        : write_spelled(out, key, item);
        write_u8(out, '"');
    }
}

void value_write_toml(struct writer *out, const struct config_key *key, union config_value value)
{
    if (key->type == CONFIG_NUMBER) {
        write_format(out, "%" PRIu64, value.number);
    } else if (key->type == CONFIG_CHOICE) {
        write_format(out, "\"%s\"", key->choices[value.number]);
    } else if (key->type == CONFIG_BOOLEAN) {
        write_string(out, value.number ? "true" : "false");
    } else if (key->type == CONFIG_RATE) {
        write_u8(out, '"');
        write_rate(out, value.number);
        write_u8(out, '"');
    } else if (config_shape_of(key) == CONFIG_SHAPE_BYTES) {
        write_toml_item(out, key, value.bytes);
    } else {
        bool tall = value.list.count > MAX_ITEMS_ON_A_LINE;
        write_u8(out, '[');
        for (size_t i = 0; i < value.list.count; i++) {
            write_format(out, "%s%s", i > 0 ? "," : "", tall ? "\n    " : i > 0 ? " " : "");
            write_toml_item(out, key, value.list.items[i]);
        }
        write_string(out, tall ? ",\n]" : "]");
    }
}

void value_write_item_text(struct writer *out, const struct config_key *key, struct bytes item)
{
    if (is_hidden(key)) {
        write_string(out, HIDDEN);
    } else if (credentials_handle(key)) {
        credential_write_text(out, key->type, item);
    } else {
        write_toml_item(out, key, item);
    }
}

void value_write_text(struct writer *out, const struct config_key *key, union config_value value)
{
    switch (config_shape_of(key)) {
    case CONFIG_SHAPE_NUMBER:
        is_hidden(key) ? write_string(out, HIDDEN) : value_write_toml(out, key, value);
        break;
    case CONFIG_SHAPE_BYTES:
        value.bytes.size > 0 ? value_write_item_text(out, key, value.bytes)
                             : write_string(out, "\"\"");
        break;
    case CONFIG_SHAPE_LIST:
        write_u8(out, '[');
        for (size_t i = 0; i < value.list.count; i++) {
            write_string(out, i > 0 ? ", " : "");
            value_write_item_text(out, key, value.list.items[i]);
        }
        write_u8(out, ']');
        break;
    }
}

void value_write_item_json(struct json *json, const struct config_key *key, struct bytes item)
{
    if (is_hidden(key)) {
        json_string(json, HIDDEN);
    } else if (credentials_handle(key)) {
        credential_write_json(json, key->type, item);
    } else if (config_key_is_text(key)) {
        json_text(json, item);
    } else if (holds_networks(key)) {
        network_item_write_json(json, item);
    } else if (key->type == CONFIG_RULES) {
        rule_item_write_json(json, item);
    } else {
        uint8_t room[2 * CONFIG_PUBLIC_KEY_SIZE];
        struct writer text = writer_of(BUFFER_OF(room));
        write_spelled(&text, key, item);
        json_text(json, writer_bytes(&text));
    }
}

void value_write_json(struct json *json, const struct config_key *key, union config_value value)
{
    switch (config_shape_of(key)) {
    case CONFIG_SHAPE_NUMBER:
        if (is_hidden(key) || key->type == CONFIG_CHOICE) {
            json_string(json, is_hidden(key) ? HIDDEN : key->choices[value.number]);
        } else if (key->type == CONFIG_BOOLEAN) {
            json_bool(json, value.number);
        } else if (key->type == CONFIG_RATE) {
            uint8_t room[sizeof "18446744073709551615/s"];
            struct writer rate = writer_of(BUFFER_OF(room));
            write_rate(&rate, value.number);
            json_text(json, writer_bytes(&rate));
        } else {
            json_number(json, value.number);
        }
        break;
    case CONFIG_SHAPE_BYTES:
        value.bytes.size > 0 ? value_write_item_json(json, key, value.bytes) : json_null(json);
        break;
    case CONFIG_SHAPE_LIST:
        json_begin_array(json);
        for (size_t i = 0; i < value.list.count; i++) {
            value_write_item_json(json, key, value.list.items[i]);
        }
        json_end_array(json);
        break;
    }
}
