/* Ethernet, ARP, IPv4, ICMP echo and the way out. */
#include "kernel/net/stack.h"
#include "tests/unit/tcp_script.h"

#define GATEWAY ADDRESS(192, 0, 2, 254)
#define GATEWAY_STATION "\x02\0\0\0\0\xfe"
#define STRANGER ADDRESS(203, 0, 113, 9)
#define PING HEX("0800 0000 0001 0002 616263")

#define expect_frame(hex) assert_bytes_equal(frame_bytes(next_frame(rig)), HEX(hex))
#define expect_station(station) assert_memory_equal(next_frame(rig)->data, station, 6)
#define ARP_PADDING "000000000000 000000000000 000000000000"

static const struct frame *next_frame(struct net_rig *rig)
{
    const struct frame *frame = net_rig_take(rig);
    assert_non_null(frame);
    return frame;
}

static void expect_question(struct net_rig *rig, uint32_t address)
{
    const struct frame *frame = next_frame(rig);
    assert_true(frame_is_arp(frame));
    assert_memory_equal(frame->data, ETHERNET_BROADCAST, 6);
    assert_int_equal(load_be(frame->data + 38, 4), address);
}

static struct net_rig *settled(const char *address, const char *gateway)
{
    struct config config = net_rig_config();
    config.network_address = HEX(address);
    config.network_gateway = HEX(gateway);
    struct net_rig *rig = net_rig_start(&config);
    net_rig_wait(rig, 2000);
    net_rig_discard(rig);
    return rig;
}

static struct net_rig *behind_gateway(void)
{
    return settled("c0000202 18", "c00002fe");
}

static struct frame ping_from(uint32_t source)
{
    return frame_of_packet(source, BROKER_ADDRESS, 1, PING);
}

static bool is_answered(struct net_rig *rig, struct frame frame)
{
    net_rig_discard(rig);
    frame_fix_checksums(&frame);
    net_rig_play(rig, frame);
    return net_rig_take(rig) != NULL;
}

TEST(a_static_address_is_logged_and_announced_twice)
{
    struct net_rig *rig = listening();
    assert_true(net_is_ready(rig->net));
    assert_mentions(rig_take_log(&rig->rig),
                    "net: address 192.0.2.2/24 (static), no gateway, MTU 1500");
    assert_null(net_rig_take(rig));
    net_rig_wait(rig, 1000 * 1000);
    for (int i = 0; i < 2; i++) {
        expect_frame("ffffffffffff 020000000002 0806 0001 0800 0604 0001"
                     "020000000002 c0000202 000000000000 c0000202" ARP_PADDING);
    }
    assert_null(net_rig_take(rig));
    net_rig_stop(rig);
}

TEST(without_memory_there_is_no_stack)
{
    struct net_rig *rig = listening();
    struct rig *base = &rig->rig;
    struct config config = net_rig_config();
    exhaust_memory(rig);
    assert_null(net_create(&(struct net_machine){&base->heap, &base->log, &base->clock,
                                                 &base->random, .link = &rig->link},
                           &config));
    net_rig_stop(rig);
}

TEST(arp_answers_for_our_address_only)
{
    struct net_rig *rig = behind_gateway();
    assert_false(is_answered(rig, frame_of_arp(1, PEER_STATION, PEER_ADDRESS, GATEWAY)));
    assert_false(is_answered(rig, frame_of_arp(2, PEER_STATION, PEER_ADDRESS, BROKER_ADDRESS)));
    assert_false(is_answered(rig, frame_of_arp(1, "\x01\0\0\0\0\1", PEER_ADDRESS, BROKER_ADDRESS)));
    assert_true(is_answered(rig, frame_of_arp(1, PEER_STATION, 0, BROKER_ADDRESS))); /* a probe */
    net_rig_play(rig, frame_of_arp(1, PEER_STATION, PEER_ADDRESS, BROKER_ADDRESS));
    expect_frame("020000000001 020000000002 0806 0001 0800 0604 0002"
                 "020000000002 c0000202 020000000001 c0000201" ARP_PADDING);
    net_rig_stop(rig);
}

TEST(a_rival_for_our_address_is_named)
{
    struct net_rig *rig = behind_gateway();
    assert_false(is_answered(rig, frame_of_arp(1, PEER_STATION, BROKER_ADDRESS, BROKER_ADDRESS)));
    assert_mentions(rig_take_log(&rig->rig), "02:00:00:00:00:01 also claims the address 192.0.2.2");
    net_rig_stop(rig);
}

TEST(an_echo_is_answered_exactly_and_at_a_limited_rate)
{
    struct net_rig *rig = behind_gateway();
    net_rig_play(rig, ping_from(PEER_ADDRESS));
    expect_frame("020000000001 020000000002 0800 4500001f 00004000 4001b6da c0000202 c0000201"
                 "0000 3b9a 0001 0002 616263 000000000000000000000000000000");
    unsigned answers = 1;
    for (int i = 0; i < 300; i++) {
        answers += is_answered(rig, ping_from(PEER_ADDRESS));
    }
    assert_int_equal(answers, 100);
    net_rig_stop(rig);
}

TEST(martians_and_packets_for_others_are_dropped)
{
    static const uint32_t sources[] = {0,
                                       ADDRESS(0, 1, 2, 3),
                                       ADDRESS(127, 0, 0, 1),
                                       ADDRESS(224, 0, 0, 1),
                                       ADDRESS(240, 0, 0, 1),
                                       UINT32_MAX,
                                       ADDRESS(192, 0, 2, 255),
                                       BROKER_ADDRESS};
    struct net_rig *rig = behind_gateway();
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        assert_false(is_answered(rig, ping_from(sources[i])));
    }
    assert_false(is_answered(rig, frame_of_packet(PEER_ADDRESS, GATEWAY, 1, PING)));
    assert_false(is_answered(rig, frame_of_packet(PEER_ADDRESS, ADDRESS(192, 0, 2, 255), 1, PING)));
    assert_false(is_answered(rig, frame_of_packet(PEER_ADDRESS, UINT32_MAX, 1, PING)));
    assert_false(is_answered(
        rig, frame_of_packet(PEER_ADDRESS, BROKER_ADDRESS, 17, HEX("0035 0035 0008 0000"))));
    net_rig_stop(rig);
}

TEST(malformed_headers_and_fragments_are_dropped)
{
    static const struct {
        size_t offset;
        const char *bytes;
    } flaws[] = {
        {0, "020000000003"}, {0, "ffffffffffff"}, {6, "03"},    {12, "86dd"},
        {14, "65"},          {14, "44"},          {14, "4f"},   {16, "0013"},
        {16, "0020"},        {20, "2000"},        {20, "0001"}, {20, "8000"},
    };
    struct net_rig *rig = behind_gateway();
    for (size_t i = 0; i < COUNT_OF(flaws); i++) {
        struct frame frame = ping_from(PEER_ADDRESS);
        bytes_copy(frame.data + flaws[i].offset, HEX(flaws[i].bytes));
        assert_false(is_answered(rig, frame));
    }
    struct frame frame = ping_from(PEER_ADDRESS);
    assert_true(is_answered(rig, frame));
    while (frame.size-- > 0) {
        assert_false(is_answered(rig, frame));
    }
    net_rig_stop(rig);
}

static struct frame ping_with_options(const char *four_bytes)
{
    struct frame frame =
        frame_of_packet(PEER_ADDRESS, BROKER_ADDRESS, 1, HEX("00000000 0800 0000 0001 0002"));
    frame.data[FRAME_IPV4] = 0x46;
    bytes_copy(frame.data + FRAME_TRANSPORT, HEX(four_bytes));
    return frame;
}

TEST(options_are_skipped_unless_malformed_or_a_source_route)
{
    struct net_rig *rig = behind_gateway();
    assert_true(is_answered(rig, ping_with_options("01010100")));
    assert_true(is_answered(rig, ping_with_options("94040000")));
    assert_false(is_answered(rig, ping_with_options("83030400")));
    assert_false(is_answered(rig, ping_with_options("89030400")));
    assert_false(is_answered(rig, ping_with_options("07000000")));
    assert_false(is_answered(rig, ping_with_options("07050000")));
    net_rig_stop(rig);
}

TEST(an_answer_does_not_wait_for_the_gateway_to_be_resolved)
{
    static const char *const addresses[] = {"c0000202 18", "c0000202 20"};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        struct net_rig *rig = settled(addresses[i], "c00002fe");
        net_rig_play(rig, ping_from(STRANGER));
        expect_question(rig, GATEWAY);
        expect_station(PEER_STATION);
        net_rig_play(rig, frame_of_arp(2, GATEWAY_STATION, GATEWAY, BROKER_ADDRESS));
        net_rig_play(rig, ping_from(STRANGER));
        expect_station(GATEWAY_STATION);
        net_rig_stop(rig);
    }
}

TEST(without_a_route_a_connection_goes_back_the_way_it_came)
{
    struct net_rig *rig = settled("c0000202 18", "");
    rig->peer_address = STRANGER;
    net_rig_connect(rig, PLAIN);
    say(rig, 0, 10);
    expect_station(PEER_STATION);
    assert_null(net_rig_take(rig));
    net_rig_stop(rig);
}

TEST(an_old_entry_is_used_while_it_is_checked_and_then_forgotten)
{
    struct net_rig *rig = behind_gateway();
    net_rig_play(rig, frame_of_arp(2, GATEWAY_STATION, GATEWAY, BROKER_ADDRESS));
    net_rig_wait(rig, 59 * 1000);
    for (int second = 0; second < 4; second++) {
        net_rig_wait(rig, 1000);
        net_rig_play(rig, ping_from(STRANGER));
        expect_question(rig, GATEWAY);
        expect_station(second < 3 ? GATEWAY_STATION : PEER_STATION);
    }
    net_rig_play(rig, frame_of_arp(1, "\x02\0\0\0\0\x77", GATEWAY, GATEWAY)); /* a fail-over */
    net_rig_play(rig, ping_from(STRANGER));
    expect_station("\x02\0\0\0\0\x77");
    net_rig_stop(rig);
}

TEST(forged_neighbours_cause_no_questions_and_cannot_evict_the_gateway)
{
    struct net_rig *rig = settled("c0000202 10", "c00002fe");
    net_rig_play(rig, frame_of_arp(2, GATEWAY_STATION, GATEWAY, BROKER_ADDRESS));
    for (uint32_t host = 0; host < 5000; host++) {
        rig->peer_address = ADDRESS(192, 0, 3, 0) + host;
        play(SYN, -1, 0, 0);
        assert_false(frame_is_arp(next_frame(rig)));
        net_rig_wait(rig, 1);
        assert_true(
            is_answered(rig, frame_of_arp(1, PEER_STATION, rig->peer_address, BROKER_ADDRESS)));
    }
    net_rig_play(rig, ping_from(STRANGER));
    expect_station(GATEWAY_STATION);
    net_rig_stop(rig);
}

TEST(a_datagram_waits_for_arp)
{
    struct net_rig *rig = behind_gateway();
    assert_true(udp_send(rig->net, STRANGER, &(struct udp_datagram){514, 514, BYTES("hi")}));
    net_rig_round(rig);
    net_rig_wait(rig, 1000);
    expect_question(rig, GATEWAY);
    expect_question(rig, GATEWAY);
    net_rig_play(rig, frame_of_arp(2, GATEWAY_STATION, GATEWAY, BROKER_ADDRESS));
    expect_frame("0200000000fe 020000000002 0800 4500001e 00004000 40113cc3 c0000202 cb007109"
                 "0202 0202 000a 9560 6869 00000000000000000000000000000000");
    expect_idle();
    net_rig_stop(rig);
}

TEST(waiting_datagrams_are_bounded_in_number_and_time)
{
    struct net_rig *rig = settled("c0000202 18", "");
    struct udp_datagram datagram = {514, 514, BYTES("hi")};
    assert_false(udp_send(rig->net, STRANGER, &datagram));
    assert_false(
        udp_send(rig->net, PEER_ADDRESS, &(struct udp_datagram){1, 1, net_rig_stream(0, 1473)}));
    for (int i = 0; i < UDP_MAX_WAITING + 8; i++) {
        assert_int_equal(udp_send(rig->net, PEER_ADDRESS, &datagram), i < UDP_MAX_WAITING);
    }
    assert_true(net_send_datagram(rig->net, PEER_ADDRESS, 1, 123, BYTES("has its own room")));
    assert_true(udp_send(rig->net, IPV4_BROADCAST, &(struct udp_datagram){68, 67, BYTES("too")}));
    net_rig_round(rig);
    net_rig_wait(rig, 3000);
    expect_idle();
    exhaust_memory(rig);
    assert_false(udp_send(rig->net, PEER_ADDRESS, &datagram));
    net_rig_stop(rig);
}
