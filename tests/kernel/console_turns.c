/*
 * In a release only core 0 writes to the console, so it has no lock. The test kernel reports from
 * any core. The linker puts this in front of console_write_line(), and their lines stay whole.
 */
#include <stdatomic.h>

#include "kernel/main/console.h"

enum {
    PATIENCE_MS = 5000 /* the watchdog speaks after it has stopped the cores, mid-line or not */
};

static atomic_bool is_taken;

static void await_turn(void)
{
    uint64_t deadline_ms = platform_now_ms() + PATIENCE_MS;
    while (atomic_exchange(&is_taken, true) && platform_now_ms() < deadline_ms) {
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
typeof(console_write_line) __real_console_write_line, __wrap_console_write_line;

void __wrap_console_write_line(struct log *log, struct bytes line)
{
    /* The first lines come before there is a clock, but also before there is a second core. */
    if (atomic_exchange(&is_taken, true)) {
        await_turn();
    }
    __real_console_write_line(log, line);
    is_taken = false;
}
/* NOLINTEND(bugprone-reserved-identifier) */
