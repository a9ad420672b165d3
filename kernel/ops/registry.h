/*
 * What operators have ordered while the broker ran. It lies over whichever configuration is in
 * force, and is kept as the bytes of its record: REGISTRY_FORMAT, then entries in order of kind and
 * key. No bytes at all are an empty one.
 */
#pragma once

#include "cfgformat/reader.h"
#include "cfgformat/schema.h"

enum {
    REGISTRY_FORMAT = 1,
    REGISTRY_MARK_SIZE = 8
};

enum registry_kind {
    REGISTRY_REVOKED, /* key: an item of tls.revocation_list */
    REGISTRY_ALLOWED, /* key: an item of registry.allow */
    REGISTRY_DENIED,  /* key: an item of registry.deny */

    /*
     * Key: a user name. Value: the registry_mark() that it had in the configuration, then its item
     * of accounts.file, or nothing if it is removed. The entry lapses once that mark is another, so
     * whichever was changed last holds.
     */
    REGISTRY_ACCOUNT,
    REGISTRY_KINDS
};

struct registry_entry {
    enum registry_kind kind;
    struct bytes key;
    struct bytes value;
};

/* The other functions take only a registry that has passed. */
bool registry_check(struct bytes registry, struct writer *why);

/* `for (struct reader in = registry_entries(registry); reader_more(&in);) registry_read(&in)` */
struct reader registry_entries(struct bytes registry);
struct registry_entry registry_read(struct reader *in);
void registry_write(struct writer *out, struct registry_entry entry);

/* Entries to add or replace, and entries to remove, each written in a registry's order. */
struct registry_edit {
    struct bytes additions;
    struct bytes removals;
};

/* The result has yet to pass registry_check(). */
void registry_amend(struct writer *out, struct bytes registry, struct registry_edit edit);

void registry_write_mark(struct writer *out, const struct config *config, struct bytes user);
bool registry_account_holds(const struct config *config, struct registry_entry entry);

/*
 * A copy, no larger, in which each password that has lapsed is a removal. Should its mark ever come
 * back, that password then does not.
 */
void registry_retire_passwords(struct writer *out, struct bytes registry,
                               const struct config *config);

/* How many items the next function needs room for. */
size_t registry_room_needed(struct bytes registry, const struct config *config);

/* The configuration in force. Its lists point into the three arguments. */
struct config registry_lay_over(struct bytes registry, const struct config *config,
                                struct bytes *room);
