/*
 * A virtio network card (Virtio 1.2, section 5.1). One turn of the loop is:
 *
 *     virtio_net_receive(), and frames sent through the link, in any order
 *     virtio_net_flush()
 *     sleep, if virtio_net_may_sleep()
 *
 * While the loop has work, the card raises no interrupts.
 */
#pragma once

#include "kernel/base/link.h"
#include "kernel/drivers/virtio.h"

struct virtio_net {
    struct link link;
    struct virtio device;
    struct virtio_queue incoming;
    struct virtio_queue outgoing;
    size_t header_size;
    uint16_t spare[VIRTQUEUE_MAX_BUFFERS]; /* outgoing buffers on our side; the last is next */
    size_t spare_count;
    bool room_is_awaited;
};

struct virtio_net_frame {
    struct buffer content;
    enum link_checksum checksum;
};

bool virtio_net_start(struct virtio_net *net, const struct pci_function *function,
                      struct writer *why);

/* The next frame, which is the caller's until the flush. Frames of impossible size are dropped. */
bool virtio_net_receive(struct virtio_net *net, struct virtio_net_frame *frame);

/* Hands the card the frames that were sent, and the buffers of those received. */
void virtio_net_flush(struct virtio_net *net);

/* False if there is work. Else a card that wakes will announce a frame, or awaited room. */
bool virtio_net_may_sleep(struct virtio_net *net);
