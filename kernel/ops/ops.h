/*
 * How an operator sees and steers the broker. It runs on core 0, beside that core's broker, and
 * reaches the other cores and the store by letters. Its owner calls these in order, and the last
 * two whether or not the first two have failed.
 */
#pragma once

#include "kernel/broker/broker.h"
#include "kernel/net/net.h"
#include "kernel/ops/heritage.h"

struct ops {
    /* The owner sets these before ops_prepare(), and zeroes the rest; */
    struct heap *heap;
    struct heritage heritage; /* whose memory is the ops' from then on */
    struct bytes diagnosis;   /* the JSON of diag-serve, or empty */
    letter_fn *take_step;     /* does one core's part of a step of reform.h */

    /* and these before ops_start(). */
    struct broker *broker; /* whose `config` is the one in force */
    struct net *net;

    /* The machine restarts when the clock reaches this; 0 unless it has been asked to. */
    uint64_t restart_at_ms;

    struct enrolment *enrolment; /* or NULL */
    struct rulebook *rulebook;
    struct control *control;
    struct timekeeper *timekeeper;
    struct monitor *monitor;
};

/* The configuration for the cores to start with. NULL without memory. */
const struct config *ops_prepare(struct ops *ops, struct csprng *random);

/* False without memory. */
bool ops_start(struct ops *ops);

/* After broker_run(). Returns when to call it again, unless a letter or a frame comes. */
uint64_t ops_poll(struct ops *ops);

/* Before the net is destroyed. Letters that are away still come back, until ops_destroy(). */
void ops_halt(struct ops *ops);
void ops_destroy(struct ops *ops);

/* Leaves time for the last answers and lines to go out. */
void ops_restart_soon(struct ops *ops);

void ops_announce_fingerprint(struct log *log, const struct blob *blob);
