/*
 * How an operator sees and steers the broker. It runs on core 0, beside that core's broker, and
 * reaches the other cores and the store by letters.
 */
#pragma once

#include "cfgformat/digest.h"
#include "kernel/broker/broker.h"
#include "kernel/net/net.h"

/* The owner sets the fields up to the parts, and zeroes those. */
struct ops {
    struct broker *broker; /* whose `config` is the one in force */
    struct net *net;
    struct digest fingerprint; /* of the configuration in force */
    struct bytes diagnosis;    /* the JSON of diag-serve, or empty */

    /* The machine restarts when the clock reaches this; 0 unless it has been asked to. */
    uint64_t restart_at_ms;

    struct timekeeper *timekeeper;
    struct monitor *monitor;
};

/* False without memory. ops_destroy() must follow either way. */
bool ops_start(struct ops *ops);

/* After broker_run(). Returns when to call it again, unless a letter or a frame comes. */
uint64_t ops_poll(struct ops *ops);

/* Leaves time for the last answers and lines to go out. */
void ops_restart_soon(struct ops *ops);

/* Before the net is destroyed. Letters that are away still come back, until ops_destroy(). */
void ops_halt(struct ops *ops);
void ops_destroy(struct ops *ops);
