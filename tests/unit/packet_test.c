/* Properties of the codecs and buffers, against models that are too simple to be wrong. */
#include "kernel/net/checksum.h"
#include "kernel/net/packet.h"
#include "kernel/net/reassembly.h"
#include "kernel/net/send_queue.h"
#include "tests/unit/dice.h"
#include "tests/unit/net_rig.h"
#include "tests/unit/test.h"

TEST(the_checksum_is_that_of_rfc_1071)
{
    assert_int_equal(checksum_of(HEX("0001 f203 f4f5 f6f7")), (uint16_t)~0xddf2);
    for (size_t size = 1; size < 300; size++) {
        struct bytes data = net_rig_stream(size, size);
        uint32_t sum = 0;
        for (size_t i = 0; i < size; i++) {
            sum += data.data[i] << (i % 2 == 0 ? 8 : 0);
        }
        assert_int_equal((sum + checksum_of(data)) % 0xffff, 0);
    }
}

TEST(a_segment_reads_back_as_it_was_written)
{
    struct dice dice = {1};
    for (int i = 0; i < 2000; i++) {
        struct tcp_segment written = {
            .source_port = 1 + dice_below(&dice, 65535),
            .destination_port = 1 + dice_below(&dice, 65535),
            .sequence = dice_roll(&dice),
            .acknowledgement = dice_roll(&dice),
            .flags = dice_below(&dice, 32),
            .window = dice_roll(&dice),
            .options = {dice_below(&dice, 3) * 700, i % 2, i % 2 * dice_below(&dice, 15),
                        i % 3 == 0},
            .block_count = i % 5,
            .payload = net_rig_stream(i, dice_below(&dice, 100)),
        };
        dice_fill(&dice, BUFFER_OF(written.blocks));
        written.options = written.block_count == 0 ? written.options : (struct tcp_options){0};
        uint8_t room[256];
        struct writer out = writer_of(BUFFER_OF(room));
        struct ipv4_packet packet = {dice_roll(&dice), dice_roll(&dice), .protocol = IPV4_TCP};
        tcp_write_header(&out, &written);
        write_bytes(&out, written.payload);
        tcp_seal(&out, packet.source, packet.destination);
        packet.payload = writer_bytes(&out);

        struct tcp_segment read;
        assert_true(tcp_parse(&packet, &read));
        assert_memory_equal(&read, &written, offsetof(struct tcp_segment, flags) + 1);
        assert_int_equal(read.window, written.window);
        assert_memory_equal(&read.options, &written.options,
                            offsetof(struct tcp_options, permits_sack) + 1);
        assert_int_equal(read.block_count, written.block_count);
        assert_memory_equal(read.blocks, written.blocks, read.block_count * sizeof *read.blocks);
        assert_bytes_equal(read.payload, written.payload);
        packet.source ^= 1;
        assert_false(tcp_parse(&packet, &read));
    }
}

TEST(a_datagram_always_has_a_checksum_and_is_read_without_one_too)
{
    for (uint32_t source = 0; source <= UINT16_MAX; source++) {
        uint8_t room[9];
        struct writer out = writer_of(BUFFER_OF(room));
        udp_write(&out, source, 1, &(struct udp_datagram){68, 67, BYTES("x")});
        struct ipv4_packet packet = {source, 1, IPV4_UDP, .payload = writer_bytes(&out)};
        struct udp_datagram read;
        assert_true(load_be(room + 6, 2) != 0 && udp_parse(&packet, &read));
        room[8]++;
        assert_false(udp_parse(&packet, &read));
        packet.is_vouched_for = true;
        assert_true(udp_parse(&packet, &read));
        packet.is_vouched_for = false;
        store_be(room + 6, 2, 0);
        assert_true(udp_parse(&packet, &read));
    }
}

TEST(the_send_queue_is_a_window_on_the_stream)
{
    static struct rig rig;
    static uint8_t room[1 << 19];
    rig_init(&rig, 4 << 20);
    struct dice dice = {1};
    struct send_queue queue = {0};
    for (size_t start = 0; start < 400 * 1000;) {
        struct bytes more = net_rig_stream(start + queue.size, dice_below(&dice, 300));
        assert_true(send_queue_append(&queue, &rig.heap, more));
        size_t offset = dice_below(&dice, queue.size + 1);
        struct writer out = writer_of(BUFFER_OF(room));
        send_queue_copy(&queue, offset, queue.size - offset, &out);
        assert_bytes_equal(writer_bytes(&out), net_rig_stream(start + offset, queue.size - offset));
        size_t dropped = min_of(queue.size, dice_below(&dice, 320));
        send_queue_drop(&queue, &rig.heap, dropped);
        start += dropped;
    }
    send_queue_drop(&queue, &rig.heap, queue.size);
    rig_destroy(&rig);
}

TEST(reassembly_yields_exactly_what_it_took_up_to_the_first_gap)
{
    static struct rig rig;
    static bool is_held[1 << 20];
    rig_init(&rig, 4 << 20);
    struct dice dice = {1};
    struct reassembly_pool pool = {.heap = &rig.heap};
    struct reassembly held = {.origin = -100000};
    for (size_t start = 0; start < 250 * 1000;) {
        size_t size = 1 + dice_below(&dice, 1460);
        size_t offset = dice_percent(&dice, 1)    ? REASSEMBLY_CAPACITY - size
                        : dice_percent(&dice, 10) ? reassembly_ready(&held)
                                                  : dice_below(&dice, 20000);
        if (reassembly_insert(&held, &pool, offset,
                              net_rig_stream((start + offset) % 500000, size))) {
            memset(is_held + start + offset, true, size);
        }
        const bool *gap = memchr(is_held + start, false, sizeof is_held - start);
        assert_int_equal(reassembly_ready(&held), gap - is_held - start);
        struct bytes piece = bytes_of_buffer(reassembly_peek(&held));
        assert_bytes_equal(piece, net_rig_stream(start, piece.size));
        size_t passed = piece.size == 0 && dice_percent(&dice, 5) ? size : piece.size;
        reassembly_advance(&held, &pool, passed);
        start += passed;
    }
    reassembly_clear(&held, &pool);
    assert_int_equal(pool.page_count, 0);
    rig_destroy(&rig);
}
