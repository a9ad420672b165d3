#include "kernel/drivers/virtio_net.h"

#include <assert.h>

#include "cfgformat/text.h"
#include "kernel/base/offload.h"

enum {
    FEATURE_FINISHES_CHECKSUMS = 1 << 0,
    FEATURE_VOUCHES_FOR_CHECKSUMS = 1 << 1,
    FEATURE_MAC_ADDRESS = 1 << 5,
    QUEUE_INCOMING = 0,
    QUEUE_OUTGOING = 1,

    /* 5.1.6 */
    HEADER_SIZE = 12,
    LEGACY_HEADER_SIZE = OFFLOAD_HEADER_SIZE,
    BUFFER_SIZE = 1536
};

static_assert(HEADER_SIZE + LINK_MAX_FRAME_SIZE <= BUFFER_SIZE, "a frame takes one buffer");

/* 5.1.6.6: a legacy card may insist on the header in a descriptor of its own. */
static void offer(const struct virtio_net *net, struct virtqueue *ring, uint16_t id, uint32_t size)
{
    bool writes = ring->shape.is_incoming;
    uint32_t first = ring->shape.max_parts > 1 ? net->header_size : size;
    const struct virtqueue_part parts[] = {{0, first, writes}, {first, size - first, writes}};
    virtqueue_offer_parts(ring, id, parts, ring->shape.max_parts);
}

static void reclaim_sent(struct virtio_net *net)
{
    struct virtqueue_reply reply;
    while (virtqueue_collect(&net->outgoing.ring, &reply)) {
        net->spare[net->spare_count++] = reply.id;
    }
}

static uint8_t *reserve_frame(struct link *link)
{
    struct virtio_net *net = CONTAINER_OF(link, struct virtio_net, link);
    if (net->spare_count == 0) {
        virtio_flush(&net->outgoing);
        reclaim_sent(net);
    }
    if (net->spare_count == 0) {
        net->room_is_awaited = true;
        return NULL;
    }
    return virtqueue_buffer(&net->outgoing.ring, net->spare[net->spare_count - 1]) +
           net->header_size;
}

static void send_frame(struct link *link, size_t size)
{
    struct virtio_net *net = CONTAINER_OF(link, struct virtio_net, link);
    assert(net->spare_count > 0 && size <= LINK_MAX_FRAME_SIZE);
    uint16_t id = net->spare[--net->spare_count];
    if (link->finishes_checksums) {
        uint8_t *header = virtqueue_buffer(&net->outgoing.ring, id);
        offload_write_header(header, bytes_at(header + net->header_size, size));
    }
    offer(net, &net->outgoing.ring, id, net->header_size + size);
}

bool virtio_net_start(struct virtio_net *net, const struct pci_function *function,
                      struct writer *why)
{
    *net = (struct virtio_net){.link = {.reserve = reserve_frame, .send = send_frame}};
    struct virtio *device = &net->device;
    uint64_t wanted =
        FEATURE_MAC_ADDRESS | FEATURE_FINISHES_CHECKSUMS | FEATURE_VOUCHES_FOR_CHECKSUMS;
    if (!virtio_open(device, function, wanted, why)) {
        return false;
    }
    net->link.finishes_checksums = device->features & FEATURE_FINISHES_CHECKSUMS;
    net->header_size = device->is_legacy ? LEGACY_HEADER_SIZE : HEADER_SIZE;
    uint8_t parts = device->is_legacy && !(device->features & VIRTIO_FEATURE_ANY_LAYOUT) ? 2 : 1;
    struct virtqueue_shape outgoing = {VIRTQUEUE_MAX_BUFFERS, BUFFER_SIZE, parts, false};
    struct virtqueue_shape incoming = {VIRTQUEUE_MAX_BUFFERS, BUFFER_SIZE, parts, true};
    if (!virtio_add_queue(device, &net->incoming, QUEUE_INCOMING, incoming, why) ||
        !virtio_add_queue(device, &net->outgoing, QUEUE_OUTGOING, outgoing, why)) {
        return false;
    }
    if (!(device->features & FEATURE_MAC_ADDRESS) || device->config.size < LINK_ADDRESS_SIZE) {
        return refuse(why, "has no MAC address");
    }
    for (unsigned i = 0; i < LINK_ADDRESS_SIZE; i++) {
        net->link.address[i] = virtio_read_config(device, i, 1);
    }
    for (uint16_t id = 0; id < net->incoming.ring.shape.count; id++) {
        offer(net, &net->incoming.ring, id, BUFFER_SIZE);
    }
    for (uint16_t id = 0; id < net->outgoing.ring.shape.count; id++) {
        net->spare[net->spare_count++] = id;
    }
    virtio_run(device);
    virtio_net_flush(net);
    return true;
}

bool virtio_net_receive(struct virtio_net *net, struct virtio_net_frame *frame)
{
    struct virtqueue_reply reply;
    while (virtqueue_collect(&net->incoming.ring, &reply)) {
        /* The card does not learn of this offer before the flush. */
        offer(net, &net->incoming.ring, reply.id, BUFFER_SIZE);
        size_t size = reply.written.size;
        if (size > net->header_size && size <= net->header_size + LINK_MAX_FRAME_SIZE) {
            virtqueue_disarm(&net->incoming.ring);
            bool may_vouch = net->device.features & FEATURE_VOUCHES_FOR_CHECKSUMS;
            frame->checksum = may_vouch ? offload_read_header(reply.written.data) : LINK_UNCHECKED;
            frame->content =
                (struct buffer){reply.written.data + net->header_size, size - net->header_size};
            return true;
        }
    }
    return false;
}

void virtio_net_flush(struct virtio_net *net)
{
    virtio_flush(&net->outgoing);
    virtio_flush(&net->incoming);
}

bool virtio_net_may_sleep(struct virtio_net *net)
{
    if (net->room_is_awaited && net->spare_count == 0 && virtqueue_arm(&net->outgoing.ring)) {
        return virtqueue_arm(&net->incoming.ring);
    }
    virtqueue_disarm(&net->outgoing.ring);
    if (net->room_is_awaited) {
        net->room_is_awaited = false;
        return false;
    }
    return virtqueue_arm(&net->incoming.ring);
}
