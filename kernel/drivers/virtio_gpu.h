/* The log on a virtio display (Virtio 1.2, section 5.7): one picture, on the first scanout. */
#pragma once

#include "kernel/base/backlog.h"
#include "kernel/drivers/screen.h"
#include "kernel/drivers/virtio.h"

struct virtio_gpu {
    struct virtio device;
    struct virtio_queue commands;
    struct screen screen;
    uint64_t position; /* in the log */
    unsigned unanswered;
    bool is_stale; /* the screen has changed since the device last got it */
};

bool virtio_gpu_start(struct virtio_gpu *gpu, const struct pci_function *function,
                      struct writer *why);

/* Draws the new lines, unless the device is still busy with the last. True once it shows them all.
 */
bool virtio_gpu_poll(struct virtio_gpu *gpu, backlog_reader *read_log);

/* The next poll shows it. */
void virtio_gpu_draw(struct virtio_gpu *gpu, const struct picture *picture);
