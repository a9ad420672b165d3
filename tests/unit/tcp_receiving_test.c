#include "tests/unit/tcp_script.h"

static void pause_now(struct net_rig *rig)
{
    tcp_pause(rig->net, rig->connection);
}

static void resume(struct net_rig *rig)
{
    tcp_resume(rig->net, rig->connection);
    rig->deadline = net_flush(rig->net);
    net_rig_wait(rig, 0);
}

TEST(one_round_of_segments_gets_one_acknowledgement)
{
    struct net_rig *rig = connected(PLAIN);
    for (int i = 0; i < 5; i++) {
        give(ACK, i * MSS, MSS, 0);
    }
    expect_silence();
    net_rig_round(rig);
    expect(ACK, 0, 0, 5 * MSS);
    expect_received(5 * MSS);
    expect_idle();
    net_rig_stop(rig);
}

TEST(the_acknowledgement_rides_on_the_answer)
{
    struct net_rig *rig = connected(PLAIN);
    give(ACK, 0, 10, 0);
    say(rig, 0, 4);
    assert_int_equal(expect(ACK, 0, 4, 10).flags, ACK | PSH);
    expect_silence();
    net_rig_stop(rig);
}

TEST(each_segment_beyond_a_gap_draws_a_duplicate_at_once)
{
    struct net_rig *rig = connected(PLAIN);
    give(ACK, 0, 100, 0);
    give(ACK, 300, 100, 0);
    give(ACK, 200, 100, 0);
    give(ACK, 350, 1000, 0);
    for (int i = 0; i < 1 + 3; i++) {
        expect(ACK, 0, 0, 100);
    }
    expect_received(100);
    play(ACK, 50, 170, 0);
    expect(ACK, 0, 0, 1350);
    expect_received(1350);
    expect_idle();
    net_rig_stop(rig);
}

TEST(old_data_is_acknowledged_and_not_delivered_twice)
{
    struct net_rig *rig = connected(PLAIN);
    play(ACK, 0, 100, 0);
    play(ACK, 0, 100, 0);
    play(ACK, 0, 10, 0);
    play(ACK, 10, 10, 0);
    assert_int_equal(count_segments(rig), 4);
    expect_received(100);
    net_rig_stop(rig);
}

TEST(only_so_many_pieces_are_held)
{
    struct net_rig *rig = connected(PLAIN);
    for (int i = 0; i < 40; i++) {
        play(ACK, 2 * i + 1, 1, 0);
    }
    for (int i = 0; i < 40; i++) {
        play(ACK, 2 * i, 1, 0);
        expect_received(i < 32 ? 2 * i + 2 : 65);
    }
    net_rig_stop(rig);
}

TEST(held_data_takes_at_most_an_eighth_of_the_heap)
{
    struct net_rig *rig = connected(SCALED);
    rig->rig.heap.limit = 8 * 16 * 4096;
    pause_now(rig);
    for (int position = 0; position < 100 * 1024; position += 1024) {
        give(ACK, position, 1024, 0);
    }
    resume(rig);
    expect_received(16 * 4096);
    net_rig_stop(rig);
}

TEST(a_gap_that_is_never_filled_gives_its_memory_back)
{
    struct net_rig *rig = connected(PLAIN);
    play(ACK, 100, 100, 0);
    expect(ACK, 0, 0, 0);
    net_rig_wait(rig, 30 * 1000);
    expect_idle();
    play(ACK, 0, 100, 0);
    expect(ACK, 0, 0, 100);
    net_rig_stop(rig);
}

TEST(without_memory_a_stream_still_moves_in_order)
{
    struct net_rig *rig = connected(PLAIN);
    exhaust_memory(rig);
    play(ACK, 100, 100, 0);
    expect(ACK, 0, 0, 0);
    play(ACK, 0, 100, 0);
    expect(ACK, 0, 0, 100);
    pause_now(rig);
    play(ACK | FIN, 100, 100, 0);
    expect(ACK, 0, 0, 100);
    play(ACK | FIN, 100, 0, 0);
    expect(ACK, 0, 0, 100);
    expect_received(100);
    net_rig_stop(rig);
}

TEST(a_pause_closes_the_window_without_moving_its_edge)
{
    struct net_rig *rig = connected(PLAIN);
    pause_now(rig);
    for (int position = 0; position < 65535; position += MSS) {
        play(ACK, position, MSS, 0);
        int taken = (int)min_of(position + MSS, 65535);
        assert_int_equal(expect(ACK, 0, 0, taken).window, 65535 - taken);
    }
    play(ACK, 65535, 1, 0);
    assert_int_equal(expect(ACK, 0, 0, 65535).window, 0);
    play(ACK, 65534, 0, 0);
    assert_int_equal(expect(ACK, 0, 0, 65535).window, 0);
    net_rig_wait(rig, 1000 * 1000);
    expect_received(0);

    resume(rig);
    expect_received(65535);
    assert_int_equal(expect(ACK, 0, 0, 65535).window, 65535);
    expect_idle();
    net_rig_stop(rig);
}

TEST(pausing_inside_receive_stops_further_deliveries)
{
    struct net_rig *rig = connected(PLAIN);
    rig->on_receive = pause_now;
    for (int i = 5; i >= 0; i--) {
        play(ACK, i * 1024, 1024, 0);
    }
    expect_received(1024);
    tcp_resume(rig->net, rig->connection);
    expect_received(1024);
    net_rig_round(rig);
    assert_in_range(rig->received.size, 1025, 1024 + 4096);
    rig->on_receive = NULL;
    resume(rig);
    expect_received(6 * 1024);
    net_rig_stop(rig);
}

TEST(a_fin_waits_behind_a_pause)
{
    for (size_t size = 0; size <= 10; size += 10) {
        struct net_rig *rig = connected(PLAIN);
        pause_now(rig);
        play(ACK | FIN, 0, size, 0);
        expect(ACK, 0, 0, size + 1);
        net_rig_wait(rig, 1000 * 1000);
        expect_silence();
        resume(rig);
        expect_received(size);
        expect(ACK | FIN, 0, 0, size + 1);
        net_rig_stop(rig);
    }
}

static void abort_now(struct net_rig *rig)
{
    tcp_abort(rig->net, rig->connection);
    assert_int_equal(rig->closed, 0);
}

TEST(aborting_inside_receive_leaves_the_data_readable_and_stops_the_rest)
{
    struct net_rig *rig = connected(PLAIN);
    pause_now(rig);
    for (int i = 0; i < 6; i++) {
        play(ACK, i * 1024, 1024, 0);
    }
    rig->on_receive = abort_now;
    resume(rig);
    expect_received(4096);
    expect_ending(TCP_CLOSED_BY_OWNER);
    net_rig_stop(rig);
}

TEST(rfc_5961_only_an_exact_reset_counts)
{
    struct net_rig *rig = connected(PLAIN);
    play(RST, 70000, 0, 0);
    play(RST, -1, 0, 0);
    expect_silence();
    play(RST, 1, 0, 0);
    expect(ACK, 0, 0, 0);
    assert_int_equal(rig->closed, 0);
    play(RST, 0, 0, 0);
    expect_silence();
    expect_ending(TCP_RESET_BY_PEER);
    net_rig_stop(rig);
}

TEST(rfc_5961_a_syn_is_challenged_twice_a_second_for_each_connection)
{
    struct net_rig *rig = connected(PLAIN);
    play(SYN, 5, 0, 0);
    expect(ACK, 0, 0, 0);
    play(SYN, 1000000, 0, 0);
    expect_silence();
    net_rig_wait(rig, 500);
    play(SYN, 1000000, 0, 0);
    expect(ACK, 0, 0, 0);

    rig->peer_port++;
    net_rig_connect(rig, PLAIN);
    play(SYN, 5, 0, 0);
    expect(ACK, 0, 0, 0);
    assert_int_equal(rig->closed, 0);
    net_rig_stop(rig);
}

TEST(rfc_5961_data_needs_a_plausible_acknowledgement)
{
    struct net_rig *rig = connected(PLAIN);
    play(ACK, 0, 10, 1);
    expect(ACK, 0, 0, 0);
    play(ACK, 0, 10, -65536);
    play(0, 0, 10, 0);
    expect_received(0);
    play(ACK, 0, 10, -65535);
    expect_received(10);
    net_rig_stop(rig);
}

TEST(a_damaged_segment_is_dropped)
{
    struct net_rig *rig = connected(PLAIN);
    struct frame frame = net_rig_segment(rig, ACK, 0, 0, net_rig_stream(0, 11));
    for (size_t bit = 8 * FRAME_IPV4; bit < 8 * frame.size; bit++) {
        struct frame damaged = frame;
        damaged.data[bit / 8] ^= 1 << bit % 8;
        net_rig_play(rig, damaged);
    }
    expect_silence();
    net_rig_play(rig, frame);
    expect_received(11);
    net_rig_stop(rig);
}

TEST(only_the_links_word_excuses_a_checksum_and_never_that_of_ip)
{
    struct net_rig *rig = connected(PLAIN);
    struct frame frame = net_rig_segment(rig, ACK, 0, 0, net_rig_stream(0, 10));
    frame.data[FRAME_TRANSPORT + 16] ^= 1;
    net_rig_play(rig, frame);
    rig->checksum = LINK_VOUCHED_FOR;
    frame.data[FRAME_IPV4 + 10] ^= 1;
    net_rig_play(rig, frame);
    expect_received(0);
    frame.data[FRAME_IPV4 + 10] ^= 1;
    net_rig_play(rig, frame);
    expect_received(10);
    net_rig_stop(rig);
}
