#include "kernel/ops/timekeeper.h"

struct timekeeper {
    struct ops *ops;
};

struct timekeeper *timekeeper_create(struct ops *ops)
{
    struct timekeeper *timekeeper = heap_allocate(ops->broker->heap, sizeof *timekeeper);
    if (timekeeper != NULL) {
        timekeeper->ops = ops;
    }
    return timekeeper;
}

void timekeeper_hear_store(struct timekeeper *timekeeper __attribute__((unused)))
{
}

struct clock timekeeper_correct(const struct timekeeper *timekeeper __attribute__((unused)),
                                struct clock machine)
{
    return machine;
}

uint64_t timekeeper_poll(struct timekeeper *timekeeper __attribute__((unused)))
{
    return CLOCK_NEVER;
}

struct time_figures timekeeper_figures(const struct timekeeper *timekeeper __attribute__((unused)))
{
    return (struct time_figures){0};
}

void timekeeper_destroy(struct timekeeper *timekeeper)
{
    if (timekeeper != NULL) {
        heap_free(timekeeper->ops->broker->heap, timekeeper);
    }
}
