#include "kernel/ops/monitor.h"

struct monitor {
    struct ops *ops;
};

struct monitor *monitor_create(struct ops *ops)
{
    struct monitor *monitor = heap_allocate(ops->broker->heap, sizeof *monitor);
    if (monitor != NULL) {
        monitor->ops = ops;
    }
    return monitor;
}

void monitor_take(struct monitor *monitor, struct inquiry *inquiry)
{
    inquiry_end(monitor->ops->broker, inquiry);
}

uint64_t monitor_poll(struct monitor *monitor __attribute__((unused)))
{
    return CLOCK_NEVER;
}

void monitor_halt(struct monitor *monitor __attribute__((unused)))
{
}

void monitor_destroy(struct monitor *monitor)
{
    if (monitor != NULL) {
        heap_free(monitor->ops->broker->heap, monitor);
    }
}
