#include "kernel/ops/ops.h"

#include "kernel/broker/inquiry.h"
#include "kernel/ops/monitor.h"
#include "kernel/ops/questions.h"
#include "kernel/ops/timekeeper.h"

enum {
    RESTART_DELAY_MS = 500
};

bool ops_start(struct ops *ops)
{
    ops->timekeeper = timekeeper_create(ops);
    ops->monitor = monitor_create(ops);
    return ops->timekeeper != NULL && ops->monitor != NULL;
}

static void dispatch(struct ops *ops, struct inquiry *inquiry)
{
    if (bytes_equal(inquiry->topic, BYTES(TOPIC_CONSOLE_IN)) ||
        bytes_equal(inquiry->topic, BYTES(TOPIC_QUESTIONS "status"))) {
        monitor_take(ops->monitor, inquiry);
    } else {
        questions_take(ops->broker, inquiry);
    }
}

uint64_t ops_poll(struct ops *ops)
{
    for (struct inquiry *inquiry; (inquiry = inquiry_take(ops->broker)) != NULL;) {
        dispatch(ops, inquiry);
    }
    uint64_t deadline = min_of(timekeeper_poll(ops->timekeeper), monitor_poll(ops->monitor));
    return ops->restart_at_ms != 0 ? min_of(deadline, ops->restart_at_ms) : deadline;
}

void ops_restart_soon(struct ops *ops)
{
    if (ops->restart_at_ms == 0) {
        ops->restart_at_ms = ops->broker->clock->now_ms + RESTART_DELAY_MS;
    }
}

void ops_halt(struct ops *ops)
{
    if (ops->monitor != NULL) {
        monitor_halt(ops->monitor);
    }
}

void ops_destroy(struct ops *ops)
{
    monitor_destroy(ops->monitor);
    timekeeper_destroy(ops->timekeeper);
}
