/* The metrics under $SYS/broker/, and the report of diag-serve. */
#pragma once

#include "kernel/broker/notices.h"
#include "kernel/ops/metrics.h"

struct sys_topics {
    struct noticeboard board;
    const struct ops *ops;
    const struct census *census; /* NULL until the first refresh */
    size_t next;
    bool is_publishing;
};

/* For a zeroed one. */
void sys_topics_open(struct sys_topics *topics, const struct ops *ops);

/* The census must stay as it is until the next call. */
void sys_topics_refresh(struct sys_topics *topics, const struct census *census);

/* Publishes some of what is due. Returns when to call again, unless a letter comes. */
uint64_t sys_topics_poll(struct sys_topics *topics);
