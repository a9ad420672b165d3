#include "kernel/ops/charter.h"

#include "cfgformat/text.h"
#include "kernel/tls/tls.h"

enum {
    MIN_ITEM_SIZE = 2 /* in a blob */
};

bool configuration_policy_admits(struct configuration_policy policy, const struct blob *blob,
                                 struct writer *why)
{
    if (policy.pinned_signer.size > 0 && !bytes_equal(blob->signer, policy.pinned_signer)) {
        write_format(why, "the configuration is %s, and this kernel takes only those signed by ",
                     blob->signer.size > 0 ? "signed by another key" : "not signed");
        write_hex(why, policy.pinned_signer);
        return false;
    }
    return blob->config.env != CONFIG_ENV_DEV || policy.is_development_build ||
           refuse(why, "env = \"dev\" is for development builds; pack with env = \"prod\"");
}

static bool has_credentials(const struct config *config, struct writer *why)
{
    struct writer unheard = writer_counting();
    const struct config_key *key = tls_check_credentials(config, &unheard);
    if (key != NULL) {
        write_format(why, "%s: ", key->name);
        tls_check_credentials(config, why);
    }
    return key == NULL;
}

struct charter *charter_create(struct heap *heap, struct bytes blob, const struct digest *packed,
                               struct configuration_policy policy, struct writer *why)
{
    size_t lists_size = min_of(blob.size / MIN_ITEM_SIZE * sizeof(struct bytes), BLOB_ARENA_SIZE);
    size_t record_size = CHARTER_HEADER_SIZE + blob.size;
    struct charter *charter = heap_allocate(heap, sizeof *charter + lists_size + record_size);
    if (charter == NULL) {
        write_string(why, "there is too little memory for the configuration");
        return NULL;
    }
    struct arena arena = arena_of((struct buffer){charter->room, lists_size});
    struct writer record = writer_of((struct buffer){charter->room + lists_size, record_size});
    write_u8(&record, CHARTER_FORMAT);
    write_bytes(&record, BYTES_OF(packed->bytes));
    write_bytes(&record, blob);
    charter->record = writer_bytes(&record);
    if (blob_decode(bytes_after(charter->record, CHARTER_HEADER_SIZE), &arena, &charter->blob,
                    why) &&
        configuration_policy_admits(policy, &charter->blob, why) &&
        has_credentials(&charter->blob.config, why)) {
        return charter;
    }
    heap_free(heap, charter);
    return NULL;
}
