/* How far one date is from another, and the log's words for it: "2.500 s ahead of". */
#pragma once

#include <inttypes.h>
#include <stdbool.h>

struct span {
    uint64_t size_ms;
    bool is_ahead;
};

static inline struct span span_of(int64_t difference_ms)
{
    return (struct span){difference_ms < 0 ? -difference_ms : difference_ms, difference_ms >= 0};
}

#define SPAN_FORMAT "%" PRIu64 ".%03" PRIu64 " s %s"
#define SPAN_ARG(span) \
    (span).size_ms / 1000, (span).size_ms % 1000, (span).is_ahead ? "ahead of" : "behind"
