/* The keys of a virtio keyboard (Virtio 1.2, section 5.8). Other events are dropped. */
#pragma once

#include "kernel/drivers/keyboard.h"
#include "kernel/drivers/virtio.h"

struct virtio_input {
    struct virtio device;
    struct virtio_queue events;
    struct keyboard keyboard;
};

/* False for a mouse or a tablet too. */
bool virtio_input_start(struct virtio_input *input, const struct pci_function *function,
                        struct writer *why);

/* The next key that was typed, if there is one. */
bool virtio_input_read(struct virtio_input *input, uint8_t *key);

/* Takes all that was typed, and says whether Enter was among it. */
bool virtio_input_poll(struct virtio_input *input);
