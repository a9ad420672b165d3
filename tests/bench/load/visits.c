#include <stdlib.h>

#include "tests/bench/load/workloads.h"

static struct {
    bool stays;
    size_t done_count;
} run;

static void on_packet(struct peer *peer, uint8_t first_byte, const uint8_t *body, size_t size)
{
    if (first_byte == CONNACK && run.stays) {
        char filter[PEER_MAX_FILTER_SIZE];
        snprintf(filter, sizeof filter, "devices/%s/cmd/#", peer->login->name);
        peer_subscribe(peer, filter, 1);
    } else if (first_byte == CONNACK) {
        run.done_count++;
        peer_send(peer, (uint8_t[]){DISCONNECT, 0}, 2);
        peer_close(peer);
    } else if (first_byte == SUBACK && size == 3 && body[2] == 1) {
        run.done_count++;
    } else {
        die("a subscription was refused, or a client got what nobody published");
    }
}

static void on_failure(struct peer *peer)
{
    (void)peer;
    die("a client was refused, or has lost its connection");
}

void run_visits(struct swarm *swarm, const struct roster *roster, struct visits visits)
{
    static const struct peer_calls calls = {on_packet, on_failure};
    struct peer *peers = allocate(roster->count, sizeof *peers);
    const size_t ends[] = {visits.uncounted, roster->count};
    size_t opened = 0;
    run.stays = visits.stays;
    for (size_t part = 0; part < 2; part++) {
        double began = seconds_now();
        while (run.done_count < ends[part]) {
            for (; opened < ends[part] && opened - run.done_count < visits.at_once; opened++) {
                peer_open_as(&peers[opened], swarm, &calls, &roster->logins[opened]);
            }
            swarm_await(swarm);
        }
        if (part == 0) {
            pause_at("ready");
        } else {
            printf("count %zu\nseconds %.6f\n", roster->count - visits.uncounted,
                   seconds_now() - began);
            pause_at("done");
        }
    }
    for (size_t i = 0; i < opened; i++) {
        peer_close(&peers[i]);
    }
    free(peers);
}
