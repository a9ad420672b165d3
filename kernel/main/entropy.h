/* Feeds the random generator from every source that the machine has. */
#pragma once

#include "kernel/base/log.h"
#include "kernel/crypto/jitter.h"
#include "kernel/drivers/virtio_rng.h"

enum {
    ENTROPY_MAX_NAMES_SIZE = 64
};

struct entropy {
    struct csprng random;
    struct log *log;
    struct virtio_rng device;
    bool has_device;
    uint8_t gathered_room[CSPRNG_SEED_SIZE];
    struct writer gathered;      /* from a device that answers a few bytes at a time */
    struct buffer firmware_seed; /* empty once it is used */
    bool may_use_jitter;
    struct jitter jitter;
    char sources[ENTROPY_MAX_NAMES_SIZE]; /* of the first seed, as in "virtio-rng and RDSEED" */
};

/* Seeds the generator and logs from what. False if no source gave a whole seed. */
bool entropy_start(struct entropy *entropy, const struct pci *pci, struct buffer firmware_seed,
                   bool may_use_jitter, struct log *log, struct writer *why);

/* Mixes in what the sources have ready. It waits for no device. */
void entropy_reseed(struct entropy *entropy);
