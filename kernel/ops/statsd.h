/* The metrics as statsd lines, to observability.metrics_udp. */
#pragma once

#include "kernel/ops/metrics.h"

/*
 * Fills one datagram with whole lines, from the metric at `*index` on, and moves that on. Counters
 * are sent as their growth since `earlier`. False if there were no more.
 */
bool statsd_write(struct writer *out, const struct census *census, const struct census *earlier,
                  size_t *index);

/* Sends them all. Returns how many datagrams the stack did not take. */
uint64_t statsd_send(struct net *net, struct bytes endpoint, const struct census *census,
                     const struct census *earlier);
