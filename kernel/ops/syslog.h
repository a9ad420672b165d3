/* The log as RFC 5424 messages, one to a datagram (RFC 5426), to observability.syslog_udp. */
#pragma once

#include "kernel/base/history.h"
#include "kernel/ops/ops.h"

/* A zeroed one starts at the oldest line of the history. */
struct syslog {
    uint64_t next_line;
    uint64_t lost_lines;
    uint64_t due_ms;
};

/* Lines wait in the history while the stack takes none. Returns when to call again. */
uint64_t syslog_poll(struct syslog *syslog, const struct ops *ops);

/* A message that does not fit is cut between two characters. */
struct bytes syslog_format(struct buffer room, struct bytes host_name,
                           const struct history_line *line);
