#include "kernel/drivers/virtio_net.h"
#include "kernel/drivers/virtio_rng.h"
#include "tests/sim/frames.h"
#include "tests/unit/dice.h"
#include "tests/unit/fake_pci.h"
#include "tests/unit/test.h"

enum {
    QUEUE_SIZE = 4,
    HEADER_SIZE = 12
};

static struct pci pci;
static struct virtio_net net;
static struct fake_ring incoming;
static struct fake_ring outgoing;
static uint8_t why_room[200];
static struct writer why;

static bool start(void)
{
    why = writer_of(BUFFER_OF(why_room));
    pci_scan(&pci);
    assert_non_null(virtio_find(&pci, VIRTIO_NETWORK));
    return virtio_net_start(&net, virtio_find(&pci, VIRTIO_NETWORK), &why);
}

static void start_sound_card(void)
{
    fake_pci_plug_card(QUEUE_SIZE);
    assert_true(start());
    incoming = fake_ring_of(&net.incoming.ring);
    outgoing = fake_ring_of(&net.outgoing.ring);
}

static void arrive(struct bytes frame)
{
    uint16_t id;
    struct buffer buffer;
    assert_true(fake_ring_take(&incoming, &id, &buffer));
    bytes_copy(buffer.data + HEADER_SIZE, frame);
    fake_ring_reply(&incoming, id, HEADER_SIZE + frame.size);
}

static struct bytes depart(void)
{
    uint16_t id;
    struct buffer buffer;
    assert_true(fake_ring_take(&outgoing, &id, &buffer));
    fake_ring_reply(&outgoing, id, 0);
    return bytes_after(bytes_of_buffer(buffer), HEADER_SIZE);
}

TEST(frames_cross_unchanged_while_the_counters_wrap)
{
    start_sound_card();
    assert_bytes_equal(BYTES_OF(net.link.address), HEX("525400abcdef"));
    struct dice dice = {1};
    uint8_t noise[2 * LINK_MAX_FRAME_SIZE];
    dice_fill(&dice, BUFFER_OF(noise));
    for (int i = 0; i < 70000; i++) {
        struct bytes sent = bytes_at(noise + dice_below(&dice, LINK_MAX_FRAME_SIZE),
                                     1 + dice_below(&dice, LINK_MAX_FRAME_SIZE));
        arrive(sent);
        struct virtio_net_frame frame;
        assert_true(virtio_net_receive(&net, &frame));
        bytes_copy(net.link.reserve(&net.link), bytes_of_buffer(frame.content));
        net.link.send(&net.link, frame.content.size);
        virtio_net_flush(&net);
        assert_true(bytes_equal(depart(), sent));
    }
}

TEST(a_received_frame_is_not_given_back_before_the_flush)
{
    start_sound_card();
    uint16_t id;
    struct buffer buffer;
    for (int i = 0; i < QUEUE_SIZE; i++) {
        arrive(BYTES("frame"));
        assert_true(virtio_net_receive(&net, &(struct virtio_net_frame){0}));
    }
    assert_false(fake_ring_take(&incoming, &id, &buffer));
    virtio_net_flush(&net);
    assert_true(fake_ring_take(&incoming, &id, &buffer));
}

TEST(all_the_frames_of_a_round_take_one_kick)
{
    start_sound_card();
    uint8_t *doorbell = &fake_pci.bar[FAKE_CARD_DOORBELL];
    *doorbell = UINT8_MAX;
    for (int i = 0; i < QUEUE_SIZE; i++) {
        net.link.reserve(&net.link);
        net.link.send(&net.link, 60);
    }
    assert_int_equal(*doorbell, UINT8_MAX);
    virtio_net_flush(&net);
    assert_int_equal(*doorbell, net.outgoing.index);
    *doorbell = UINT8_MAX;
    virtio_net_flush(&net);
    assert_int_equal(*doorbell, UINT8_MAX);
}

static struct bytes header_for(struct frame frame)
{
    bytes_copy(net.link.reserve(&net.link), frame_bytes(&frame));
    net.link.send(&net.link, frame.size);
    virtio_net_flush(&net);
    return bytes_at(depart().data - HEADER_SIZE, HEADER_SIZE);
}

TEST(the_card_is_asked_to_finish_the_checksums_of_tcp_alone)
{
    start_sound_card();
    assert_true(net.link.finishes_checksums);
    for (int i = 0; i < 3 * QUEUE_SIZE; i++) {
        uint8_t protocol = i % 3 == 0 ? 6 : 17;
        assert_bytes_equal(
            header_for(frame_of_packet(1, 2, protocol, BYTES("payload"))),
            HEX(i % 3 == 0 ? "0100 00000000 2200 1000 0000" : "0000 00000000 0000 0000 0000"));
    }
    fake_pci_plug_legacy_card(QUEUE_SIZE);
    assert_true(start());
    assert_false(net.link.finishes_checksums);
}

TEST(a_card_vouches_for_a_frame_only_if_that_was_agreed)
{
    for (int offers = 0; offers <= 1; offers++) {
        fake_pci_plug_card(QUEUE_SIZE);
        fake_pci.bar[FAKE_CARD_FEATURES] |= offers << 1;
        assert_true(start());
        incoming = fake_ring_of(&net.incoming.ring);
        for (uint16_t id = 0; id < 3; id++) {
            virtqueue_buffer(&net.incoming.ring, id)[0] = id; /* the header's flags */
            fake_ring_reply(&incoming, id, HEADER_SIZE + 60);
            struct virtio_net_frame frame;
            assert_true(virtio_net_receive(&net, &frame));
            assert_int_equal(frame.checksum, offers && id > 0 ? LINK_VOUCHED_FOR : LINK_UNCHECKED);
        }
    }
}

TEST(no_frame_is_slept_through)
{
    start_sound_card();
    arrive(BYTES("came while interrupts were off"));
    assert_false(virtio_net_may_sleep(&net));
    assert_true(virtio_net_receive(&net, &(struct virtio_net_frame){0}));
    assert_false(fake_ring_would_interrupt(&incoming));
    assert_true(virtio_net_may_sleep(&net));
    assert_true(fake_ring_would_interrupt(&incoming));
}

TEST(a_full_link_wakes_the_loop_when_it_has_room)
{
    start_sound_card();
    for (int i = 0; i < QUEUE_SIZE; i++) {
        assert_non_null(net.link.reserve(&net.link));
        net.link.send(&net.link, 60);
    }
    assert_null(net.link.reserve(&net.link));
    assert_true(virtio_net_may_sleep(&net));
    assert_true(fake_ring_would_interrupt(&outgoing));
    depart();
    assert_false(virtio_net_may_sleep(&net));
    assert_non_null(net.link.reserve(&net.link));
    assert_true(virtio_net_may_sleep(&net));
    assert_false(fake_ring_would_interrupt(&outgoing));
}

TEST(frames_of_impossible_size_are_dropped)
{
    start_sound_card();
    fake_ring_reply(&incoming, 0, HEADER_SIZE - 1);
    fake_ring_reply(&incoming, 1, HEADER_SIZE + LINK_MAX_FRAME_SIZE + 1);
    fake_ring_reply(&incoming, 2, HEADER_SIZE + 60);
    struct virtio_net_frame frame;
    assert_true(virtio_net_receive(&net, &frame));
    assert_int_equal(frame.content.size, 60);
    assert_null(virtio_fault(&net.device));
}

static void assert_broken(const char *fault)
{
    assert_false(virtio_net_receive(&net, &(struct virtio_net_frame){0}));
    assert_mentions(bytes_of_string(virtio_fault(&net.device)), fault);
}

TEST(a_lying_device_breaks_its_queue)
{
    start_sound_card();
    fake_ring_reply(&incoming, QUEUE_SIZE, 60);
    assert_broken("did not have");

    start_sound_card();
    fake_ring_reply(&incoming, 0, 1537);
    assert_broken("beyond a buffer");

    start_sound_card();
    for (int i = 0; i <= QUEUE_SIZE; i++) {
        fake_ring_reply(&incoming, i % QUEUE_SIZE, 60);
    }
    assert_broken("more buffers than it was given");
}

TEST(a_buffer_cannot_be_returned_twice)
{
    start_sound_card();
    for (int i = 0; i < QUEUE_SIZE; i++) {
        net.link.reserve(&net.link);
        net.link.send(&net.link, 60);
    }
    fake_ring_reply(&outgoing, 1, 0);
    fake_ring_reply(&outgoing, 1, 0);
    net.link.reserve(&net.link);
    assert_int_equal(net.spare_count, 1);
    assert_broken("did not have");
}

TEST(an_unusable_card_is_refused_with_the_reason)
{
    const struct {
        uint8_t *byte;
        uint8_t value;
        const char *reason;
    } cases[] = {
        {&fake_pci.config[FAKE_CARD_COMMON_CAPABILITY + 3], 9, "cannot be mapped"},
        {&fake_pci.config[FAKE_CARD_COMMON_CAPABILITY + 8], 0xf0, "cannot be mapped"},
        {&fake_pci.config[FAKE_CARD_COMMON_CAPABILITY + 12], 55, "cannot be mapped"},
        {&fake_pci.config[FAKE_CARD_DOORBELL_CAPABILITY + 12], 1, "no usable queue 0"},
        {&fake_pci.bar[FAKE_CARD_FEATURES], 0x20, "virtio 1.0"},
        {&fake_pci.bar[FAKE_CARD_FEATURES], 0x01, "no MAC address"},
        {&fake_pci.bar[FAKE_CARD_QUEUE_SIZE], 0, "no usable queue 0"},
        {(uint8_t *)&fake_pci.dma_left, 1, "more memory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fake_pci_plug_card(QUEUE_SIZE);
        *cases[i].byte = cases[i].value;
        assert_false(start());
        assert_mentions(writer_bytes(&why), cases[i].reason);
    }
}

TEST(a_legacy_card_dictates_its_rings_and_gets_its_header_apart)
{
    fake_pci_plug_legacy_card(4096);
    assert_true(start());
    assert_bytes_equal(BYTES_OF(net.link.address), HEX("525400abcdef"));
    assert_false(net.device.wakes);
    incoming = fake_ring_of(&net.incoming.ring);
    assert_int_equal(incoming.used - incoming.descriptors, 19 * 4096);
    struct fake_chain chain;
    assert_true(fake_ring_take_chain(&incoming, &chain));
    assert_int_equal(chain.parts[0].size, 10);
    bytes_copy(chain.parts[1].data, BYTES("frame"));
    fake_ring_reply(&incoming, chain.id, 10 + 5);
    struct virtio_net_frame frame;
    assert_true(virtio_net_receive(&net, &frame));
    assert_bytes_equal(bytes_of_buffer(frame.content), BYTES("frame"));

    fake_pci_plug_legacy_card(100);
    assert_false(start());
    assert_mentions(writer_bytes(&why), "no usable queue 0");
}

TEST(a_loop_of_capabilities_ends)
{
    fake_pci_plug_card(QUEUE_SIZE);
    fake_pci.config[FAKE_CARD_MSIX_CAPABILITY + 1] = FAKE_CARD_COMMON_CAPABILITY;
    assert_true(start());
}

TEST(entropy_is_handed_over_once_and_asked_for_again)
{
    static struct virtio_rng rng;
    fake_pci_plug_card(QUEUE_SIZE);
    pci_scan(&pci);
    assert_true(virtio_rng_start(&rng, &pci.functions[0], &why));
    struct fake_ring ring = fake_ring_of(&rng.requests.ring);
    uint8_t room[16];
    struct writer out = writer_of(BUFFER_OF(room));
    for (int i = 0; i < 2; i++) {
        uint16_t id;
        struct buffer buffer;
        assert_true(fake_ring_take(&ring, &id, &buffer));
        bytes_copy(buffer.data, BYTES("noise"));
        fake_ring_reply(&ring, id, 3);
        virtio_rng_read(&rng, &out);
        virtio_rng_read(&rng, &out);
        assert_int_equal(buffer.data[0], 0);
    }
    assert_bytes_equal(writer_bytes(&out), BYTES("noinoi"));
}
