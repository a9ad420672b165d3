/* RFC 2018, 2883, 6675 and 8985. Where a test counts segments, n stands for the byte n * MSS. */
#include "kernel/net/scoreboard.h"
#include "tests/unit/tcp_script.h"

enum {
    ROUND_TRIP_MS = 40
};

#define NUMBERS(...) (const int[]){__VA_ARGS__}, COUNT_OF(((const int[]){__VA_ARGS__}))

/* The first segment that is missing, and then both ends of each block. A round follows. */
#define report(...) (give_report(rig, MSS, NUMBERS(__VA_ARGS__)), net_rig_round(rig))

/* These segments, and no more. */
#define expect_segments(...) expect_numbered(rig, NUMBERS(__VA_ARGS__))

/* An empty segment with these blocks, in bytes. */
#define expect_blocks(acknowledged, ...) \
    check_blocks(expect(ACK, 0, 0, acknowledged), NUMBERS(__VA_ARGS__))

static void give_report(struct net_rig *rig, int unit, const int *numbers, size_t count)
{
    int32_t edges[8];
    for (size_t i = 1; i < count; i++) {
        edges[i - 1] = numbers[i] * unit;
    }
    net_rig_give(rig, net_rig_report(rig, 0, numbers[0] * unit, edges, count / 2));
}

static void expect_numbered(struct net_rig *rig, const int *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        expect(ACK, numbers[i] * MSS, MSS, 0);
    }
    expect_silence();
}

static void check_blocks(struct segment segment, const int *edges, size_t count)
{
    assert_int_equal(segment.options.size, 4 + 4 * count);
    assert_int_equal(load_be(segment.options.data, 4), 0x01010502 + 4 * count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(load_be(segment.options.data + 4 + 4 * i, 4), PEER_ORIGIN + edges[i]);
    }
}

/* The round trip is known from segment 0, and the next `count` are queued. */
static struct net_rig *sending(int count)
{
    struct net_rig *rig = connected(WITH_SACK);
    say(rig, 0, MSS);
    net_rig_wait(rig, ROUND_TRIP_MS);
    report(1);
    say(rig, MSS, count * MSS);
    net_rig_discard(rig);
    return rig;
}

TEST(blocks_tell_of_what_is_held_with_the_latest_first)
{
    struct net_rig *rig = connected(WITH_SACK);
    give(ACK, 1000, 100, 0);
    expect_blocks(0, 1000, 1100);
    give(ACK, 3000, 100, 0);
    expect_blocks(0, 3000, 3100, 1000, 1100);
    give(ACK, 2000, 100, 0);
    give(ACK, 5000, 100, 0);
    give(ACK, 4000, 100, 0);
    net_rig_discard(rig);
    give(ACK, 1100, 100, 0);
    expect_blocks(0, 1000, 1200, 4000, 4100, 5000, 5100, 2000, 2100);
    play(ACK, 0, 1000, 0);
    expect_blocks(1200, 4000, 4100, 5000, 5100, 2000, 2100, 3000, 3100);
    expect_silence();
    net_rig_stop(rig);
}

TEST(blocks_stay_right_while_the_owner_is_not_reading)
{
    struct net_rig *rig = connected(WITH_SACK);
    tcp_pause(rig->net, rig->connection);
    give(ACK, 0, 100, 0);
    give(ACK, 200, 100, 0);
    expect_blocks(100, 200, 300);
    net_rig_stop(rig);
}

TEST(what_could_not_be_held_is_not_reported)
{
    struct net_rig *rig = connected(WITH_SACK);
    exhaust_memory(rig);
    play(ACK, 200, 100, 0);
    assert_int_equal(expect(ACK, 0, 0, 0).options.size, 0);
    net_rig_stop(rig);
}

TEST(data_carries_only_the_blocks_that_fit_beside_it)
{
    struct net_rig *rig = connected(WITH_SACK);
    give(ACK, 200, 100, 0);
    give(ACK, 400, 100, 0);
    net_rig_discard(rig);
    say(rig, 0, 2 * MSS - 19);
    assert_int_equal(expect(ACK, 0, MSS, 0).options.size, 0);
    check_blocks(expect(ACK, MSS, MSS - 19, 0), NUMBERS(400, 500));
    net_rig_stop(rig);
}

TEST(data_that_comes_twice_is_reported_once)
{
    struct net_rig *rig = connected(WITH_SACK);
    play(ACK, 0, 300, 0);
    net_rig_discard(rig);
    play(ACK, 0, 100, 0);
    expect_blocks(300, 0, 100);
    play(ACK, 200, 100, 0);
    expect_blocks(300, 200, 300);
    play(ACK, 250, 100, 0);
    expect_blocks(300, 250, 300);
    assert_int_equal(expect(ACK, 0, 0, 350).options.size, 0);
    expect_received(350);
    expect_idle();
    net_rig_stop(rig);
}

TEST(a_peer_without_sack_gets_no_blocks_and_its_own_are_ignored)
{
    struct net_rig *rig = connected(PLAIN);
    play(ACK, 200, 100, 0);
    assert_int_equal(expect(ACK, 0, 0, 0).options.size, 0);
    say(rig, 0, 10 * MSS);
    net_rig_discard(rig);
    report(0, 1, 10);
    expect_silence();
    net_rig_stop(rig);
}

TEST(three_holes_are_repaired_in_one_round_trip_and_halve_the_window_once)
{
    struct net_rig *rig = sending(30);
    report(1, 8, 11, 5, 7, 2, 4);
    expect_segments(1, 4, 7, 11, 12);
    report(11);
    expect_segments(13, 14, 15);
    net_rig_stop(rig);
}

TEST(a_hole_with_little_behind_it_is_given_a_quarter_of_the_round_trip)
{
    struct net_rig *rig = sending(2);
    report(1, 2, 3);
    wait_exactly(ROUND_TRIP_MS / 4 + 1);
    expect_segments(1);
    report(3);
    expect_idle();
    net_rig_stop(rig);
}

TEST(once_the_path_has_reordered_three_later_segments_prove_no_loss)
{
    struct net_rig *rig = sending(10);
    report(1, 2, 3);
    report(3);
    report(3, 4, 11);
    net_rig_wait(rig, ROUND_TRIP_MS / 8);
    report(11);
    expect_idle();
    net_rig_stop(rig);
}

TEST(a_needless_retransmission_makes_the_next_one_wait)
{
    struct net_rig *rig = sending(10);
    report(1, 2, 5);
    expect_segments(1);
    report(6);
    report(6, 1, 2);
    report(6, 7, 11);
    expect_silence();
    net_rig_wait(rig, ROUND_TRIP_MS / 4 + 1);
    expect_segments(6);
    net_rig_stop(rig);
}

TEST(a_lost_retransmission_shows_when_later_data_arrives_and_halves_the_window_again)
{
    struct net_rig *rig = sending(11);
    report(1, 2, 11);
    expect_segments(1, 11);
    report(1, 2, 11);
    expect_silence();
    uint32_t window = rig->connection->congestion_window;
    report(1, 2, 12);
    expect_segments(1);
    assert_int_equal(rig->connection->congestion_window, window / 2);
    net_rig_stop(rig);
}

TEST(a_lost_retransmission_with_nothing_behind_it_is_probed)
{
    struct net_rig *rig = sending(5);
    report(1, 2, 6);
    expect_segments(1);
    wait_exactly(2 * ROUND_TRIP_MS);
    expect_segments(1);
    net_rig_stop(rig);
}

TEST(a_lost_tail_is_probed_once_and_the_answer_shows_the_rest)
{
    struct net_rig *rig = sending(4);
    wait_exactly(2 * ROUND_TRIP_MS);
    expect_segments(4);
    net_rig_wait(rig, 3 * ROUND_TRIP_MS);
    report(1, 4, 5);
    wait_exactly(ROUND_TRIP_MS / 4 + 1);
    expect_segments(1, 2, 3);
    report(5);
    expect_idle();
    net_rig_stop(rig);
}

TEST(a_probe_is_new_data_if_there_is_any_and_the_timeout_follows)
{
    struct net_rig *rig = sending(20);
    wait_exactly(2 * ROUND_TRIP_MS);
    expect_segments(11);
    wait_exactly(ROUND_TRIP_MS + 200);
    expect_segments(1);
    report(2, 4, 12);
    expect_segments(2, 3);
    net_rig_stop(rig);
}

TEST(a_lone_segment_is_left_time_for_a_delayed_acknowledgement)
{
    struct net_rig *rig = sending(1);
    wait_exactly(ROUND_TRIP_MS + 200);
    expect_segments(1);
    net_rig_stop(rig);
}

TEST(a_probe_halves_the_window_unless_it_proves_needless)
{
    for (int was_needless = 0; was_needless <= 1; was_needless++) {
        struct net_rig *rig = sending(2);
        net_rig_wait(rig, 2 * ROUND_TRIP_MS);
        report(3);
        if (was_needless) {
            report(3, 2, 3);
        }
        say(rig, 3 * MSS, MSS);
        report(4);
        assert_int_equal(rig->connection->congestion_window, (was_needless ? 10 : 5) * MSS);
        net_rig_stop(rig);
    }
}

TEST(what_the_peer_reported_and_then_dropped_is_sent_again)
{
    struct net_rig *rig = sending(5);
    report(1, 2, 6);
    report(2);
    net_rig_wait(rig, 2 * ROUND_TRIP_MS);
    net_rig_discard(rig);
    net_rig_wait(rig, ROUND_TRIP_MS + 200);
    expect_segments(2);
    report(3);
    expect_segments(3, 4);
    net_rig_stop(rig);
}

TEST(a_lost_fin_behind_a_hole_is_repaired_too)
{
    struct net_rig *rig = sending(4);
    tcp_close(rig->net, rig->connection);
    net_rig_round(rig);
    expect(ACK | FIN, 5 * MSS, 0, 0);
    report(1, 2, 5);
    expect_segments(1);
    report(5);
    net_rig_wait(rig, ROUND_TRIP_MS + 200);
    expect(ACK | FIN, 5 * MSS, 0, 0);
    net_rig_stop(rig);
}

TEST(without_memory_for_a_scoreboard_duplicates_still_count)
{
    struct net_rig *rig = sending(10);
    exhaust_memory(rig);
    report(1, 2, 3);
    report(1, 2, 4);
    expect_silence();
    report(1, 2, 5);
    expect_segments(1);
    report(11);
    expect_idle();
    net_rig_stop(rig);
}

TEST(blocks_outside_what_is_in_flight_cost_nothing)
{
    struct net_rig *rig = sending(20);
    size_t used = rig->rig.heap.used;
    report(1, 11, 12, 10, 12, 5, 3, 4, 4);
    report(1, -9, -5, 1, 11, 1000 * 1000, -1000 * 1000);
    assert_int_equal(rig->rig.heap.used, used);
    assert_int_equal(rig->connection->congestion_window, 10 * MSS);
    net_rig_stop(rig);
}

TEST(blocks_of_one_byte_draw_a_bounded_answer)
{
    struct net_rig *rig = sending(10);
    size_t used = rig->rig.heap.used;
    size_t answers = 0;
    for (int start = MSS + 1; start < 11 * MSS; start += 2) {
        give_report(rig, 1, NUMBERS(MSS, start, start + 1));
        net_rig_round(rig);
        answers += count_segments(rig);
    }
    assert_in_range(answers, 1, SCOREBOARD_MAX_HOLES);
    assert_in_range(rig->rig.heap.used - used, 1, 2560);
    report(11);
    expect_idle();
    net_rig_stop(rig);
}
