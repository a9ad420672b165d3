#include "kernel/main/watchdog.h"

#include "kernel/main/console.h"
#include "kernel/main/cores.h"

enum {
    RESET_DELAY_MS = 1000 /* for the line to leave the serial port */
};

static struct watch watches[PLATFORM_MAX_CORES];
static struct watch *watch_by_index[PLATFORM_MAX_CORES];

/* The core's own log may be in the middle of a line, or lead to a core that is stuck. */
static void reset(struct bytes why)
{
    platform_stop_other_cores();
    struct log last_words = {.sink = console_write_line};
    log_announce(&last_words, "%.*s; restarting", BYTES_ARG(why));
    platform_reset_after(RESET_DELAY_MS);
}

/* The cores check on each other in a ring: while any runs, one of the stuck is noticed. */
struct watch *watchdog_prepare(const struct config *config, const struct pool *pool)
{
    unsigned count = cores_count();
    for (unsigned core = 0; core < count; core++) {
        struct watch *neighbour = count > 1 ? &watches[(core + 1) % count] : NULL;
        watch_init(&watches[core], &(struct watch_setting){config, core, pool, neighbour, reset});
    }
    return watches;
}

void watchdog_start(unsigned core)
{
    watch_by_index[platform_core_index()] = &watches[core];
    platform_start_ticks(WATCH_TICK_MS);
}

void kernel_tick(bool is_late)
{
    watch_tick(watch_by_index[platform_core_index()], is_late);
}
