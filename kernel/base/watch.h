/* What one core is doing, for the watchdog. Each function ignores NULL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct watch {
    const char *handler;
    uint64_t overruns;
};

/* The last handler has ended, and this one begins. The name reads as in "the timers". */
static inline void watch_enter(struct watch *watch, const char *handler)
{
    if (watch != NULL) {
        watch->handler = handler;
    }
}

/* Whether the connection that this handler works for is to be dropped. */
static inline bool watch_convicts(const struct watch *watch)
{
    return watch != NULL && watch->overruns > 0;
}
