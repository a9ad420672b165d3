#include "kernel/ops/ops.h"

#include "kernel/ops/control.h"
#include "kernel/ops/monitor.h"
#include "kernel/ops/questions.h"
#include "kernel/ops/recall.h"
#include "kernel/ops/timekeeper.h"

enum {
    RESTART_DELAY_MS = 500
};

bool ops_start(struct ops *ops, const struct config *config)
{
    struct heap *heap = ops->broker->heap;
    ops->refusal = writer_of(BUFFER_OF(ops->refusal_room));
    ops->rulebook = rulebook_create(heap, config, BYTES(""));
    ops->control = heap_allocate(heap, sizeof *ops->control);
    if (ops->control != NULL) {
        control_init(ops->control, ops);
    }
    ops->timekeeper = timekeeper_create(ops);
    ops->monitor = monitor_create(ops);
    if (ops->broker->ledger.has_database) {
        recall_begin(ops);
    }
    return ops->rulebook != NULL && ops->control != NULL && ops->timekeeper != NULL &&
           ops->monitor != NULL;
}

static void dispatch(struct ops *ops, struct inquiry *inquiry)
{
    if (bytes_equal(inquiry->topic, BYTES(TOPIC_CONTROL))) {
        control_take(ops->control, inquiry);
    } else if (bytes_equal(inquiry->topic, BYTES(TOPIC_CONSOLE_IN)) ||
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
    control_poll(ops->control);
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
    if (ops->control != NULL) {
        control_halt(ops->control);
    }
    if (ops->monitor != NULL) {
        monitor_halt(ops->monitor);
    }
}

void ops_destroy(struct ops *ops)
{
    monitor_destroy(ops->monitor);
    timekeeper_destroy(ops->timekeeper);
    if (ops->broker != NULL) {
        heap_free(ops->broker->heap, ops->control);
        heap_free(ops->broker->heap, ops->rulebook);
    }
}
