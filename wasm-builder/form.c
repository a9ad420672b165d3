#include "wasm-builder/form.h"

#include "urmqtt-config/lib/entry_input.h"
#include "urmqtt-config/lib/key_names.h"
#include "urmqtt-config/lib/lines.h"
#include "urmqtt-config/lib/value_input.h"
#include "wasm-builder/field_text.h"

#define KEYS_FOR_EACH(key)                                                                     \
    for (const struct config_key *(key) = config_keys; (key) < config_keys + CONFIG_KEY_COUNT; \
         (key)++)

static bool find_field(const struct job *job, const struct config_key *key, struct bytes *text)
{
    struct reader in = reader_of(job->parts);
    for (struct part field; job_next(&in, "field", &field);) {
        if (config_key_named(field.name) == key) {
            bool is_list = config_shape_of(key) == CONFIG_SHAPE_LIST;
            *text = is_list || config_key_is_text(key) ? field.content
                                                       : without_outer_space(field.content);
            return is_list || text->size > 0;
        }
    }
    return false;
}

bool form_to_overrides(struct job *job, struct bytes overrides[CONFIG_KEY_COUNT], size_t *count)
{
    *count = 0;
    KEYS_FOR_EACH (key) {
        struct bytes text;
        if (find_field(job, key, &text)) {
            struct writer out = job_output_begin(job);
            write_format(&out, "%s=", key->name);
            field_text_to_toml(&out, key, text);
            overrides[(*count)++] = job_output_end(job, &out);
        }
    }
    return !job->workshop.arena->exhausted;
}

static void write_section(const struct job *job, struct writer *out, struct bytes section)
{
    bool needs_header = section.size > 0;
    KEYS_FOR_EACH (key) {
        struct bytes name = bytes_of_string(key->name);
        struct bytes text;
        if (!bytes_equal(key_section(name), section) || !find_field(job, key, &text)) {
            continue;
        }
        if (needs_header) {
            write_format(out, "\n[%.*s]\n", BYTES_ARG(section));
            needs_header = false;
        }
        write_format(out, "%.*s = ", BYTES_ARG(key_leaf(name)));
        field_text_to_toml(out, key, text);
        write_u8(out, '\n');
    }
}

void form_to_toml(const struct job *job, struct writer *out)
{
    write_string(out, "# An urMQTT broker. File names are relative to this file.\n");
    write_section(job, out, BYTES(""));
    KEYS_FOR_EACH (key) {
        struct bytes section = key_section(bytes_of_string(key->name));
        if (section.size > 0 && key_opens_section(key)) {
            write_section(job, out, section);
        }
    }
}

struct import {
    struct job *job;
    struct bytes name;
    struct json *out;
    bool seen[CONFIG_KEY_COUNT];
};

static bool names_files(const struct config_key *key, const struct toml_value *given)
{
    if (key->type == CONFIG_PUBLIC_KEY) {
        return given->type == TOML_STRING && text_is_printable(given->text) &&
               value_names_public_key_file(given->text);
    }
    bool sound = credentials_handle(key) &&
                 (given->type != TOML_ARRAY || config_shape_of(key) == CONFIG_SHAPE_LIST);
    ENTRIES_FOR_EACH (item, given) {
        sound &= item->type == TOML_STRING && text_is_printable(item->text) &&
                 !bytes_start_with(item->text, BYTES("-----"));
    }
    return sound;
}

static bool read_no_file(void *context, struct bytes name, struct bytes *content,
                         struct writer *why)
{
    (void)context, (void)content;
    return refuse(why, "%.*s is not read while its list has an error", BYTES_ARG(name));
}

static void import_key(struct import *import, struct bytes section, const struct toml_value *given)
{
    const struct workshop *workshop = &import->job->workshop;
    struct location where = {import->name, given->line, key_find(section, given->key)};
    if (where.key == NULL) {
        key_refuse_unknown(workshop->diagnostics, where, section, given->key);
        return;
    }
    if (import->seen[where.key - config_keys]) {
        diagnose(workshop->diagnostics, true, where, "it is already set; keep one of them");
    }
    import->seen[where.key - config_keys] = true;

    struct file_source no_files = {.read = read_no_file};
    struct credentials credentials = {
        .arena = workshop->arena, .diagnostics = workshop->diagnostics, .files = &no_files};
    union config_value value;
    if (!names_files(where.key, given) && !value_from_toml(&credentials, where, given, &value)) {
        return;
    }
    struct writer text = job_output_begin(import->job);
    field_text_from_toml(&text, given);
    json_text(json_key(import->out, where.key->name), job_output_end(import->job, &text));
}

bool form_from_toml(struct job *job, struct bytes name, struct bytes toml, struct json *out)
{
    struct diagnostics *diagnostics = job->workshop.diagnostics;
    struct import import = {.job = job, .name = name, .out = out};
    struct toml_document document;
    toml_parse(toml, name, job->workshop.arena, diagnostics, &document);
    json_begin_object(out);
    for (const struct toml_value *member = document.root.first; member; member = member->next) {
        if (member->type != TOML_TABLE || key_find(BYTES(""), member->key) != NULL) {
            import_key(&import, BYTES(""), member);
            continue;
        }
        struct location where = {.file = name, .line = member->line};
        struct bytes section = key_resolve_section(diagnostics, where, member);
        for (const struct toml_value *inner = member->first; section.size > 0 && inner != NULL;
             inner = inner->next) {
            import_key(&import, section, inner);
        }
    }
    json_end_object(out);
    return diagnostics->errors == 0;
}
