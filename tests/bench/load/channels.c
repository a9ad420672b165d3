#include <stdlib.h>
#include <string.h>

#include "tests/bench/load/workloads.h"

#define WARM_UP_SHARE 0.1
#define LOST_AFTER_SECONDS 5.0

enum {
    PAYLOAD_SIZE = 64,
    JOINING_AT_ONCE = 16,
    DELAY_COUNT = 1 << 16,
};

struct stamp {
    size_t number;
    double sent;
};

struct member {
    struct peer peer; /* first, so that one converts to the other */
    struct channel *channel;
    size_t next_number; /* that a subscriber expects */
};

struct channel {
    struct member *publisher;
    char topic[PEER_MAX_FILTER_SIZE];
    size_t sent_count;
    size_t acknowledged_count;
    size_t passed_count;                    /* of the messages that no subscriber still expects */
    size_t expectants[CHANNELS_MAX_WINDOW]; /* of each of the others, by its number */
};

static struct {
    struct channels plan;
    size_t joined_count;
    size_t owed_count; /* of the deliveries and acknowledgements that may still come */
    size_t sent_count;
    size_t received_count;
    double delays[DELAY_COUNT];
} run;

static void publish(struct channel *channel)
{
    uint8_t packet[4 + PEER_MAX_FILTER_SIZE + 2 + PAYLOAD_SIZE] = {PUBLISH | run.plan.qos << 1};
    size_t topic_size = strlen(channel->topic);
    uint8_t *next = mempcpy(packet + 4, channel->topic, topic_size);
    if (run.plan.qos > 0) {
        *next++ = 1;
        *next++ = channel->sent_count % CHANNELS_MAX_WINDOW;
    }
    memcpy(next, &(struct stamp){channel->sent_count, seconds_now()}, sizeof(struct stamp));
    size_t size = next + PAYLOAD_SIZE - packet;
    packet[1] = size - 2;
    packet[3] = topic_size;
    channel->expectants[channel->sent_count++ % CHANNELS_MAX_WINDOW] = run.plan.audience;
    run.sent_count++;
    run.owed_count += run.plan.audience + run.plan.qos;
    peer_send(&channel->publisher->peer, packet, size);
}

static void fill_window(struct channel *channel)
{
    bool lags = run.plan.qos > 0 && channel->acknowledged_count < channel->passed_count;
    size_t through_count = lags ? channel->acknowledged_count : channel->passed_count;
    while (channel->sent_count < through_count + run.plan.window) {
        publish(channel);
    }
}

/* What the subscriber skips is lost, and must not keep its place in the window. */
static void take_message(struct member *member, const uint8_t *body, size_t size)
{
    struct channel *channel = member->channel;
    size_t topic_size = strlen(channel->topic);
    size_t payload_start = 2 + topic_size + 2 * run.plan.qos;
    if (size != payload_start + PAYLOAD_SIZE || memcmp(body + 2, channel->topic, topic_size) != 0) {
        die("a subscriber got what nobody published");
    }
    struct stamp stamp;
    memcpy(&stamp, body + payload_start, sizeof stamp);
    if (stamp.number < member->next_number || stamp.number >= channel->sent_count) {
        die("a subscriber got a message twice, or out of order");
    }
    run.delays[run.received_count++ % DELAY_COUNT] = seconds_now() - stamp.sent;
    for (; member->next_number <= stamp.number; member->next_number++) {
        channel->passed_count +=
            --channel->expectants[member->next_number % CHANNELS_MAX_WINDOW] == 0;
        run.owed_count--;
    }
    if (run.plan.qos > 0) {
        const uint8_t *packet_id = body + 2 + topic_size;
        peer_send(&member->peer, (uint8_t[]){PUBACK, 2, packet_id[0], packet_id[1]}, 4);
    }
}

static void on_packet(struct peer *peer, uint8_t first_byte, const uint8_t *body, size_t size)
{
    struct member *member = (struct member *)peer;
    struct channel *channel = member->channel;
    bool is_publisher = member == channel->publisher;
    if (first_byte == CONNACK && !is_publisher) {
        peer_subscribe(peer, channel->topic, run.plan.qos);
    } else if (first_byte == CONNACK ||
               (first_byte == SUBACK && size == 3 && body[2] == run.plan.qos)) {
        run.joined_count++;
    } else if (first_byte == (PUBLISH | run.plan.qos << 1) && !is_publisher) {
        take_message(member, body, size);
    } else if (first_byte == PUBACK && is_publisher && size == 2 &&
               body[1] == channel->acknowledged_count % CHANNELS_MAX_WINDOW) {
        channel->acknowledged_count++;
        run.owed_count--;
    } else {
        die("a subscription was refused, or a client got a packet out of turn");
    }
}

static void on_failure(struct peer *peer)
{
    (void)peer;
    die("a client was refused, or has lost its connection");
}

static void join(struct swarm *swarm, const struct roster *roster, struct member *members)
{
    static const struct peer_calls calls = {on_packet, on_failure};
    for (size_t opened = 0; run.joined_count < roster->count; swarm_await(swarm)) {
        for (; opened < roster->count && opened - run.joined_count < JOINING_AT_ONCE; opened++) {
            peer_open_as(&members[opened].peer, swarm, &calls, &roster->logins[opened]);
        }
    }
}

/* Then waits for what is under way. */
static void publish_for(struct swarm *swarm, struct channel *channels, double seconds)
{
    double until = seconds_now() + seconds;
    while (seconds_now() < until) {
        /* Not as packets come: a subscriber that always had more would keep the others waiting. */
        for (size_t i = 0; i < run.plan.count; i++) {
            fill_window(&channels[i]);
        }
        swarm_poll(swarm, until);
    }
    while (run.owed_count > 0 && swarm_poll(swarm, seconds_now() + LOST_AFTER_SECONDS)) {
    }
}

void run_channels(struct swarm *swarm, const struct roster *roster, struct channels plan)
{
    struct channel *channels = allocate(plan.count, sizeof *channels);
    struct member *members = allocate(roster->count, sizeof *members);
    run.plan = plan;
    for (size_t i = 0; i < roster->count; i++) {
        members[i].channel = &channels[i % plan.count];
    }
    for (size_t i = 0; i < plan.count; i++) {
        channels[i].publisher = &members[i];
        snprintf(channels[i].topic, sizeof channels[i].topic, "devices/" ROSTER_NAME "/data", i);
    }
    join(swarm, roster, members);
    publish_for(swarm, channels, WARM_UP_SHARE * plan.seconds);
    size_t uncounted = run.received_count;
    pause_at("ready");

    double began = seconds_now();
    publish_for(swarm, channels, plan.seconds);
    printf(
        "count %zu\nseconds %.6f\nlost %zu\ndelay %.9f\n", run.received_count - uncounted,
        seconds_now() - began, run.sent_count * plan.audience - run.received_count,
        median_of(run.delays, run.received_count < DELAY_COUNT ? run.received_count : DELAY_COUNT));
    pause_at("done");
    for (size_t i = 0; i < roster->count; i++) {
        peer_close(&members[i].peer);
    }
    free(members);
    free(channels);
}
