/*
 * Any number of MQTT 3.1.1 devices before a stand, each at its own address and subscribed to
 * devices/NAME/cmd/#. Each packet is a record and a segment of its own.
 *
 * Joining, pinging and commanding only queue frames. After a few dozen, call fleet_settle().
 */
#pragma once

#include "tests/bench/simulator/stand.h"

enum {
    FLEET_KEEP_ALIVE_S = 60,
    FLEET_SHORTEST_NAME = 14,
    FLEET_LONGEST_NAME = 64
};

struct fleet {
    struct stand stand;
    size_t name_size; /* these two may be set before the first joins */
    bool has_wills;

    size_t count;
    size_t awaited; /* packets that the broker owes */
    struct device *devices;
};

struct fleet *fleet_create(struct bytes blob, unsigned core_count, size_t capacity);

/* Time passes, and no device sends anything. */
void fleet_idle(struct fleet *fleet, unsigned seconds);

/* The next device connects and subscribes. */
void fleet_join(struct fleet *fleet);

void fleet_ping(struct fleet *fleet, size_t index);

/* 64 bytes at QoS 1. */
void fleet_command(struct fleet *fleet, size_t sender, size_t receiver);

/* Until all is answered and acknowledged. Gives up if anything is lost, or comes unasked. */
void fleet_settle(struct fleet *fleet, struct stopwatch *stopwatch);
