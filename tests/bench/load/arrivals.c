#include <math.h>
#include <stdlib.h>

#include "tests/bench/load/workloads.h"

#define PING_INTERVAL 0.1

static struct {
    double began;
    struct peer resident;
    bool resident_is_in;
    double pinged; /* 0 while no answer is owed */
    double next_ping;
} run;

static void report(const char *event)
{
    printf("%.4f %s\n", seconds_now() - run.began, event);
}

static void report_ping(void)
{
    double now = seconds_now();
    printf("%.4f ping %.4f\n", now - run.began, now - run.pinged);
}

static void on_visitors_packet(struct peer *peer, uint8_t first_byte, const uint8_t *body,
                               size_t size)
{
    (void)body, (void)size;
    report(first_byte == CONNACK ? "in" : "failed");
    peer_close(peer);
}

static void on_visitors_failure(struct peer *peer)
{
    (void)peer;
    report("failed");
}

static void on_residents_packet(struct peer *peer, uint8_t first_byte, const uint8_t *body,
                                size_t size)
{
    (void)peer, (void)body, (void)size;
    if (first_byte == PINGRESP) {
        report_ping();
    }
    run.resident_is_in = true;
    run.pinged = 0;
    run.next_ping = seconds_now() + PING_INTERVAL;
}

static void on_residents_failure(struct peer *peer)
{
    (void)peer;
    die("the client that pings has lost its connection");
}

/* Returns when the next is due. */
static double ping_if_due(void)
{
    if (run.pinged == 0 && seconds_now() >= run.next_ping) {
        run.pinged = seconds_now();
        peer_send(&run.resident, (uint8_t[]){PINGREQ, 0}, 2);
    }
    return run.pinged == 0 ? run.next_ping : INFINITY;
}

static double arrival_of(struct plan plan, size_t index)
{
    return index < plan.count ? run.began + (double)index / plan.rate : INFINITY;
}

void run_arrivals(struct swarm *swarm, struct plan plan)
{
    static const struct peer_calls visitor = {on_visitors_packet, on_visitors_failure};
    static const struct peer_calls resident = {on_residents_packet, on_residents_failure};
    struct peer *peers = allocate(plan.count, sizeof *peers);
    peer_open(&run.resident, swarm, &resident);
    while (!run.resident_is_in) {
        swarm_poll(swarm, seconds_now() + 1);
    }
    run.began = seconds_now();
    report("began");

    size_t opened = 0;
    size_t oldest = 0;
    while ((plan.stops_early ? opened : oldest) < plan.count) {
        double gives_up = oldest < opened ? arrival_of(plan, oldest) + plan.patience : INFINITY;
        swarm_poll(swarm, fmin(ping_if_due(), fmin(arrival_of(plan, opened), gives_up)));
        double now = seconds_now();
        while (arrival_of(plan, opened) <= now) {
            peer_open(&peers[opened++], swarm, &visitor);
        }
        while (oldest < opened && (peers[oldest].state == PEER_CLOSED ||
                                   arrival_of(plan, oldest) + plan.patience <= now)) {
            peer_close(&peers[oldest++]);
        }
    }
    if (run.pinged != 0) {
        report_ping(); /* it has taken at least that long */
    }
    report("ended");
    while (oldest < opened) {
        peer_close(&peers[oldest++]);
    }
    free(peers);
}
