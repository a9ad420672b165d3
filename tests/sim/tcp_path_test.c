/*
 * Bulk flows through a bottleneck, in simulated time: what the floor under the congestion window
 * gains where loss is random, and what it costs where it is not. A flow without SACK is NewReno.
 */
#include <stdio.h>

#include "tests/unit/dice.h"
#include "tests/unit/tcp_script.h"

enum {
    ROUND_TRIP_MS = 30,
    SEGMENTS_PER_MS = 2,
    PATH_SEGMENTS = ROUND_TRIP_MS * SEGMENTS_PER_MS,
    DURATION_MS = 11000,
    WARM_UP_MS = 1000,
    MAX_SEGMENTS = 2 * DURATION_MS * SEGMENTS_PER_MS,
    MAX_FLOWS = 2,
};

struct road {
    unsigned queue_segments;
    unsigned losses_per_thousand;
    size_t flow_count;
    bool has_sack[MAX_FLOWS];
};

/* Positions count segments. */
struct receiver {
    struct tcp_connection *connection;
    uint32_t origin;
    int next;
    int counted_from;
    unsigned last_window;
    bool has_arrived[MAX_SEGMENTS];
};

struct journey {
    unsigned answered_ms;
    unsigned flow;
    int position;
};

static struct world {
    struct road road;
    struct dice dice;
    struct receiver receivers[MAX_FLOWS];
    struct journey journeys[MAX_SEGMENTS];
    size_t begun;
    size_t ended;
    unsigned free_slot; /* of the bottleneck */
    unsigned sent;
    unsigned overflows;
} world;

static void launch(const struct segment *segment, unsigned now_ms)
{
    unsigned flow = segment->peer_port - PEER_PORT;
    uint32_t offset = segment->sequence - world.receivers[flow].origin;
    assert_true(segment->payload.size == MSS && offset % MSS == 0);
    world.sent++;
    world.free_slot = max_of(world.free_slot, now_ms * SEGMENTS_PER_MS);
    if (world.free_slot - now_ms * SEGMENTS_PER_MS > world.road.queue_segments) {
        world.overflows++;
        return;
    }
    unsigned answered_ms = world.free_slot++ / SEGMENTS_PER_MS + ROUND_TRIP_MS;
    if (dice_below(&world.dice, 1000) >= world.road.losses_per_thousand) {
        world.journeys[world.begun++] = (struct journey){answered_ms, flow, (int)(offset / MSS)};
    }
}

/* No answer is lost, so one block in each tells the sender all. */
static void answer(struct net_rig *rig, struct journey journey)
{
    struct receiver *receiver = &world.receivers[journey.flow];
    receiver->has_arrived[journey.position] = true;
    while (receiver->has_arrived[receiver->next]) {
        receiver->next++;
    }
    int32_t edges[] = {journey.position * MSS, (journey.position + 1) * MSS};
    bool has_block = world.road.has_sack[journey.flow] && journey.position > receiver->next;
    rig->peer_port = PEER_PORT + journey.flow;
    rig->broker_origin = receiver->origin;
    net_rig_give(rig, net_rig_report(rig, 0, receiver->next * MSS, edges, has_block));
}

static void drive(struct road road)
{
    world = (struct world){.road = road, .dice = {1}};
    struct net_rig *rig = listening();
    for (size_t flow = 0; flow < road.flow_count; flow++) {
        rig->peer_port = PEER_PORT + flow;
        net_rig_connect(rig, road.has_sack[flow] ? HEX("020405b4 01030307 01010402") : SCALED);
        world.receivers[flow].connection = rig->connection;
        world.receivers[flow].origin = rig->broker_origin;
    }
    for (unsigned now_ms = 0; now_ms < DURATION_MS; now_ms++, rig->rig.clock.now_ms++) {
        while (world.ended < world.begun && world.journeys[world.ended].answered_ms <= now_ms) {
            answer(rig, world.journeys[world.ended++]);
        }
        for (struct receiver *each = world.receivers; each < world.receivers + road.flow_count;
             each++) {
            while (tcp_send_room(each->connection) > 0) {
                assert_true(tcp_send(rig->net, each->connection, net_rig_stream(0, MSS)));
            }
            each->counted_from = now_ms == WARM_UP_MS ? each->next : each->counted_from;
            each->last_window = each->connection->congestion_window / MSS;
        }
        net_rig_round(rig);
        for (struct segment segment; net_rig_take_segment(rig, &segment);) {
            launch(&segment, now_ms);
        }
    }
    net_rig_stop(rig);
}

static unsigned percent_of_link(size_t flow)
{
    const struct receiver *receiver = &world.receivers[flow];
    unsigned percent = 100 * (receiver->next - receiver->counted_from) /
                       ((DURATION_MS - WARM_UP_MS) * SEGMENTS_PER_MS);
    printf("queue of %u, %u in 1000 lost, flow %zu of %zu %s SACK: %u %% of the link; "
           "%.1f %% of all segments overflowed\n",
           world.road.queue_segments, world.road.losses_per_thousand, flow + 1,
           world.road.flow_count, world.road.has_sack[flow] ? "with" : "without", percent,
           100.0 * world.overflows / world.sent);
    return percent;
}

TEST(random_loss_leaves_the_link_full)
{
    drive((struct road){PATH_SEGMENTS, 5, 1, {true}});
    assert_true(percent_of_link(0) >= 90);
    drive((struct road){PATH_SEGMENTS, 5, 1, {false}});
    assert_true(percent_of_link(0) <= 40);
}

TEST(heavy_loss_is_taken_for_congestion)
{
    drive((struct road){PATH_SEGMENTS, 50, 1, {true}});
    assert_true(percent_of_link(0) >= 5);
    assert_true(world.receivers[0].last_window <= 10);
}

TEST(a_short_queue_is_not_flooded)
{
    drive((struct road){PATH_SEGMENTS / 10, 0, 1, {true}});
    assert_true(percent_of_link(0) >= 70);
    assert_true(100 * world.overflows < 3 * world.sent);
}

TEST(a_newreno_flow_beside_it_keeps_moving)
{
    for (unsigned queue = PATH_SEGMENTS / 4; queue <= 2 * PATH_SEGMENTS; queue *= 2) {
        drive((struct road){queue, 0, 2, {true, false}});
        assert_true(percent_of_link(0) >= 40);
        assert_true(percent_of_link(1) >= 5);
    }
}
