#include "kernel/net/checksum.h"
#include "tests/unit/tcp_script.h"

static void expect_full_segments(struct net_rig *rig, int first, int count)
{
    for (int i = first; i < first + count; i++) {
        expect(ACK, i * MSS, MSS, 0);
    }
    expect_silence();
}

TEST(slow_start_begins_with_ten_segments)
{
    struct net_rig *rig = connected(PLAIN);
    say(rig, 0, 40 * MSS);
    expect_full_segments(rig, 0, 10);
    play(ACK, 0, 0, MSS);
    expect_full_segments(rig, 10, 2);
    play(ACK, 0, 0, 6 * MSS);
    expect_full_segments(rig, 12, 5 + 2);
    net_rig_stop(rig);
}

TEST(after_a_silence_the_window_starts_over)
{
    struct net_rig *rig = connected(PLAIN);
    say(rig, 0, 10 * MSS);
    play(ACK, 0, 0, 10 * MSS);
    net_rig_discard(rig);
    say(rig, 10 * MSS, 12 * MSS);
    expect_full_segments(rig, 10, 12);
    play(ACK, 0, 0, 22 * MSS);
    expect_idle();
    say(rig, 22 * MSS, 20 * MSS);
    expect_full_segments(rig, 22, 10);
    net_rig_stop(rig);
}

TEST(retransmission_backs_off_and_gives_up_after_two_minutes)
{
    struct net_rig *rig = connected(PLAIN);
    say(rig, 0, 3 * MSS);
    expect_full_segments(rig, 0, 3);
    static const unsigned waits_s[] = {1, 2, 4, 8, 16, 16, 16, 16, 16, 16};
    for (size_t i = 0; i < COUNT_OF(waits_s); i++) {
        wait_exactly(waits_s[i] * 1000);
        expect_full_segments(rig, 0, 1);
    }
    wait_exactly(9 * 1000);
    expect(RST | ACK, 3 * MSS, 0, 0);
    expect_ending(TCP_TIMED_OUT);
    expect_idle();
    net_rig_stop(rig);
}

TEST(the_timeout_follows_rfc_6298_and_karn)
{
    struct net_rig *rig = connected(PLAIN);
    say(rig, 0, 1);
    net_rig_wait(rig, 400);
    play(ACK, 0, 0, 1); /* SRTT 400, RTTVAR 200 */
    say(rig, 1, 1);
    net_rig_wait(rig, 800);
    play(ACK, 0, 0, 2); /* SRTT 450, RTTVAR 250 */
    say(rig, 2, 1);
    net_rig_discard(rig);
    wait_exactly(1450);
    expect(ACK, 2, 1, 0);

    play(ACK, 0, 0, 3); /* measures nothing, and the timeout stays doubled */
    say(rig, 3, 1);
    net_rig_discard(rig);
    wait_exactly(2900);
    expect(ACK, 3, 1, 0);
    net_rig_stop(rig);
}

TEST(the_timeout_leaves_room_for_a_delayed_acknowledgement)
{
    struct net_rig *rig = connected(PLAIN);
    say(rig, 0, 1);
    net_rig_wait(rig, 10);
    play(ACK, 0, 0, 1);
    say(rig, 1, 1);
    net_rig_discard(rig);
    wait_exactly(210);
    expect(ACK, 1, 1, 0);
    net_rig_stop(rig);
}

TEST(newreno_repairs_two_losses_in_one_window_without_a_timeout)
{
    struct net_rig *rig = connected(PLAIN);
    say(rig, 0, 40 * MSS);
    expect_full_segments(rig, 0, 10); /* 0 and 4 are lost */
    play(ACK, 0, 0, 0);
    play(ACK, 0, 0, 0);
    expect_full_segments(rig, 10, 2); /* limited transmit */
    play(ACK, 0, 0, 0);
    expect_full_segments(rig, 0, 1); /* the threshold is 5, the window 8 */
    for (int i = 0; i < 7; i++) {
        play(ACK, 0, 0, 0);
    }
    expect_full_segments(rig, 12, 3);

    play(ACK, 0, 0, 4 * MSS);
    expect(ACK, 4 * MSS, MSS, 0);
    expect_full_segments(rig, 15, 1);
    play(ACK, 0, 0, 12 * MSS);
    expect_full_segments(rig, 16, 1); /* 5 in flight */

    play(ACK, 0, 0, 17 * MSS);
    expect_full_segments(rig, 17, 6); /* and one more for each round trip */
    net_rig_stop(rig);
}

TEST(window_updates_and_data_are_not_duplicates)
{
    struct net_rig *rig = connected(PLAIN);
    say(rig, 0, 4 * MSS);
    net_rig_discard(rig);
    for (int i = 0; i < 4; i++) {
        rig->peer_window--;
        play(ACK, i, 0, 0);
        play(ACK, i, 1, 0);
        expect(ACK, 4 * MSS, 0, i + 1);
    }
    expect_silence();
    net_rig_stop(rig);
}

TEST(duplicates_after_a_timeout_start_no_second_recovery)
{
    struct net_rig *rig = connected(PLAIN);
    say(rig, 0, 10 * MSS);
    net_rig_wait(rig, 1000);
    net_rig_discard(rig);
    for (int i = 0; i < 5; i++) {
        play(ACK, 0, 0, 0);
    }
    expect_silence();
    play(ACK, 0, 0, 7 * MSS);
    expect_full_segments(rig, 7, 2);
    net_rig_stop(rig);
}

TEST(no_sliver_is_sent_while_more_is_in_flight)
{
    struct net_rig *rig = listening();
    rig->peer_window = 2000;
    net_rig_connect(rig, PLAIN);
    say(rig, 0, 4000);
    expect_full_segments(rig, 0, 1);
    net_rig_stop(rig);
}

TEST(a_closed_window_is_probed_until_it_opens)
{
    struct net_rig *rig = listening();
    rig->peer_window = 0;
    net_rig_connect(rig, PLAIN);
    assert_int_equal(tcp_send_room(rig->connection), 4096);
    say(rig, 0, 100);
    for (int wait_ms = 1000; wait_ms <= 8000; wait_ms *= 2) {
        wait_exactly(wait_ms);
        expect(ACK, -1, 0, 0);
        play(ACK, 0, 0, 0);
    }
    rig->peer_window = 100;
    play(ACK, 0, 0, 0);
    expect(ACK, 0, 100, 0);
    play(ACK, 0, 0, 100);
    expect_idle();
    net_rig_stop(rig);
}

TEST(a_window_that_stays_closed_ends_the_connection)
{
    struct net_rig *rig = listening();
    rig->peer_window = 0;
    net_rig_connect(rig, PLAIN);
    say(rig, 0, 100);
    for (int second = 0; second < 119; second++) {
        net_rig_wait(rig, 1000);
        play(ACK, 0, 0, 0);
    }
    net_rig_discard(rig);
    wait_exactly(1000);
    expect(RST | ACK, 0, 0, 0);
    expect_ending(TCP_WINDOW_STUCK);
    net_rig_stop(rig);
}

TEST(what_a_shrinking_window_cut_off_is_sent_again)
{
    struct net_rig *rig = connected(PLAIN);
    say(rig, 0, 2 * MSS);
    net_rig_discard(rig);
    rig->peer_window = 0;
    play(ACK, 0, 0, MSS);
    net_rig_wait(rig, 201);
    expect(ACK, MSS - 1, 0, 0);
    rig->peer_window = MSS;
    play(ACK, 0, 0, MSS);
    expect_full_segments(rig, 1, 1);
    net_rig_stop(rig);
}

TEST(the_room_follows_both_windows_and_its_growth_is_told)
{
    struct net_rig *rig = connected(PLAIN);
    assert_int_equal(tcp_send_room(rig->connection), 20 * MSS);
    rig->peer_window = 8000;
    play(ACK, 0, 0, 0);
    assert_int_equal(tcp_send_room(rig->connection), 8000);
    say(rig, 0, 9000);
    assert_int_equal(tcp_send_room(rig->connection), 0);
    play(ACK, 0, 0, 500);
    assert_int_equal(rig->writable, 0);
    play(ACK, 0, 0, 1500);
    assert_int_equal(rig->writable, 1);
    assert_int_equal(tcp_send_room(rig->connection), 500);
    net_rig_stop(rig);
}

TEST(a_send_without_memory_queues_nothing)
{
    for (size_t spare = 0; spare < 3000; spare += 16) {
        struct net_rig *rig = connected(PLAIN);
        rig->rig.heap.limit = rig->baseline + spare;
        size_t size = 0;
        while (size < MSS - 100 && tcp_send(rig->net, rig->connection, net_rig_stream(size, 100))) {
            size += 100;
        }
        net_rig_round(rig);
        if (size > 0) {
            expect(ACK, 0, size, 0);
            play(ACK, 0, 0, size);
        }
        expect_idle();
        net_rig_stop(rig);
    }
}

TEST(a_full_link_delays_segments_and_loses_none)
{
    struct net_rig *rig = connected(PLAIN);
    rig->is_link_full = true;
    give(ACK, 0, 10, 0);
    say(rig, 0, 100);
    assert_true(rig->deadline > rig->rig.clock.now_ms);
    rig->is_link_full = false;
    net_rig_round(rig);
    expect(ACK, 0, 100, 10);
    net_rig_stop(rig);
}

TEST(a_round_sends_for_only_so_many_connections_and_asks_for_the_next)
{
    static struct tcp_connection *all[512 + 10];
    struct net_rig *rig = listening();
    for (size_t i = 0; i < COUNT_OF(all); i++, rig->peer_port++) {
        net_rig_connect(rig, PLAIN);
        all[i] = rig->connection;
    }
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        assert_true(tcp_send(rig->net, all[i], BYTES("x")));
    }
    for (int attempt = 0; attempt < 2; attempt++, rig->rig.clock.now_ms += 1500) {
        size_t before = rig->sent_count;
        net_rig_round(rig);
        assert_in_range(rig->sent_count - before, 512, 513); /* one may be ARP's */
        net_rig_discard(rig);
        assert_true(rig->deadline <= rig->rig.clock.now_ms);
        net_rig_round(rig);
        assert_int_equal(count_segments(rig), 10);
        assert_true(rig->deadline > rig->rig.clock.now_ms);
    }
    net_rig_stop(rig);
}

static void report_smaller_path(struct net_rig *rig, int position, unsigned mtu)
{
    uint8_t room[64];
    struct writer out = writer_of(BUFFER_OF(room));
    write_be64(&out, UINT64_C(0x0304) << 48 | mtu);
    write_bytes(&out, HEX("450005dc 00004000 3f060000 c0000202 c0000201 22b3 9c40"));
    write_be32(&out, rig->broker_origin + position);
    net_rig_play(rig,
                 frame_of_packet(ADDRESS(198, 51, 100, 1), BROKER_ADDRESS, 1, writer_bytes(&out)));
}

TEST(fragmentation_needed_counts_only_for_what_is_in_flight)
{
    struct net_rig *rig = connected(PLAIN);
    say(rig, 0, MSS);
    net_rig_discard(rig);
    report_smaller_path(rig, -1, 1300);
    report_smaller_path(rig, MSS, 1300);
    report_smaller_path(rig, 0, 1500);
    expect_silence();
    report_smaller_path(rig, 0, 1300);
    expect(ACK, 0, 1260, 0);
    expect(ACK, 1260, 200, 0);
    report_smaller_path(rig, 0, 68);
    expect(ACK, 0, 536, 0);
    net_rig_stop(rig);
}

/* An owner that sends one record at a time waits for this call. */
TEST(an_emptied_queue_is_reported_even_if_the_room_has_not_grown)
{
    struct net_rig *rig = connected(PLAIN);
    rig->peer_window = 8000;
    play(ACK, 0, 0, 0);
    say(rig, 0, 200);
    assert_false(tcp_queue_is_empty(rig->connection));
    size_t room = tcp_send_room(rig->connection);
    rig->peer_window -= 200;
    play(ACK, 0, 0, 200);
    assert_int_equal(tcp_send_room(rig->connection), room);
    assert_int_equal(rig->writable, 1);
    net_rig_stop(rig);
}

TEST(a_link_that_finishes_checksums_arrives_at_the_right_one)
{
    struct net_rig *rig = connected(PLAIN);
    rig->link.finishes_checksums = true;
    say(rig, 0, 101);
    struct frame frame = rig->sent[(rig->sent_count - 1) % NET_RIG_FRAMES];
    assert_false(frame_read_segment(&frame, &(struct segment){0}));
    store_be(frame.data + FRAME_TRANSPORT + 16, 2,
             checksum_of(bytes_after(frame_bytes(&frame), FRAME_TRANSPORT)));
    assert_true(frame_read_segment(&frame, &(struct segment){0}));
    net_rig_stop(rig);
}
