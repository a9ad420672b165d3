#include "tests/unit/tcp_script.h"

TEST(a_syn_is_answered_with_our_options_and_leaves_no_state)
{
    struct net_rig *rig = listening();
    struct segment reply = net_rig_knock(rig, HEX("020405b4 0402 080a0000000100000000 01 030307"));
    assert_int_equal(reply.acknowledgement, PEER_ORIGIN);
    assert_int_equal(reply.window, 65535);
    assert_bytes_equal(reply.options, HEX("020405b4 01 030303 01010402"));
    assert_bytes_equal(net_rig_knock(rig, PLAIN).options, HEX("020405b4"));
    for (rig->peer_port = 1; rig->peer_port < 5000; rig->peer_port++) {
        net_rig_knock(rig, PLAIN);
    }
    assert_int_equal(rig->accepted, 0);
    expect_idle();
    net_rig_stop(rig);
}

TEST(the_cookie_carries_the_segment_size_rounded_down)
{
    static const struct {
        const char *options;
        size_t size;
    } cases[] = {{"", 536},          {"02040001", 64},   {"02040217", 256}, {"02040218", 536},
                 {"0204058c", 1410}, {"020405b4", 1460}, {"02042300", 1460}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct net_rig *rig = connected(HEX(cases[i].options));
        say(rig, 0, 2000);
        expect(ACK, 0, cases[i].size, 0);
        net_rig_stop(rig);
    }
}

TEST(the_cookie_carries_the_window_shift)
{
    struct net_rig *rig = listening();
    rig->peer_window = 3;
    net_rig_connect(rig, SCALED);
    say(rig, 0, 2000);
    assert_int_equal(expect(ACK, 0, 3 << 7, 0).window << 3, 508 * 1024);
    expect_silence();
    net_rig_stop(rig);
}

TEST(the_cookie_holds_just_what_the_syn_ack_agrees_to)
{
    struct net_rig *rig = listening();
    for (int i = 0; i < 16 * 2 * 3; i++, rig->peer_port++) {
        int shift = i % 16 - 1;
        bool has_sack = i / 16 % 2;
        unsigned size = (unsigned[]){256, 536, 1460}[i / 32];
        uint8_t options[] = {2, 4, size >> 8, size, 1, 1, 4, 2, 1, 3, 3, shift};
        memset(options + 4, 1, has_sack ? 0 : 4);
        struct bytes agreed = net_rig_knock(rig, bytes_at(options, shift < 0 ? 8 : 12)).options;
        bool uses_sack = has_sack && size >= 536;
        bool scales = size >= 536 && (has_sack ? shift >= 0 : shift >= 7 && shift <= 10);
        assert_int_equal(agreed.size, 4 + 4 * scales + 4 * uses_sack);
        play(ACK, 0, 0, 0);
        assert_int_equal(rig->connection->segment_size, size);
        assert_int_equal(rig->connection->uses_sack, uses_sack);
        assert_int_equal(rig->connection->scales_windows, scales);
        assert_int_equal(rig->connection->send_shift, scales ? shift : 0);
    }
    net_rig_stop(rig);
}

TEST(the_configured_mtu_bounds_both_directions)
{
    struct config config = net_rig_config();
    config.network_mtu = 1000;
    struct net_rig *rig = net_rig_start(&config);
    assert_bytes_equal(net_rig_knock(rig, PLAIN).options, HEX("020403c0"));
    play(ACK, 0, 0, 0);
    say(rig, 0, 2000);
    expect(ACK, 0, 960, 0);
    net_rig_stop(rig);
}

TEST(data_opens_the_connection_when_the_last_ack_is_lost)
{
    struct net_rig *rig = listening();
    net_rig_knock(rig, PLAIN);
    play(ACK, 0, 100, 0);
    expect(ACK, 0, 0, 100);
    expect_received(100);
    assert_int_equal(rig->connection->peer_address, PEER_ADDRESS);
    assert_int_equal(rig->connection->peer_port, PEER_PORT);
    net_rig_stop(rig);
}

TEST(a_segment_that_overtakes_the_first_neither_opens_nor_resets)
{
    struct net_rig *rig = listening();
    net_rig_knock(rig, PLAIN);
    for (int position = 1; position <= 65535; position += 1 + position / 16) {
        play(ACK, position, 10, 0);
    }
    expect_silence();
    assert_int_equal(rig->accepted, 0);
    play(ACK, 0, 3, 0);
    play(ACK, 3, 10, 0);
    expect_received(13);
    net_rig_stop(rig);
}

TEST(a_cookie_is_good_only_as_issued_and_only_for_its_flow)
{
    struct net_rig *rig = listening();
    net_rig_knock(rig, SCALED);
    uint32_t cookie = rig->broker_origin - 1;
    for (int bit = 0; bit < 32; bit++) {
        rig->broker_origin = (cookie ^ 1u << bit) + 1;
        play(ACK, 0, 0, 0);
    }
    rig->broker_origin = cookie + 1;
    rig->peer_port++;
    play(ACK, 0, 0, 0);
    rig->peer_port--;
    rig->peer_address += 8;
    play(ACK, 0, 0, 0);
    assert_int_equal(rig->accepted, 0);
    net_rig_stop(rig);
}

TEST(a_cookie_lasts_for_one_to_two_periods)
{
    struct net_rig *rig = listening();
    net_rig_knock(rig, PLAIN);
    net_rig_wait(rig, 64 * 1000);
    play(ACK, 0, 0, 0);
    assert_int_equal(rig->accepted, 1);

    rig->peer_port++;
    net_rig_knock(rig, PLAIN);
    net_rig_wait(rig, 128 * 1000);
    play(ACK, 0, 0, 0);
    expect(RST, 0, 0, -PEER_ORIGIN);
    assert_int_equal(rig->accepted, 1);
    net_rig_stop(rig);
}

TEST(a_late_duplicate_does_not_open_an_ended_connection_again)
{
    struct net_rig *rig = connected(PLAIN);
    play(ACK, 0, 10, 0);
    play(RST, 10, 0, 0);
    net_rig_discard(rig);
    play(ACK, 0, 10, 0);
    expect(RST, 0, 0, -PEER_ORIGIN);
    assert_int_equal(rig->accepted, 1);
    net_rig_stop(rig);
}

TEST(a_rebooted_peer_may_use_the_same_port_and_sequence_number)
{
    struct net_rig *rig = connected(PLAIN);
    play(ACK, 0, 10, 0);
    play(SYN, -1, 0, 0);
    expect(ACK, 0, 0, 10);
    expect(ACK, 0, 0, 10);
    play(RST, 10, 0, 0);
    net_rig_connect(rig, PLAIN);
    assert_int_equal(rig->accepted, 2);
    net_rig_stop(rig);
}

TEST(a_refusal_is_silent_so_that_the_peer_tries_again)
{
    struct net_rig *rig = listening();
    rig->refuses_syn = true;
    play(SYN, -1, 0, 0);
    expect_silence();
    rig->refuses_syn = false;
    net_rig_knock(rig, PLAIN);
    rig->refuses_connection = true;
    play(ACK, 0, 10, 0);
    expect_silence();
    rig->refuses_connection = false;
    play(ACK, 0, 10, 0);
    expect_received(10);
    net_rig_stop(rig);
}

TEST(odd_flags_and_malformed_options_get_no_cookie)
{
    struct net_rig *rig = listening();
    play(SYN | FIN, -1, 0, 0);
    play(SYN | RST, -1, 0, 0);
    play(FIN, 0, 0, 0);
    play(0, 0, 0, 0);
    static const char *const malformed[] = {"02000000", "02010000", "02050000",
                                            "02030000", "03020000", "01010102",
                                            "04030000", "01010502", "0506000000000000"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        net_rig_play(
            rig, frame_of_segment(&(struct segment){PEER_ADDRESS, PEER_PORT, BROKER_PORT,
                                                    .flags = SYN, .options = HEX(malformed[i])}));
    }
    expect_silence();
    play(SYN | ACK, -1, 0, 0);
    expect(RST, 0, 0, -PEER_ORIGIN);
    net_rig_stop(rig);
}

TEST(a_closed_port_resets_at_a_limited_rate)
{
    struct net_rig *rig = listening();
    struct frame syn =
        frame_of_segment(&(struct segment){PEER_ADDRESS, PEER_PORT, 22, 0x1000, .flags = SYN});
    net_rig_give(rig, syn);
    assert_bytes_equal(frame_bytes(net_rig_take(rig)),
                       HEX("020000000001 020000000002 0800"
                           "45000028 00004000 4006b6cc c0000202 c0000201"
                           "0016 9c40 00000000 00001001 5014 0000 7f75 0000 000000000000"));
    size_t resets = 1;
    for (int i = 0; i < 3000; i++) {
        net_rig_give(rig, syn);
        resets += count_segments(rig);
    }
    assert_int_equal(resets, 1000);
    net_rig_wait(rig, 1);
    net_rig_give(rig, syn);
    assert_int_equal(count_segments(rig), 1);
    net_rig_stop(rig);
}

TEST(many_idle_connections_are_told_apart_and_all_closed_at_the_end)
{
    struct net_rig *rig = listening();
    for (rig->peer_port = 1; rig->peer_port <= 20000; rig->peer_port++) {
        net_rig_connect(rig, SCALED);
    }
    assert_int_equal(rig->accepted, 20000);
    assert_in_range(rig->rig.heap.used - rig->baseline, 1, 20000 * 8); /* the table's buckets */
    net_rig_stop(rig);
    assert_int_equal(rig->closed, 20000);
}
