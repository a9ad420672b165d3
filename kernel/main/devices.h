/* Finds and starts the machine's devices, and tends them in the loop of the first core. */
#pragma once

#include "cfgformat/schema.h"
#include "kernel/drivers/virtio_net.h"
#include "kernel/main/disks.h"
#include "kernel/main/entropy.h"

struct devices {
    const struct platform_boot *boot;
    const struct config *config;
    struct log *log;
    uint64_t ram_at_start; /* what was free before any driver took some */
    struct pci pci;
    struct entropy entropy;
    struct disks disks;
    struct virtio_net card;
    bool has_card;        /* only the diagnostic entry goes on without */
    uint16_t frames_seen; /* for a card that must be polled */
    uint64_t last_frame_ms;
};

/*
 * Adds all that is missing to whatever `why` already holds, because each try may cost a trip to a
 * provider's control panel. So it is also called after a refusal, with no `config`.
 */
bool devices_start(struct devices *devices, const struct platform_boot *boot,
                   const struct config *config, struct log *log, struct writer *why);

/* Ends a turn of the loop. Returns until when the core may sleep, which is 0 if there is work. */
uint64_t devices_poll(struct devices *devices);
