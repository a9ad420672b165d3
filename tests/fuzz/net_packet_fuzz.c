/* Every parser of packet.h, on a frame whose checksums have been made right. */
#include <stdlib.h>

#include "kernel/net/packet.h"
#include "tests/fuzz/fuzz.h"
#include "tests/sim/frames.h"

static bool lies_within(struct bytes part, struct bytes whole)
{
    return part.data >= whole.data && part.data + part.size <= whole.data + whole.size;
}

static void parse_transports(const struct ipv4_packet *packet)
{
    uint8_t room[LINK_MAX_FRAME_SIZE];
    struct writer out = writer_of(BUFFER_OF(room));
    struct icmp_message message;
    if (icmp_parse(packet->payload, &message)) {
        icmp_write(&out, &message);
        assert(bytes_equal(bytes_after(writer_bytes(&out), 4), bytes_after(packet->payload, 4)));
        struct ipv4_packet quote;
        assert(!ipv4_parse_quoted(message.payload, &quote) ||
               lies_within(quote.payload, message.payload));
    }
    struct udp_datagram datagram;
    assert(!udp_parse(packet, &datagram) || lies_within(datagram.payload, packet->payload));
    struct tcp_segment segment;
    if (tcp_parse(packet, &segment)) {
        assert(lies_within(segment.payload, packet->payload));
        assert(segment.options.window_shift <= TCP_MAX_WINDOW_SHIFT);
        assert(segment.block_count <= TCP_MAX_BLOCKS);
    }
}

static void parse_all(struct bytes bytes)
{
    struct ethernet_frame frame;
    if (!ethernet_parse(bytes, &frame)) {
        return;
    }
    struct arp_packet arp;
    if (arp_parse(frame.payload, &arp)) {
        uint8_t room[LINK_MAX_FRAME_SIZE];
        struct writer out = writer_of(BUFFER_OF(room));
        arp_write(&out, &arp);
        assert(bytes_start_with(frame.payload, writer_bytes(&out)));
    }
    struct ipv4_packet packet;
    if (ipv4_parse(frame.payload, &packet)) {
        assert(lies_within(packet.payload, frame.payload));
        parse_transports(&packet);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct frame frame = frame_of(bytes_at(data, size));
    frame_fix_checksums(&frame);
    uint8_t *exact = malloc(frame.size);
    bytes_copy(exact, frame_bytes(&frame));
    parse_all(bytes_at(exact, frame.size));
    free(exact);
    return 0;
}
