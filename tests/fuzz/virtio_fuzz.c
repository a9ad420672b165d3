/*
 * A hostile network card. The input first changes bytes of its PCI configuration and registers,
 * then takes turns with the driver, writing what it likes into the used rings.
 */
#include "cfgformat/reader.h"
#include "kernel/drivers/virtio_net.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_pci.h"

static struct virtio_net net;

static void play_device(struct reader *in, struct virtqueue *queue, bool scribble)
{
    struct fake_ring ring = fake_ring_of(queue);
    uint8_t where = read_u8(in);
    if (scribble) {
        ring.used[where % (4 + 8 * ring.size)] = read_u8(in);
    } else {
        fake_ring_reply(&ring, where, read_le16(in));
    }
}

static void play_driver(bool receive)
{
    struct virtio_net_frame frame;
    if (receive && virtio_net_receive(&net, &frame)) {
        assert(frame.content.size > 0 && frame.content.size <= LINK_MAX_FRAME_SIZE);
        memset(frame.content.data, 0, frame.content.size);
    }
    uint8_t *room = receive ? NULL : net.link.reserve(&net.link);
    if (room != NULL) {
        memset(room, 0, LINK_MAX_FRAME_SIZE);
        net.link.send(&net.link, LINK_MAX_FRAME_SIZE);
    }
    assert(net.spare_count <= net.outgoing.ring.shape.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader in = reader_of(bytes_at(data, size));
    uint8_t first = read_u8(&in);
    (first < 128 ? fake_pci_plug_card : fake_pci_plug_legacy_card)(4);
    for (int changes = first % 32; changes > 0; changes--) {
        uint8_t *space = read_u8(&in) % 2 ? fake_pci.bar : fake_pci.config;
        uint8_t offset = read_u8(&in);
        space[offset] = read_u8(&in);
    }
    static struct pci pci;
    pci_scan(&pci);
    const struct pci_function *function = virtio_find(&pci, VIRTIO_NETWORK);
    struct writer why = writer_counting();
    if (function == NULL || !virtio_net_start(&net, function, &why)) {
        assert(function == NULL || why.size > 0);
        return 0;
    }
    while (reader_more(&in)) {
        uint8_t move = read_u8(&in) % 7;
        if (move < 4) {
            play_device(&in, move % 2 ? &net.outgoing.ring : &net.incoming.ring, move >= 2);
        } else if (move < 6) {
            play_driver(move == 4);
        } else {
            virtio_net_flush(&net);
            virtio_net_may_sleep(&net);
        }
    }
    return 0;
}
