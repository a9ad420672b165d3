#include "kernel/ops/orders.h"

#include "cfgformat/revocation.h"
#include "cfgformat/rules.h"
#include "kernel/ops/registry.h"

enum {
    MAX_ACCOUNT_VALUE_SIZE =
        REGISTRY_MARK_SIZE + ACCOUNT_FIXED_SIZE + CONFIG_MAX_IDENTITY_SIZE + ACCOUNT_MAX_SALT_SIZE,
    MAX_ENTRY_SIZE = 4 + CONFIG_MAX_IDENTITY_SIZE + MAX_ACCOUNT_VALUE_SIZE
};

static struct heap *heap_of(const struct control *control)
{
    return control->ops->broker->heap;
}

static const struct rulebook *rules_of(const struct control *control)
{
    return control->ops->rulebook;
}

/* Its data is NULL without memory. */
static struct writer take_room(const struct control *control, size_t size)
{
    uint8_t *room = heap_allocate(heap_of(control), max_of(size, 1));
    return writer_of((struct buffer){room, room != NULL ? size : 0});
}

static bool check_amended(struct bytes registry, struct writer *why)
{
    return registry_check(registry, why) &&
           (registry.size <= RECORD_MAX_REGISTRY_SIZE ||
            refuse(why, "the registry is full at %d bytes; move entries to the configuration",
                   RECORD_MAX_REGISTRY_SIZE));
}

/* Readies control->reform. Without memory it has no rulebook. */
static bool draft(struct control *control, struct registry_edit edit)
{
    const struct rulebook *rules = rules_of(control);
    struct reform *reform = &control->reform;
    struct writer amended = take_room(control, 1 + rules->registry.size + edit.additions.size);
    registry_amend(&amended, rules->registry, edit);
    bool is_sound = amended.data == NULL || check_amended(writer_bytes(&amended), &control->why);
    if (amended.data != NULL && is_sound) {
        reform->next = rulebook_create(control->ops, rules->base, writer_bytes(&amended));
    }
    heap_free(heap_of(control), amended.data);
    if (reform->next != NULL) {
        control->has_changed = !bytes_equal(registry_entries(reform->next->registry).rest,
                                            registry_entries(rules->registry).rest);
        reform->record = RECORD_REGISTRY;
        reform->content = control->has_changed ? reform->next->registry : BYTES("");
    }
    return is_sound;
}

/* For a draft that would not have the effect that was asked for. It is false. */
static bool discard_draft(struct control *control)
{
    heap_free(heap_of(control), control->reform.next);
    return false;
}

/* ---- Certificates ---- */

static bool write_revocations(struct control *control, struct bytes payload, struct writer *entries)
{
    struct bytes previous = {0};
    size_t count = 0;
    for (struct reader in = reader_of(payload); count == 0 || reader_more(&in); count++) {
        struct bytes item = read_prefixed(&in, 1);
        if (!revocation_is_valid(item) || config_compare_items(previous, item) >= 0) {
            return refuse(&control->why, "a serial number is malformed, repeated or out of order");
        }
        registry_write(entries, (struct registry_entry){REGISTRY_REVOKED, .key = item});
        previous = item;
    }
    write_string(&control->subject, "serial ");
    write_hex(&control->subject, bytes_after(previous, REVOCATION_ISSUER_SIZE));
    if (count > 1) {
        write_format(&control->subject, " and %zu more", count - 1);
    }
    return true;
}

static bool draft_revocations(struct control *control, struct bytes payload, bool adds)
{
    struct writer entries = take_room(control, 2 * payload.size);
    bool is_drafted =
        write_revocations(control, payload, &entries) &&
        (entries.data == NULL ||
         draft(control, adds ? (struct registry_edit){.additions = writer_bytes(&entries)}
                             : (struct registry_edit){.removals = writer_bytes(&entries)}));
    heap_free(heap_of(control), entries.data);
    return is_drafted;
}

bool order_revoke(struct control *control, struct bytes payload)
{
    return draft_revocations(control, payload, true) && control_reform(control);
}

bool order_unrevoke(struct control *control, struct bytes payload)
{
    if (!rules_of(control)->config.control_allow_unrevoke) {
        return refuse(&control->why, "control.allow_unrevoke is false; issue a new certificate");
    }
    if (!draft_revocations(control, payload, false)) {
        return false;
    }
    const struct rulebook *next = control->reform.next;
    for (struct reader in = reader_of(payload); next != NULL && reader_more(&in);) {
        struct bytes item = read_prefixed(&in, 1);
        if (revocation_list_covers(next->config.tls_revocation_list, item)) {
            write_string(&control->why, "serial ");
            write_hex(&control->why, bytes_after(item, REVOCATION_ISSUER_SIZE));
            write_string(&control->why,
                         revocation_list_covers(next->base->tls_revocation_list, item)
                             ? " is in tls.revocation_list; push a configuration without it"
                             : " is revoked for every issuer; give that number with --serial");
            return discard_draft(control);
        }
    }
    return control_reform(control);
}

/* ---- Identities ---- */

/* Takes the pattern off one list, and puts it on the other if it `adds`. */
static bool draft_move(struct control *control, struct bytes pattern, enum registry_kind from,
                       enum registry_kind to, bool adds)
{
    if (!config_check_item(CONFIG_KEY(registry_allow), pattern, &control->why)) {
        return false;
    }
    uint8_t rooms[2][MAX_ENTRY_SIZE];
    struct writer addition = writer_of(BUFFER_OF(rooms[0]));
    struct writer removal = writer_of(BUFFER_OF(rooms[1]));
    if (adds) {
        registry_write(&addition, (struct registry_entry){to, .key = pattern});
    }
    registry_write(&removal, (struct registry_entry){from, .key = pattern});
    write_bytes(&control->subject, pattern);
    return draft(control, (struct registry_edit){writer_bytes(&addition), writer_bytes(&removal)});
}

bool order_disallow(struct control *control, struct bytes payload)
{
    return draft_move(control, payload, REGISTRY_ALLOWED, REGISTRY_DENIED, true) &&
           control_reform(control);
}

/* While all are admitted it lists nobody, who would else be let in by a later allowlist. */
bool order_allow(struct control *control, struct bytes payload)
{
    bool has_allowlist = rules_of(control)->config.registry_mode == CONFIG_REGISTRY_ALLOWLIST;
    if (!draft_move(control, payload, REGISTRY_DENIED, REGISTRY_ALLOWED, has_allowlist)) {
        return false;
    }
    const struct rulebook *next = control->reform.next;
    const struct subject who = {.names.identity = payload};
    if (next != NULL && access_bars(&next->config, &who) != NULL) {
        write_format(&control->why, "%.*s is shut out by %s", BYTES_ARG(payload),
                     access_bars(next->base, &who) == CONFIG_KEY(registry_deny)
                         ? "registry.deny; push a configuration without it"
                         : "a prefix that was disallowed; allow that prefix");
        return discard_draft(control);
    }
    return control_reform(control);
}

bool order_drop(struct control *control, struct bytes payload)
{
    struct review *review = &control->reform.review;
    struct reader in = reader_of(payload);
    review->doomed_identity = read_prefixed(&in, 1);
    review->doomed_client_id = read_rest(&in);
    if (!config_check_name(review->doomed_identity, &control->why)) {
        return false;
    }
    write_format(&control->subject, "%.*s%s%.*s", EXCERPT_ARG(review->doomed_identity),
                 review->doomed_client_id.size > 0 ? " as " : "",
                 EXCERPT_ARG(review->doomed_client_id));
    return draft(control, (struct registry_edit){0}) && control_reform(control);
}

/* ---- Accounts ---- */

/* `item` is empty to remove it. What the configuration says anyway needs no entry. */
static bool amend_account(struct control *control, struct bytes user, struct bytes item)
{
    const struct config *base = rules_of(control)->base;
    uint8_t value_room[MAX_ACCOUNT_VALUE_SIZE];
    uint8_t entry_room[MAX_ENTRY_SIZE];
    struct writer value = writer_of(BUFFER_OF(value_room));
    struct writer entry = writer_of(BUFFER_OF(entry_room));
    registry_write_mark(&value, base, user);
    write_bytes(&value, item);
    registry_write(&entry, (struct registry_entry){REGISTRY_ACCOUNT, user, writer_bytes(&value)});
    write_bytes(&control->subject, user);
    bool is_drafted =
        draft(control, bytes_equal(account_find(base->accounts_file, user), item)
                           ? (struct registry_edit){.removals = writer_bytes(&entry)}
                           : (struct registry_edit){.additions = writer_bytes(&entry)});
    wipe(value_room, sizeof value_room);
    wipe(entry_room, sizeof entry_room);
    return is_drafted && control_reform(control);
}

bool order_set_account(struct control *control, struct bytes payload)
{
    const struct config *config = &rules_of(control)->config;
    if (config->tls_client_auth == CONFIG_CLIENT_AUTH_CERTIFICATE &&
        !(config->plaintext_enabled && config->plaintext_auth == CONFIG_PLAIN_AUTH_PASSWORD)) {
        return refuse(&control->why,
                      "no listener takes passwords; set tls.client_auth = \"either\"");
    }
    return config_check_item(CONFIG_KEY(accounts_file), payload, &control->why) &&
           amend_account(control, account_of(payload).name, payload);
}

bool order_remove_account(struct control *control, struct bytes payload)
{
    if (!account_check_name(payload, &control->why)) {
        return false;
    }
    if (account_find(rules_of(control)->config.accounts_file, payload).size == 0) {
        return refuse(&control->why, "there is no account %.*s", BYTES_ARG(payload));
    }
    return amend_account(control, payload, BYTES(""));
}

/* The entries that hold. In place of its hash an account has a byte, unless it is removed. */
bool order_list(struct control *control, struct bytes payload __attribute__((unused)))
{
    const struct rulebook *rules = rules_of(control);
    struct writer body = take_room(control, rules->registry.size);
    if (body.data == NULL) {
        return refuse(&control->why, CONTROL_NO_MEMORY);
    }
    for (struct reader in = registry_entries(rules->registry); reader_more(&in);) {
        struct registry_entry entry = registry_read(&in);
        if (entry.kind != REGISTRY_ACCOUNT || registry_account_holds(rules->base, entry)) {
            entry.value = entry.value.size > REGISTRY_MARK_SIZE ? BYTES("\1") : BYTES("");
            registry_write(&body, entry);
        }
    }
    control_answer(control, writer_bytes(&body));
    heap_free(heap_of(control), body.data);
    return true;
}
