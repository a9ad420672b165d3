/* The date that the broker goes by: the machine's, corrected by SNTP, and never below the floor. */
#pragma once

#include "kernel/ops/ops.h"

/* NULL without memory. No other core runs yet. */
struct timekeeper *timekeeper_create(struct ops *ops);

/* Once the store's floor has been read, and still before any other core runs. Repeats do nothing.
 */
void timekeeper_hear_store(struct timekeeper *timekeeper);

/* Any core may call it, with what it has read from the machine. */
struct clock timekeeper_correct(struct timekeeper *timekeeper, struct clock machine);

/* Returns when to call it again, unless a frame comes. */
uint64_t timekeeper_poll(struct timekeeper *timekeeper);

struct time_figures {
    bool is_synchronised; /* the servers were followed when they were last asked */
    int64_t offset_ms;    /* of the date in force from the machine's own */
};

struct time_figures timekeeper_figures(const struct timekeeper *timekeeper);

/* NULL is ignored. The net is gone by then. */
void timekeeper_destroy(struct timekeeper *timekeeper);
