#include <stdlib.h>
#include <string.h>

#include "tests/bench/load/workloads.h"

#define REPORT_INTERVAL 0.1
#define PREFIX "devices/device/"

enum {
    PAYLOAD_SIZE = 100,
    TOPIC_DIGITS = 9,
    TOPIC_SIZE = sizeof PREFIX - 1 + TOPIC_DIGITS,
    BODY_SIZE = 2 + TOPIC_SIZE + 2 + PAYLOAD_SIZE,
    WAIT_COUNT = 1 << 16,
    QOS_1 = 0x02,
    RETAIN = 0x01,
};

struct publisher {
    struct peer peer; /* first, so that one converts to the other */
    double sent;
};

static struct {
    struct flow flow;
    size_t ready_count;
    size_t sent_count;
    size_t acknowledged_count;
    size_t received_count;
    double waits[WAIT_COUNT];
} run;

static void publish(struct publisher *publisher)
{
    uint8_t packet[3 + BODY_SIZE] = {PUBLISH | QOS_1 | (run.flow.is_retained ? RETAIN : 0),
                                     128 + BODY_SIZE % 128, BODY_SIZE / 128, 0, TOPIC_SIZE};
    uint8_t *topic = packet + 5;
    uint8_t *packet_id = topic + TOPIC_SIZE;
    snprintf((char *)topic, TOPIC_SIZE + 1, PREFIX "%0*zu", TOPIC_DIGITS,
             run.sent_count % run.flow.topic_count);
    packet_id[1] = 1;
    /* No two are alike, so that no broker may skip a write. */
    memcpy(packet_id + 2, &run.sent_count, sizeof run.sent_count);
    run.sent_count++;
    publisher->sent = seconds_now();
    peer_send(&publisher->peer, packet, sizeof packet);
}

static void on_publishers_packet(struct peer *peer, uint8_t first_byte, const uint8_t *body,
                                 size_t size)
{
    (void)body, (void)size;
    struct publisher *publisher = (struct publisher *)peer;
    if (first_byte == CONNACK) {
        run.ready_count++;
    } else if (first_byte == PUBACK) {
        run.waits[run.acknowledged_count++ % WAIT_COUNT] = seconds_now() - publisher->sent;
        publish(publisher);
    }
}

static void on_subscribers_packet(struct peer *peer, uint8_t first_byte, const uint8_t *body,
                                  size_t size)
{
    if (first_byte == CONNACK) {
        peer_subscribe(peer, PREFIX "#", 1);
    } else if (first_byte == SUBACK && size == 3 && body[2] == 1) {
        run.ready_count++;
    } else if (first_byte == (PUBLISH | QOS_1) && size == BODY_SIZE) {
        const uint8_t *packet_id = body + 2 + TOPIC_SIZE;
        run.received_count++;
        peer_send(peer, (uint8_t[]){PUBACK, 2, packet_id[0], packet_id[1]}, 4);
    } else {
        die("the subscriber was refused, or got what nobody published");
    }
}

static void on_failure(struct peer *peer)
{
    (void)peer;
    die("a client has lost its connection");
}

static size_t through_count(void)
{
    bool lags = !run.flow.is_retained && run.received_count < run.acknowledged_count;
    return lags ? run.received_count : run.acknowledged_count;
}

static double median_wait(void)
{
    size_t count = run.acknowledged_count < WAIT_COUNT ? run.acknowledged_count : WAIT_COUNT;
    return median_of(run.waits, count);
}

void run_messages(struct swarm *swarm, struct flow flow)
{
    static const struct peer_calls publishing = {on_publishers_packet, on_failure};
    static const struct peer_calls subscribing = {on_subscribers_packet, on_failure};
    static struct peer subscriber;
    struct publisher *publishers = allocate(flow.publisher_count, sizeof *publishers);
    run.flow = flow;
    if (!flow.is_retained) {
        peer_open_persistent(&subscriber, swarm, &subscribing);
    }
    for (size_t i = 0; i < flow.publisher_count; i++) {
        peer_open(&publishers[i].peer, swarm, &publishing);
    }
    while (run.ready_count < flow.publisher_count + !flow.is_retained) {
        swarm_poll(swarm, seconds_now() + 1);
    }

    double began = seconds_now();
    for (size_t i = 0; i < flow.publisher_count; i++) {
        publish(&publishers[i]);
    }
    while (seconds_now() < began + flow.seconds) {
        double due = seconds_now() + REPORT_INTERVAL;
        while (seconds_now() < due) {
            swarm_poll(swarm, due);
        }
        printf("%.4f through %zu\n", seconds_now() - began, through_count());
    }
    printf("%.4f wait %.6f\n", seconds_now() - began, median_wait());
    peer_close(&subscriber);
    for (size_t i = 0; i < flow.publisher_count; i++) {
        peer_close(&publishers[i].peer);
    }
    free(publishers);
}
