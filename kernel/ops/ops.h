/*
 * How an operator sees and steers the broker. It runs on core 0, beside that core's broker, and
 * reaches the other cores and the store by letters.
 */
#pragma once

#include "cfgformat/digest.h"
#include "kernel/broker/broker.h"
#include "kernel/net/net.h"

/* The owner sets the first five fields, and zeroes the rest. */
struct ops {
    struct broker *broker; /* whose `config` is the one in force */
    struct net *net;
    struct digest fingerprint; /* of the configuration in force */
    struct bytes diagnosis;    /* the JSON of diag-serve, or empty */
    letter_fn *take_step;      /* does one core's part of a step of reform.h */

    /* The machine restarts when the clock reaches this; 0 unless it has been asked to. */
    uint64_t restart_at_ms;

    /* It may serve once the first is false, unless the second has a reason not to. */
    bool is_recalling;
    struct writer refusal;
    uint8_t refusal_room[LOG_MAX_LINE_SIZE];

    struct rulebook *rulebook;
    struct control *control;
    struct timekeeper *timekeeper;
    struct monitor *monitor;
};

/* `config` must outlive it. False without memory; ops_halt() and the rest must follow either way.
 */
bool ops_start(struct ops *ops, const struct config *config);

/* After broker_run(). Returns when to call it again, unless a letter or a frame comes. */
uint64_t ops_poll(struct ops *ops);

/* Leaves time for the last answers and lines to go out. */
void ops_restart_soon(struct ops *ops);

/* Before the net is destroyed. Letters that are away still come back, until ops_destroy(). */
void ops_halt(struct ops *ops);
void ops_destroy(struct ops *ops);
