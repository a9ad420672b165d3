/* Gives each core a watch (base/watch.h), and the platform's ticks and reset. */
#pragma once

#include "kernel/base/watch.h"

/* On core 0, once the cores are counted. Returns one watch for each, by its number. */
struct watch *watchdog_prepare(const struct config *config, const struct pool *pool);

/* On each core, just before its loop. */
void watchdog_start(unsigned core);
