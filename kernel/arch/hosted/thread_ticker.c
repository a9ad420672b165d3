#include "kernel/arch/hosted/thread_ticker.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cfgformat/text.h"

enum {
    /* Debuggers pass it on in silence, and one that is pending at an exec is ignored. */
    TICK_SIGNAL = SIGURG,
    NS_PER_MS = 1000000
};

static _Thread_local struct thread_ticker *own_ticker;

/* Linux looks at such a timer only on its own ticks, so a periodic one could come early. */
static void set_timer(const struct thread_ticker *ticker)
{
    struct itimerspec once = {.it_value.tv_nsec = (long)ticker->period_ms * NS_PER_MS};
    timer_settime(ticker->timer, 0, &once, NULL);
}

static void on_signal(int signal __attribute__((unused)))
{
    int error = errno;
    if (own_ticker != NULL) {
        own_ticker->tick(own_ticker);
        set_timer(own_ticker);
    }
    errno = error;
}

bool thread_ticker_start(struct thread_ticker *ticker, struct writer *why)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = gettid(); /* sigev_notify_thread_id, which glibc 2.36 lacks */
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &ticker->timer) != 0) {
        return refuse(why, "cannot make a timer: %s", strerror(errno));
    }
    own_ticker = ticker;
    sigaction(TICK_SIGNAL, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
              NULL);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, TICK_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL); /* an exec from the handler leaves it blocked */
    set_timer(ticker);
    return true;
}

void thread_ticker_stop(struct thread_ticker *ticker)
{
    if (own_ticker == ticker) {
        own_ticker = NULL;
        timer_delete(ticker->timer);
    }
}
