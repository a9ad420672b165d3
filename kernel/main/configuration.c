#include "kernel/main/configuration.h"

#include "kernel/ops/ops.h"

static void announce(struct log *log, const struct blob *blob)
{
    uint8_t room[2 * BLOB_PUBLIC_KEY_SIZE];
    struct writer signer = writer_of(BUFFER_OF(room));
    write_hex(&signer, blob->signer);
    ops_announce_fingerprint(log, blob);
    if (signer.size > 0) {
        log_info(log, "config: signed by %.*s", BYTES_ARG(writer_bytes(&signer)));
    }
}

const struct config *configuration_load(struct configuration *room, struct bytes slot,
                                        struct configuration_policy policy, bool may_hold_another,
                                        struct log *log, struct writer *why)
{
    struct blob *blob = &room->blob;
    struct arena arena = arena_of(BUFFER_OF(room->lists));
    if (!blob_decode_slot(slot, &arena, blob, why)) {
        return NULL;
    }
    log->level = (enum log_level)blob->config.observability_log_level;
    room->is_announced = !may_hold_another;
    if (room->is_announced) {
        announce(log, blob);
    }
    return configuration_policy_admits(policy, blob, why) ? &blob->config : NULL;
}

void configuration_settle(const struct configuration *room, const struct heritage *heritage,
                          struct log *log)
{
    const struct blob *blob = heritage_blob(heritage);
    log->level = (enum log_level)blob->config.observability_log_level;
    if (heritage->pushed != NULL) {
        log_info(log, "config: the one that was pushed last takes the place of the image's own");
    }
    if (heritage->pushed != NULL || !room->is_announced) {
        announce(log, blob);
    }
}

size_t configuration_memory_size(const struct config *config, size_t present)
{
    size_t limit = config->memory_heap_limit_mb << 20;
    return limit > 0 ? min_of(limit, present) : present;
}
