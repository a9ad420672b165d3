#include "urmqtt-config/lib/accounts_file.h"

#include "cfgformat/rules.h"
#include "urmqtt-config/lib/encoding.h"
#include "urmqtt-config/lib/lines.h"
#include "urmqtt-config/lib/lookalike.h"

struct account_record {
    struct account_record *previous;
    struct location where;
    struct bytes item;
    uint8_t sort_key[]; /* the name and the record's number; the item follows it */
};

enum {
    NUMBER_SIZE = 4,
    COSTLY_ITERATIONS = 100000,
};

/* A name is compared byte by byte, so one that only looks right would never log in. */
static void warn_of_looks(struct diagnostics *diagnostics, struct location where, struct bytes name)
{
    for (struct reader in = reader_of(name); reader_more(&in);) {
        uint32_t code_point = read_utf8(&in);
        const char *explanation = lookalike_explain(code_point);
        if (explanation != NULL) {
            diagnose_warning(diagnostics, where, "U+%04X in \"%.*s\" is %s", code_point,
                             BYTES_ARG(name), explanation);
            return;
        }
    }
}

static bool keep(struct accounts_reader *reader, struct location where, struct bytes item)
{
    if (reader->count == where.key->maximum) {
        return diagnose_error(reader->diagnostics, where,
                              "there are more than %zu accounts; give some devices certificates",
                              reader->count);
    }
    struct bytes name = account_of(item).name;
    size_t size = name.size + NUMBER_SIZE + item.size;
    struct account_record *record = arena_allocate(reader->arena, 1, sizeof *record + size);
    if (record == NULL) {
        return diagnose_no_memory(reader->diagnostics, where);
    }
    struct writer out = writer_of((struct buffer){record->sort_key, size});
    write_bytes(&out, name);
    write_be(&out, NUMBER_SIZE, reader->count++);
    write_bytes(&out, item);
    record->previous = reader->last;
    record->where = where;
    record->item = bytes_after(writer_bytes(&out), name.size + NUMBER_SIZE);
    reader->last = record;
    warn_of_looks(reader->diagnostics, where, name);
    return true;
}

void accounts_read(struct accounts_reader *reader, struct bytes file_name, struct bytes content)
{
    struct location where = {.file = file_name, .key = CONFIG_KEY(accounts_file)};
    struct writer why = REASON_ROOM;
    struct bytes text;
    if (!encoding_to_utf8(content, reader->arena, &text, &why)) {
        reader->failed = true;
        diagnose_reason(reader->diagnostics, where, &why);
        return;
    }
    for (struct reader in = reader_of(text); reader_more(&in);) {
        uint8_t room[ACCOUNT_MAX_ITEM_SIZE];
        struct writer item = writer_of(BUFFER_OF(room));
        struct bytes line = account_line_content(read_line(&in));
        where.line++;
        if (line.size > 0 && !account_line_read(line, &item, &why)) {
            reader->failed = true;
            diagnose_reason(reader->diagnostics, where, &why);
        } else if (line.size > 0 && !keep(reader, where, writer_bytes(&item))) {
            reader->failed = true;
            return;
        }
    }
}

static const struct account_record *record_of(struct bytes sort_key)
{
    return CONTAINER_OF(sort_key.data, const struct account_record, sort_key);
}

bool accounts_finish(struct accounts_reader *reader, struct config_list *out)
{
    *out = (struct config_list){0};
    struct bytes *items = arena_allocate(reader->arena, reader->count, sizeof *items);
    if (items == NULL) {
        return diagnose_no_memory(reader->diagnostics, NOWHERE);
    }
    size_t count = 0;
    for (const struct account_record *record = reader->last; record; record = record->previous) {
        items[count++] =
            bytes_at(record->sort_key, account_of(record->item).name.size + NUMBER_SIZE);
    }
    config_make_set(items, count);

    const struct account_record *first = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct account_record *record = record_of(items[i]);
        struct bytes name = account_of(record->item).name;
        if (first != NULL && bytes_equal(name, account_of(first->item).name)) {
            reader->failed = true;
            diagnose(reader->diagnostics, true, record->where,
                     "\"%.*s\" already has a password at %.*s:%u; keep one of the lines",
                     BYTES_ARG(name), BYTES_ARG(first->where.file), first->where.line);
        } else {
            first = record;
        }
        items[i] = record->item;
    }
    *out = config_make_set(items, count);
    return !reader->failed;
}

bool accounts_load(struct credentials *credentials, const struct credential_entry *entries,
                   size_t count, struct config_list *out)
{
    const struct file_source *files = credentials->files;
    struct accounts_reader reader = {.arena = credentials->arena,
                                     .diagnostics = credentials->diagnostics};
    struct writer why = REASON_ROOM;
    for (size_t i = 0; i < count; i++) {
        struct bytes content;
        if (files->read(files->context, entries[i].text, &content, &why)) {
            accounts_read(&reader, entries[i].text, content);
        } else {
            reader.failed = true;
            diagnose_reason(reader.diagnostics, entries[i].where, &why);
        }
    }
    return accounts_finish(&reader, out);
}

/* Wrong names are hashed at the accounts' own costs, so it is the mean that a stranger can cause.
 */
static void warn_of_cost(struct diagnostics *diagnostics, struct location where,
                         struct config_list accounts)
{
    uint64_t total = 0;
    for (size_t i = 0; i < accounts.count; i++) {
        total += account_of(accounts.items[i]).iterations;
    }
    if (total > (uint64_t)COSTLY_ITERATIONS * accounts.count) {
        diagnose_warning(diagnostics, where,
                         "a login takes %u iterations on average, so a core checks only a few "
                         "each second; give devices fewer, with long random passwords",
                         (unsigned)(total / accounts.count));
    }
}

void accounts_judge(struct diagnostics *diagnostics, struct location where,
                    const struct config *config)
{
    bool over_tls = config->tls_client_auth != CONFIG_CLIENT_AUTH_CERTIFICATE;
    bool in_plain =
        config->plaintext_enabled && config->plaintext_auth == CONFIG_PLAIN_AUTH_PASSWORD;
    if (config->accounts_file.count == 0 && (over_tls || in_plain) && !config_enrols(config)) {
        diagnose(diagnostics, true, where,
                 "there are no accounts, and %s asks for passwords; name a file of them, as "
                 "`urmqtt-config hash-password USER --file FILE` makes",
                 (over_tls ? CONFIG_KEY(tls_client_auth) : CONFIG_KEY(plaintext_auth))->name);
    } else if (config->accounts_file.count > 0 && !over_tls && !in_plain) {
        diagnose_warning(diagnostics, where,
                         "nobody can log in by password while tls.client_auth is \"certificate\"; "
                         "set it to \"either\" or \"password\"");
    } else if (config->accounts_file.count > 0) {
        warn_of_cost(diagnostics, where, config->accounts_file);
    }
}

void accounts_write(struct writer *out, struct config_list accounts)
{
    write_format(out,
                 "# An image keeps %d bytes of each hash, so Mosquitto cannot use this file.\n",
                 ACCOUNT_VERIFIER_SIZE);
    for (size_t i = 0; i < accounts.count; i++) {
        account_line_write(out, accounts.items[i]);
        write_u8(out, '\n');
    }
}
