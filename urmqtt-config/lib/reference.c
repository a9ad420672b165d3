#include "urmqtt-config/lib/reference.h"

#include <inttypes.h>

#include "cfgformat/text.h"
#include "urmqtt-config/lib/key_names.h"
#include "urmqtt-config/lib/value_output.h"

struct type_description {
    const char *name;
    const char *input;  /* the kind of field that a form gives it */
    const char *bounds; /* what minimum and maximum count, if they apply */
    const char *meaning;
};

static struct type_description describe(enum config_type type)
{
    typedef struct type_description row;
    switch (type) {
    case CONFIG_NUMBER:
        return (row){"number", "number", "value", "A whole number."};
    case CONFIG_CHOICE:
        return (row){"choice", "choice", NULL, "One of the key's choices."};
    case CONFIG_BOOLEAN:
        return (row){"boolean", "boolean", NULL, "true or false."};
    case CONFIG_RATE:
        return (row){"rate", "text", NULL,
                     "\"N/s\", \"N/m\" or \"N/h\", with N up to 100000000; \"\" for no limit."};
    case CONFIG_TEXT:
        return (row){"text", "text", "bytes", "Printable UTF-8."};
    case CONFIG_ADDRESS:
        return (row){"address", "text", NULL, "An IPv4 address, as in \"192.0.2.1\"."};
    case CONFIG_INTERFACE_ADDRESS:
        return (row){"address/prefix", "text", NULL,
                     "An IPv4 address and a prefix length, as in \"192.0.2.10/24\"."};
    case CONFIG_PRIVATE_KEY:
        return (row){"private key", "file", NULL, "The name of a file with a private key."};
    case CONFIG_CHAIN:
        return (row){"chain", "files", "items",
                     "Names of files with a certificate and its intermediates, in any order."};
    case CONFIG_CERTIFICATES:
        return (row){"certificates", "files", "items", "Names of files with certificates."};
    case CONFIG_ACCOUNTS:
        return (row){"accounts", "files", "items", "Names of files with user:hash lines."};
    case CONFIG_REVOCATIONS:
        return (row){"revocations", "files or texts", "items",
                     "Names of files with CRLs, or serial numbers in hexadecimal."};
    case CONFIG_IDENTITIES:
        return (row){"identities", "texts", "items", "Identities, each exact or as \"prefix*\"."};
    case CONFIG_FILTERS:
        return (row){"filters", "texts", "items",
                     "Topic filters, in which {id} or {client} may fill a level."};
    case CONFIG_NETWORKS:
        return (row){"networks", "texts", "items",
                     "IPv4 networks or addresses, as in \"192.0.2.0/24\" or \"192.0.2.7\"."};
    case CONFIG_ADDRESS_NAMES:
        return (row){"named networks", "tables", "items",
                     "Tables such as { from = \"192.0.2.7\", id = \"boiler\" }, where from is a "
                     "network or an address."};
    case CONFIG_RULES:
        return (row){"rules", "tables", "ids",
                     "Tables such as { ids = [\"meter-*\"], topics = [\"prices/#\"], access = "
                     "\"read\" }. The access is \"read\", \"write\", \"readwrite\" or \"deny\". An "
                     "optional via lists any of \"certificate\", \"password\" and \"plain\"."};
    case CONFIG_PUBLIC_KEY:
        return (row){"public key", "file or text", NULL,
                     "An Ed25519 public key: the name of a PEM or minisign file, minisign's base64 "
                     "line, or 64 hexadecimal digits."};
    case CONFIG_ENDPOINT:
        return (row){"endpoint", "text", NULL,
                     "An IPv4 address with an optional port, as in \"192.0.2.1:514\". The broker "
                     "has no DNS."};
    case CONFIG_ENDPOINTS:
        return (row){"endpoints", "texts", "items", "Several of those."};
    }
    return (row){0};
}

static void write_key_json(struct json *json, const struct config_key *key)
{
    struct bytes name = bytes_of_string(key->name);
    struct type_description type = describe(key->type);
    json_begin_object(json);
    json_text(json_key(json, "name"), name);
    json_text(json_key(json, "section"), key_section(name));
    json_number(json_key(json, "tag"), key->tag);
    json_string(json_key(json, "type"), type.name);
    json_string(json_key(json, "input"), type.input);
    json_string(json_key(json, "format"), type.meaning);
    json_string(json_key(json, "help"), key->help);
    value_write_json(json_key(json, "default"), key, key->default_value);
    if (type.bounds != NULL) {
        json_string(json_key(json, "bounds"), type.bounds);
        json_number(json_key(json, "minimum"), key->minimum);
        json_number(json_key(json, "maximum"), key->maximum);
    }
    if (key->type == CONFIG_CHOICE) {
        json_begin_array(json_key(json, "choices"));
        for (size_t i = 0; i <= key->maximum; i++) {
            json_string(json, key->choices[i]);
        }
        json_end_array(json);
    }
    json_bool(json_key(json, "required"), key->required);
    json_bool(json_key(json, "secret"), key->secret);
    json_bool(json_key(json, "live"), key->live);
    json_string(json_key(json, "since"), key->since);
    json_end_object(json);
}

void reference_json(struct json *json)
{
    json_begin_object(json);
    json_string(json_key(json, "release"), URMQTT_VERSION);
    json_begin_array(json_key(json, "keys"));
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        write_key_json(json, &config_keys[i]);
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_prose(struct writer *out, const char *text)
{
    for (; *text != '\0'; text++) {
        write_repeated(out, '\\', bytes_contain(BYTES("\\`*|<[$"), *text));
        write_u8(out, *text);
    }
}

static void write_takes(struct writer *out, const struct config_key *key)
{
    if (key->type == CONFIG_CHOICE) {
        for (size_t i = 0; i <= key->maximum; i++) {
            write_format(out, "%s`\"%s\"`", i > 0 ? ", " : "", key->choices[i]);
        }
    } else if (key->type == CONFIG_NUMBER) {
        write_format(out, "%" PRIu64 " to %" PRIu64, key->minimum, key->maximum);
    } else {
        struct type_description type = describe(key->type);
        write_string(out, type.name);
        if (type.bounds != NULL) {
            write_format(out, ", up to %" PRIu64 " %s", key->maximum, type.bounds);
        }
    }
}

static void write_row(struct writer *out, const struct config_key *key)
{
    write_format(out, "| `%.*s` | ", BYTES_ARG(key_leaf(bytes_of_string(key->name))));
    write_takes(out, key);
    if (key->required) {
        write_string(out, " | required | ");
    } else {
        write_string(out, " | `");
        value_write_text(out, key, key->default_value);
        write_string(out, "` | ");
    }
    write_prose(out, key->help);
    write_format(out, "%s | %s |\n", key->secret ? " It is secret." : "", key->since);
}

static void write_section(struct writer *out, struct bytes section)
{
    section.size > 0 ? write_format(out, "\n## `[%.*s]`\n", BYTES_ARG(section))
                     : write_string(out, "\n## Above the first section\n");
    write_string(out, "\n| Key | Takes | Default | Meaning | Since |\n|---|---|---|---|---|\n");
    for (const struct config_key *key = config_keys; key < config_keys + CONFIG_KEY_COUNT; key++) {
        if (bytes_equal(key_section(bytes_of_string(key->name)), section)) {
            write_row(out, key);
        }
    }
}

static void write_types(struct writer *out)
{
    write_string(out, "\n## Types\n\n| Type | Is |\n|---|---|\n");
    for (enum config_type type = 0; describe(type).name != NULL; type++) {
        write_format(out, "| %s | ", describe(type).name);
        write_prose(out, describe(type).meaning);
        write_string(out, " |\n");
    }
}

void reference_markdown(struct writer *out)
{
    write_string(out,
                 "# Configuration keys\n\n"
                 "`urmqtt-config schema --markdown` generates this page from "
                 "`cfgformat/keys.def`.\n\n"
                 "File names are relative to the TOML file, or to `--root`. A single string may "
                 "stand for a list of\none. The order of a list, and any repeats in it, make no "
                 "difference.\n");
    for (const struct config_key *key = config_keys; key < config_keys + CONFIG_KEY_COUNT; key++) {
        if (key_opens_section(key)) {
            write_section(out, key_section(bytes_of_string(key->name)));
        }
    }
    write_types(out);
}
