#include "cfgformat/redaction.h"

#include "cfgformat/account.h"
#include "cfgformat/digest.h"

enum {
    PADDING = 3 * 16 /* of the three allocations */
};

static size_t accounts_size(struct config_list accounts)
{
    size_t size = 0;
    for (size_t i = 0; i < accounts.count; i++) {
        size += accounts.items[i].size;
    }
    return size;
}

size_t redaction_arena_size(const struct config *config)
{
    struct config_list accounts = config->accounts_file;
    return DIGEST_SIZE + accounts.count * sizeof *accounts.items + accounts_size(accounts) +
           PADDING;
}

/* No password can be guessed without its salt. Sizes and names stay, and so the order does. */
static struct config_list redact_accounts(struct config_list accounts, struct arena *arena)
{
    static const uint8_t no_salt[ACCOUNT_MAX_SALT_SIZE];
    size_t size = accounts_size(accounts);
    struct bytes *items = arena_allocate(arena, accounts.count, sizeof *items);
    struct writer out = writer_of((struct buffer){arena_allocate(arena, size, 1), size});
    for (size_t i = 0; i < accounts.count; i++) {
        struct digest digest = digest_of(accounts.items[i]);
        struct account account = account_of(accounts.items[i]);
        account.salt.data = no_salt;
        account.verifier.data = digest.bytes;
        items[i] = bytes_at(out.data + out.size, accounts.items[i].size);
        account_write(&out, &account);
    }
    return (struct config_list){items, accounts.count};
}

void redact(struct config *config, struct arena *arena)
{
    if (config->tls_key.size > 0) {
        struct digest *digest = arena_allocate(arena, 1, sizeof *digest);
        *digest = digest_of(config->tls_key);
        config->tls_key = BYTES_OF(digest->bytes);
    }
    if (config->accounts_file.count > 0) {
        config->accounts_file = redact_accounts(config->accounts_file, arena);
    }
}
