/* The configuration that this machine runs. It is checked once, before any device or core needs it.
 */
#pragma once

#include "kernel/base/log.h"
#include "kernel/ops/heritage.h"

struct configuration {
    struct blob blob;
    _Alignas(16) uint8_t lists[BLOB_ARENA_SIZE];
    bool is_announced;
};

/*
 * Reads the image's own, and sets the log's level. The result points into `room` and `slot`. On
 * NULL, `why` holds the reason to give after "refusing to serve: ".
 *
 * The fingerprint is announced at once, unless the disk that booted `may_hold_another`.
 */
const struct config *configuration_load(struct configuration *room, struct bytes slot,
                                        struct configuration_policy policy, bool may_hold_another,
                                        struct log *log, struct writer *why);

/* Once the disk has been looked at: does the same for the one that is to be in force. */
void configuration_settle(const struct configuration *room, const struct heritage *heritage,
                          struct log *log);

/* How much of the machine's memory the heaps of all cores together may use. */
size_t configuration_memory_size(const struct config *config, size_t present);
