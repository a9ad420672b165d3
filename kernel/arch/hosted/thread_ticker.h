/*
 * A signal for each so many milliseconds that one thread has spent on a processor. So a thread that
 * sleeps, is stopped or waits for its turn gets none.
 */
#pragma once

#include <time.h>

#include "cfgformat/writer.h"

struct thread_ticker {
    /* The caller sets these. `tick` runs in a signal handler, on that thread. */
    unsigned period_ms;
    void (*tick)(struct thread_ticker *ticker);

    timer_t timer;
};

/* Both on the thread itself. */
bool thread_ticker_start(struct thread_ticker *ticker, struct writer *why);
void thread_ticker_stop(struct thread_ticker *ticker);
