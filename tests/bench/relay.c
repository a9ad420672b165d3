/*
 * path-relay: a bad path between two TUN devices, for kernels without netem. Each direction has a
 * bottleneck with a drop-tail queue, then random loss, then a fixed delay. It runs until killed.
 */
#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_PACKET_SIZE = 1500,
    MAX_PACKETS = 1 << 14, /* under way in one direction */
    DIRECTIONS = 2,
};

/* Packets that are due this close together leave together, to save waking for each. */
#define GRAIN_S 200e-6

static const char usage[] =
    "usage: path-relay DESCRIPTOR DESCRIPTOR DELAY_S LOSS BITS_PER_SECOND QUEUE_S SEED\n";

struct packet {
    double due_s;
    size_t size;
    char data[MAX_PACKET_SIZE];
};

struct direction {
    int from;
    int to;
    unsigned short dice[3];
    double busy_until_s;
    size_t taken;
    size_t given;
    struct packet packets[MAX_PACKETS];
};

static struct {
    double delay_s;
    double loss;
    double bits_per_second;
    double queue_s;
} path;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool survives(struct direction *direction, struct packet *packet)
{
    double now_s = seconds_now();
    double start_s = direction->busy_until_s > now_s ? direction->busy_until_s : now_s;
    if (start_s - now_s > path.queue_s) {
        return false;
    }
    direction->busy_until_s = start_s + 8.0 * (double)packet->size / path.bits_per_second;
    packet->due_s = direction->busy_until_s + path.delay_s;
    return erand48(direction->dice) >= path.loss;
}

static void take_packets(struct direction *direction)
{
    for (;;) {
        struct packet *packet = &direction->packets[direction->taken % MAX_PACKETS];
        ssize_t size = read(direction->from, packet->data, sizeof packet->data);
        if (size < 0 && errno == EAGAIN) {
            return;
        }
        if (size <= 0) {
            perror("path-relay: cannot read a device");
            exit(1);
        }
        packet->size = size;
        bool has_room = direction->taken + 1 - direction->given < MAX_PACKETS;
        direction->taken += has_room && survives(direction, packet);
    }
}

/* Returns how long it is until the next one is due; a second if there is none. */
static double give_packets(struct direction *direction)
{
    for (; direction->given < direction->taken; direction->given++) {
        const struct packet *packet = &direction->packets[direction->given % MAX_PACKETS];
        double wait_s = packet->due_s - seconds_now();
        if (wait_s > 0) {
            return wait_s > GRAIN_S ? wait_s : GRAIN_S;
        }
        if (write(direction->to, packet->data, packet->size) < 0) {
            perror("path-relay: cannot write to a device");
            exit(1);
        }
    }
    return 1;
}

int main(int count, char **arguments)
{
    static struct direction directions[DIRECTIONS];
    if (count != 8) {
        fputs(usage, stderr);
        return 2;
    }
    path.delay_s = strtod(arguments[3], NULL);
    path.loss = strtod(arguments[4], NULL);
    path.bits_per_second = strtod(arguments[5], NULL);
    path.queue_s = strtod(arguments[6], NULL);
    struct pollfd devices[DIRECTIONS];
    for (int i = 0; i < DIRECTIONS; i++) {
        directions[i].from = directions[1 - i].to = (int)strtol(arguments[1 + i], NULL, 10);
        directions[i].dice[1] = i;
        directions[i].dice[2] = strtol(arguments[7], NULL, 10);
        devices[i] = (struct pollfd){directions[i].from, .events = POLLIN};
    }
    for (;;) {
        double wait_s = 0.5;
        for (int i = 0; i < DIRECTIONS; i++) {
            take_packets(&directions[i]);
            double next_s = give_packets(&directions[i]);
            wait_s = next_s < wait_s ? next_s : wait_s;
        }
        ppoll(devices, DIRECTIONS, &(struct timespec){.tv_nsec = (long)(wait_s * 1e9)}, NULL);
    }
}
