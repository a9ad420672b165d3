#include "kernel/arch/bare/ticker.h"

#include "kernel/arch/bare/alarm.h"
#include "kernel/arch/platform.h"

enum {
    CACHE_LINE_SIZE = 64
};

static struct ticker {
    _Alignas(CACHE_LINE_SIZE) uint64_t period; /* 0 while it is off */
    uint64_t since;
} tickers[PLATFORM_MAX_CORES];

static struct ticker *own_ticker(void)
{
    return &tickers[platform_core_index()];
}

/* The margin is for an alarm that is a little faster than the counter, and would come twice. */
static void set_alarm(const struct ticker *ticker)
{
    uint64_t elapsed = min_of(platform_ticks() - ticker->since, ticker->period);
    alarm_set(ticker->period - elapsed + ticker->period / 64);
}

void platform_start_ticks(unsigned period_ms)
{
    own_ticker()->period = period_ms * alarm_ticks_per_ms();
    ticker_start_over();
}

void ticker_lend_alarm(void)
{
    if (own_ticker()->period != 0) {
        alarm_shut_out();
    }
}

void ticker_go_on(void)
{
    const struct ticker *ticker = own_ticker();
    if (ticker->period == 0) {
        alarm_cancel();
        return;
    }
    set_alarm(ticker);
    alarm_admit();
}

void ticker_start_over(void)
{
    own_ticker()->since = platform_ticks();
    ticker_go_on();
}

void ticker_stop(void)
{
    ticker_lend_alarm();
    own_ticker()->period = 0;
}

/* Each tick sets the next, so none pile up during a stall. A counter set back makes a late one. */
void ticker_interrupt(void)
{
    struct ticker *ticker = own_ticker();
    uint64_t elapsed = platform_ticks() - ticker->since;
    if (elapsed >= ticker->period) {
        ticker->since += elapsed;
        kernel_tick(elapsed > ticker->period + ticker->period / 2);
    }
    set_alarm(ticker);
}
