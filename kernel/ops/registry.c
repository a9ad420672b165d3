#include "kernel/ops/registry.h"

#include <inttypes.h>

#include "cfgformat/account.h"
#include "cfgformat/digest.h"
#include "cfgformat/rules.h"
#include "cfgformat/text.h"

static const struct config_key *const lists[REGISTRY_KINDS] = {
    [REGISTRY_REVOKED] = CONFIG_KEY(tls_revocation_list),
    [REGISTRY_ALLOWED] = CONFIG_KEY(registry_allow),
    [REGISTRY_DENIED] = CONFIG_KEY(registry_deny),
    [REGISTRY_ACCOUNT] = CONFIG_KEY(accounts_file),
};

struct reader registry_entries(struct bytes registry)
{
    return reader_of(bytes_after(registry, 1));
}

struct registry_entry registry_read(struct reader *in)
{
    struct registry_entry entry;
    uint8_t kind = read_u8(in);
    entry.kind = reader_require(in, kind < REGISTRY_KINDS) ? kind : 0;
    entry.key = read_prefixed(in, 1);
    entry.value = read_prefixed(in, 2);
    return entry;
}

void registry_write(struct writer *out, struct registry_entry entry)
{
    write_u8(out, entry.kind);
    write_prefixed(out, 1, entry.key);
    write_prefixed(out, 2, entry.value);
}

static int compare(struct registry_entry a, struct registry_entry b)
{
    return a.kind != b.kind ? (int)a.kind - (int)b.kind : config_compare_items(a.key, b.key);
}

static struct bytes account_in(struct registry_entry entry)
{
    return bytes_after(entry.value, REGISTRY_MARK_SIZE);
}

static bool check_entry(struct registry_entry entry, struct writer *why)
{
    if (entry.kind != REGISTRY_ACCOUNT) {
        return config_check_item(lists[entry.kind], entry.key, why) &&
               (entry.value.size == 0 || refuse(why, "an entry is malformed"));
    }
    struct bytes item = account_in(entry);
    if (entry.value.size < REGISTRY_MARK_SIZE ||
        (item.size > 0 && !bytes_equal(account_of(item).name, entry.key))) {
        return refuse(why, "an account is malformed");
    }
    return item.size > 0 ? config_check_item(lists[entry.kind], item, why)
                         : account_check_name(entry.key, why);
}

bool registry_check(struct bytes registry, struct writer *why)
{
    if (registry.size > 0 && registry.data[0] != REGISTRY_FORMAT) {
        return refuse(why, "it has format %u, and this release knows only %d", registry.data[0],
                      REGISTRY_FORMAT);
    }
    size_t counts[REGISTRY_KINDS] = {0};
    struct registry_entry previous = {0};
    for (struct reader in = registry_entries(registry); reader_more(&in);) {
        struct registry_entry entry = registry_read(&in);
        if (!reader_ok(&in) || compare(previous, entry) >= 0) {
            return refuse(why, "an entry is malformed, repeated or out of order");
        }
        if (!check_entry(entry, why)) {
            return false;
        }
        const struct config_key *list = lists[entry.kind];
        if (++counts[entry.kind] > list->maximum) {
            return refuse(why, "the registry holds %" PRIu64 " additions to %s, and no more",
                          list->maximum, list->name);
        }
        previous = entry;
    }
    return true;
}

/* ---- Amending ---- */

static struct registry_entry peek(struct reader in)
{
    return registry_read(&in);
}

static bool comes_next(struct reader in, struct registry_entry entry)
{
    return reader_more(&in) && compare(peek(in), entry) == 0;
}

static bool comes_before(struct reader in, struct registry_entry entry)
{
    return reader_more(&in) && compare(peek(in), entry) < 0;
}

void registry_amend(struct writer *out, struct bytes registry, struct registry_edit edit)
{
    struct reader additions = reader_of(edit.additions);
    struct reader removals = reader_of(edit.removals);
    write_u8(out, REGISTRY_FORMAT);
    for (struct reader in = registry_entries(registry); reader_more(&in);) {
        struct registry_entry entry = registry_read(&in);
        while (comes_before(additions, entry)) {
            registry_write(out, registry_read(&additions));
        }
        while (comes_before(removals, entry)) {
            registry_read(&removals);
        }
        if (!comes_next(additions, entry) && !comes_next(removals, entry)) {
            registry_write(out, entry);
        }
    }
    write_bytes(out, additions.rest);
}

/* ---- Laying it over a configuration ---- */

void registry_write_mark(struct writer *out, const struct config *config, struct bytes user)
{
    struct digest digest = digest_of(account_find(config->accounts_file, user));
    write_bytes(out, bytes_at(digest.bytes, REGISTRY_MARK_SIZE));
}

bool registry_account_holds(const struct config *config, struct registry_entry entry)
{
    uint8_t room[REGISTRY_MARK_SIZE];
    struct writer mark = writer_of(BUFFER_OF(room));
    registry_write_mark(&mark, config, entry.key);
    return bytes_start_with(entry.value, writer_bytes(&mark));
}

void registry_retire_passwords(struct writer *out, struct bytes registry,
                               const struct config *config)
{
    write_bytes(out, bytes_head(registry, 1));
    for (struct reader in = registry_entries(registry); reader_more(&in);) {
        struct registry_entry entry = registry_read(&in);
        if (entry.kind == REGISTRY_ACCOUNT && !registry_account_holds(config, entry)) {
            entry.value.size = REGISTRY_MARK_SIZE;
        }
        registry_write(out, entry);
    }
}

static size_t count_entries(struct bytes registry, enum registry_kind kind)
{
    size_t count = 0;
    for (struct reader in = registry_entries(registry); reader_more(&in);) {
        count += registry_read(&in).kind == kind;
    }
    return count;
}

/* For each kind: what it adds, what it takes away, and the list that results. */
size_t registry_room_needed(struct bytes registry, const struct config *config)
{
    size_t room = 0;
    for (enum registry_kind kind = 0; kind < REGISTRY_KINDS; kind++) {
        size_t count = count_entries(registry, kind);
        room += count > 0 ? 3 * count + config_get(config, lists[kind]).list.count : 0;
    }
    return room;
}

static struct config_list merge(struct config_list base, struct config_list added,
                                struct config_list removed, struct bytes *room)
{
    size_t count = 0;
    for (size_t b = 0, a = 0; b < base.count || a < added.count;) {
        int order = b == base.count    ? 1
                    : a == added.count ? -1
                                       : config_compare_items(base.items[b], added.items[a]);
        if (order >= 0) {
            room[count++] = added.items[a++];
        } else if (!config_set_contains(removed, base.items[b])) {
            room[count++] = base.items[b];
        }
        b += order <= 0;
    }
    return (struct config_list){room, count};
}

static struct config_list lay_over(struct bytes registry, enum registry_kind kind,
                                   const struct config *config, struct bytes **room)
{
    struct config_list base = config_get(config, lists[kind]).list;
    size_t count = count_entries(registry, kind);
    if (count == 0) {
        return base;
    }
    struct bytes *added = *room;
    struct bytes *removed = added + count;
    size_t added_count = 0;
    size_t removed_count = 0;
    *room += 3 * count + base.count;
    for (struct reader in = registry_entries(registry); reader_more(&in);) {
        struct registry_entry entry = registry_read(&in);
        if (entry.kind == kind && kind != REGISTRY_ACCOUNT) {
            added[added_count++] = entry.key;
        } else if (entry.kind == kind && registry_account_holds(config, entry)) {
            added[added_count] = account_in(entry);
            added_count += added[added_count].size > 0;
            removed[removed_count] = account_find(base, entry.key);
            removed_count += removed[removed_count].size > 0;
        }
    }
    return merge(base,
                 kind == REGISTRY_ACCOUNT ? config_make_set(added, added_count)
                                          : (struct config_list){added, added_count},
                 config_make_set(removed, removed_count), removed + count);
}

struct config registry_lay_over(struct bytes registry, const struct config *config,
                                struct bytes *room)
{
    struct config result = *config;
    for (enum registry_kind kind = 0; kind < REGISTRY_KINDS; kind++) {
        config_set(&result, lists[kind],
                   (union config_value){.list = lay_over(registry, kind, config, &room)});
    }
    return result;
}
