/* The one list of metrics, from which $SYS, statsd and the status derive. */
#pragma once

#include "kernel/ops/census.h"

enum {
    METRIC_MAX_NAME_SIZE = 96
};

enum metric_kind {
    METRIC_ABSENT,  /* for now, on this machine */
    METRIC_COUNTER, /* since the boot */
    METRIC_GAUGE,
    METRIC_SECONDS,
    METRIC_LOAD, /* in hundredths */
    METRIC_TEXT,
};

struct metric {
    enum metric_kind kind;
    char name[METRIC_MAX_NAME_SIZE]; /* its topic, after $SYS/broker/ */
    int64_t number;
    const char *text; /* in the census */
};

/* False beyond the last. An index means the same metric in every census of a machine. */
bool metrics_read(const struct census *census, size_t index, struct metric *out);

/* The bare number or text. */
void metric_write_value(struct writer *out, const struct metric *metric);

/* One flat object, with the metrics' names as keys. */
void metrics_write_json(struct writer *out, const struct census *census);

enum {
    METRICS_INTERVAL_MS = 10 * 1000
};

/* Once in each interval: takes what has happened since `earlier` into the moving averages. */
void metrics_average_loads(struct census *census, const struct census *earlier);
