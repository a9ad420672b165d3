#include "urmqtt-config/lib/value_input.h"

#include <inttypes.h>

#include "cfgformat/rules.h"
#include "urmqtt-config/lib/address_text.h"
#include "urmqtt-config/lib/digits.h"
#include "urmqtt-config/lib/endpoint_text.h"
#include "urmqtt-config/lib/network_list.h"
#include "urmqtt-config/lib/pasted.h"
#include "urmqtt-config/lib/rule_input.h"
#include "urmqtt-config/lib/signing_key.h"
#include "urmqtt-config/lib/spelling.h"

#define EXCERPT(text) BYTES_ARG(bytes_head(text, 60))

static bool refuse_type(const struct toml_value *given, const char *wanted, struct writer *why)
{
    return refuse(why, "it is %s; give %s", toml_type_name(given->type), wanted);
}

static bool convert_number(const struct config_key *key, const struct toml_value *given,
                           uint64_t *out, struct writer *why)
{
    if (given->type == TOML_INTEGER && given->integer >= 0) {
        *out = (uint64_t)given->integer;
        return true;
    }
    return refuse(why, "it is %s; give a whole number from %" PRIu64 " to %" PRIu64 "%s",
                  given->type == TOML_INTEGER ? "negative" : toml_type_name(given->type),
                  key->minimum, key->maximum, given->type == TOML_STRING ? ", without quotes" : "");
}

static bool convert_choice(const struct config_key *key, const struct toml_value *given,
                           uint64_t *out, struct writer *why)
{
    struct spelling spelling = spelling_of(given->text);
    for (*out = 0; given->type == TOML_STRING && *out <= key->maximum; ++*out) {
        struct bytes choice = bytes_of_string(key->choices[*out]);
        if (bytes_equal(given->text, choice)) {
            return true;
        }
        spelling_offer(&spelling, choice, key->choices[*out]);
    }
    given->type == TOML_STRING ? write_format(why, "\"%.*s\" is no choice; ", EXCERPT(given->text))
                               : write_format(why, "it is %s; ", toml_type_name(given->type));
    if (spelling_is_close(&spelling)) {
        return refuse(why, "did you mean \"%s\"?", (const char *)spelling.best);
    }
    for (size_t i = 0; i <= key->maximum; i++) {
        const char *joint = i < key->maximum ? ", " : " or ";
        write_format(why, "%s\"%s\"", i == 0 ? "use " : joint, key->choices[i]);
    }
    return false;
}

static bool convert_boolean(const struct toml_value *given, uint64_t *out, struct writer *why)
{
    *out = (uint64_t)given->integer;
    return given->type == TOML_BOOLEAN ||
           refuse_type(
               given,
               given->type == TOML_STRING ? "true or false, without quotes" : "true or false", why);
}

static bool convert_rate(struct bytes text, uint64_t *out, struct writer *why)
{
    struct reader in = reader_of(text);
    uint64_t count = 0;
    while (count <= CONFIG_MAX_RATE_COUNT && reader_more(&in) &&
           digit_value(in.rest.data[0]) < 10) {
        count = count * 10 + digit_value(read_u8(&in));
    }
    reader_require(&in, count >= 1 && count <= CONFIG_MAX_RATE_COUNT && read_if(&in, BYTES("/")));
    size_t unit = bytes_find(BYTES(CONFIG_RATE_LETTERS), read_u8(&in));
    *out = text.size > 0 ? CONFIG_RATE_OF(count, unit) : 0;
    return text.size == 0 || (reader_done(&in) && unit <= CONFIG_PER_HOUR) ||
           refuse(why,
                  "\"%.*s\" is no rate; write \"N/s\", \"N/m\" or \"N/h\" with N from 1 to %d, "
                  "or \"\" for no limit",
                  EXCERPT(text), CONFIG_MAX_RATE_COUNT);
}

static bool convert_address(struct bytes text, bool wants_prefix, struct writer *out,
                            struct writer *why)
{
    struct reader in = reader_of(text);
    write_be32(out, read_dotted_address(&in));
    struct bytes host = bytes_head(text, text.size - in.rest.size);
    bool has_prefix = read_if(&in, BYTES("/"));
    if (has_prefix) {
        write_u8(out, read_octet(&in));
    }
    if (!reader_done(&in)) {
        return refuse(why, "\"%.*s\" is no IPv4 address; write it as in \"%s\"", EXCERPT(text),
                      wants_prefix ? "192.0.2.10/24" : "192.0.2.1");
    }
    if (has_prefix == wants_prefix) {
        return true;
    }
    return wants_prefix ? refuse(why, "it has no prefix length; add yours, as in \"%.*s/24\"",
                                 BYTES_ARG(host))
                        : refuse(why, "it takes no prefix length; write \"%.*s\"", BYTES_ARG(host));
}

/* An empty string, as from a blank field, is no address. */
static bool convert_any_address(struct arena *arena, const struct config_key *key,
                                struct bytes text, struct bytes *out, struct writer *why)
{
    enum {
        MAX_SIZE = 5
    };
    struct writer address =
        writer_of((struct buffer){arena_allocate(arena, MAX_SIZE, 1), MAX_SIZE});
    if (address.data == NULL) {
        return refuse(why, "out of memory; use fewer or smaller files");
    }
    bool sound = text.size == 0 ||
                 convert_address(text, key->type == CONFIG_INTERFACE_ADDRESS, &address, why);
    *out = writer_bytes(&address);
    return sound;
}

static bool check_file_name(struct bytes name, struct writer *why)
{
    if (is_pasted_content(name)) {
        return refuse(why, PASTED_ADVICE);
    }
    return text_is_printable(name) ||
           refuse(why,
                  "the name \"%.*s\" has a control character, as \\n and \\t make; "
                  "write a Windows path with / or in 'single quotes'",
                  EXCERPT(name));
}

static bool read_public_key_file(const struct file_source *files, struct bytes name,
                                 struct verifying_key *out, struct writer *why)
{
    struct bytes content;
    struct writer reason = REASON_ROOM;
    return check_file_name(name, why) && files->read(files->context, name, &content, why) &&
           (verifying_key_read(content, out, &reason) ||
            refuse(why, "%.*s: %.*s", BYTES_ARG(name), BYTES_ARG(writer_bytes(&reason))));
}

bool value_names_public_key_file(struct bytes text)
{
    struct verifying_key key;
    struct writer unheard = writer_counting();
    return text.size > 0 && !is_pasted_content(text) && !verifying_key_read(text, &key, &unheard);
}

static bool convert_public_key(struct credentials *credentials, struct bytes text,
                               struct bytes *out, struct writer *why)
{
    if (text.size == 0) {
        return true;
    }
    struct verifying_key *key = arena_allocate(credentials->arena, 1, sizeof *key);
    if (key == NULL) {
        return refuse(why, "out of memory; use fewer or smaller files");
    }
    *out = BYTES_OF(key->bytes);
    return value_names_public_key_file(text)
               ? read_public_key_file(credentials->files, text, key, why)
               : verifying_key_read(text, key, why);
}

static bool check_item(const struct config_key *key, const struct toml_value *item,
                       struct writer *why)
{
    if (item->type != TOML_STRING) {
        return item->type != TOML_INVALID &&
               refuse_type(item,
                           credentials_handle(key) ? "a file's name in quotes" : "text in quotes",
                           why);
    }
    return credentials_handle(key) ? check_file_name(item->text, why)
                                   : config_check_item(key, item->text, why);
}

/* A failure without a reason has been reported already. */
static bool report(struct credentials *credentials, struct location where, struct writer *why)
{
    return why->size > 0 && diagnose_reason(credentials->diagnostics, where, why);
}

static void warn_of_looks(struct diagnostics *diagnostics, struct location where,
                          const struct toml_value *given)
{
    if (given->type == TOML_STRING && config_key_is_text(where.key) && !where.key->secret) {
        warn_of_lookalikes(diagnostics, where, given->text);
    }
}

/* A list, or one string in its place. Each item's error is reported at the item's own line. */
static bool convert_items(struct credentials *credentials, struct location where,
                          const struct toml_value *given, union config_value *out,
                          struct writer *why)
{
    const struct config_key *key = where.key;
    bool is_list = given->type == TOML_ARRAY && config_shape_of(key) == CONFIG_SHAPE_LIST;
    size_t count = is_list ? given->count : 1;
    struct credential_entry *entries = arena_allocate(credentials->arena, count, sizeof *entries);
    struct bytes *texts = arena_allocate(credentials->arena, count, sizeof *texts);
    if (entries == NULL || texts == NULL) {
        return diagnose_no_memory(credentials->diagnostics, where);
    }
    if (!is_list && config_key_is_text(key) && bytes_contain(given->text, ',')) {
        diagnose_warning(credentials->diagnostics, where,
                         "this is one item with a comma in it; write several as [\"a\", \"b\"]");
    }
    size_t sound = 0;
    const struct toml_value *item = is_list ? given->first : given;
    for (size_t i = 0; i < count; i++, item = item->next) {
        where.line = where.line > 0 ? item->line : 0;
        warn_of_looks(credentials->diagnostics, where, item);
        if (check_item(key, item, why) || report(credentials, where, why)) {
            texts[sound] = item->text;
            entries[sound++] = (struct credential_entry){item->text, where};
        }
    }
    if (!credentials_handle(key)) {
        out->list = config_make_set(texts, sound);
    } else if (sound > 0 && !credentials_load(credentials, key, entries, sound, out)) {
        return false;
    }
    return sound == count;
}

static bool convert(struct credentials *credentials, struct location where,
                    const struct toml_value *given, union config_value *out, struct writer *why)
{
    const struct config_key *key = where.key;
    bool is_text = given->type == TOML_STRING;
    struct entry_input input = {credentials->arena, credentials->diagnostics, where};
    switch (key->type) {
    case CONFIG_NUMBER:
        return convert_number(key, given, &out->number, why);
    case CONFIG_CHOICE:
        return convert_choice(key, given, &out->number, why);
    case CONFIG_BOOLEAN:
        return convert_boolean(given, &out->number, why);
    case CONFIG_RATE:
        return is_text ? convert_rate(given->text, &out->number, why)
                       : refuse_type(given, "a rate in quotes, as in \"100/s\"", why);
    case CONFIG_TEXT:
        warn_of_looks(credentials->diagnostics, where, given);
        out->bytes = given->text;
        return is_text || refuse_type(given, "text in quotes", why);
    case CONFIG_ADDRESS:
    case CONFIG_INTERFACE_ADDRESS:
        return is_text ? convert_any_address(credentials->arena, key, given->text, &out->bytes, why)
                       : refuse_type(given, "an IPv4 address in quotes", why);
    case CONFIG_PUBLIC_KEY:
        return is_text ? convert_public_key(credentials, given->text, &out->bytes, why)
                       : refuse_type(given, "a public key or its file's name in quotes", why);
    case CONFIG_ENDPOINT:
        return endpoint_from_toml(&input, given, &out->bytes);
    case CONFIG_ENDPOINTS:
        return endpoints_from_toml(&input, given, &out->list);
    case CONFIG_NETWORKS:
        return networks_from_toml(&input, given, &out->list);
    case CONFIG_ADDRESS_NAMES:
        return address_names_from_toml(&input, given, &out->list);
    case CONFIG_RULES:
        return rules_from_toml(&input, given, &out->list);
    case CONFIG_PRIVATE_KEY:
    case CONFIG_ACCOUNTS:
    case CONFIG_CHAIN:
    case CONFIG_CERTIFICATES:
    case CONFIG_REVOCATIONS:
    case CONFIG_IDENTITIES:
    case CONFIG_FILTERS:
        return convert_items(credentials, where, given, out, why);
    }
    return false;
}

bool value_from_toml(struct credentials *credentials, struct location where,
                     const struct toml_value *given, union config_value *out)
{
    struct writer why = REASON_ROOM;
    *out = (union config_value){0};
    return (given->type != TOML_INVALID && convert(credentials, where, given, out, &why) &&
            config_check_value(where.key, *out, &why)) ||
           report(credentials, where, &why);
}
