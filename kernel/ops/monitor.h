/* $SYS, the console topics, syslog and statsd. ops.c calls these as ops.h describes. */
#pragma once

#include "kernel/broker/inquiry.h"
#include "kernel/ops/ops.h"

/* NULL without memory. */
struct monitor *monitor_create(struct ops *ops);

/* For $SYS/console/in and $SYS/ask/status. */
void monitor_take(struct monitor *monitor, struct inquiry *inquiry);

uint64_t monitor_poll(struct monitor *monitor);
void monitor_halt(struct monitor *monitor);

/* NULL is ignored. */
void monitor_destroy(struct monitor *monitor);
