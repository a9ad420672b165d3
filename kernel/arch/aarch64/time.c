/* The generic timer's virtual count tells the time, the same on all cores, and is the alarm. */
#include "kernel/arch/aarch64/time.h"

#include "cfgformat/text.h"
#include "kernel/arch/aarch64/clock.h"
#include "kernel/arch/aarch64/cores.h"
#include "kernel/arch/aarch64/gic.h"
#include "kernel/arch/aarch64/psci.h"
#include "kernel/arch/aarch64/registers.h"
#include "kernel/arch/aarch64/traps.h"
#include "kernel/arch/bare/alarm.h"
#include "kernel/arch/bare/ticker.h"
#include "kernel/arch/platform.h"

enum {
    MS_PER_SECOND = 1000,
    MAX_SLEEP_MS = 1000 * 1000
};

static uint64_t ticks_per_second; /* 0 before the start */
static uint64_t first_ticks;
static uint64_t entry_ticks;

/* From EL2, launch.S will make the virtual count equal the physical one. */
void time_note_entry(void)
{
    bool is_at_el2 = SYSTEM_READ(CurrentEL) >> 2 == 2;
    entry_ticks = is_at_el2 ? SYSTEM_READ(cntpct_el0) : SYSTEM_READ(cntvct_el0);
}

static uint64_t elapsed_ticks(void)
{
    __asm__ volatile("isb"); /* or the count may be read ahead of its turn */
    return SYSTEM_READ(cntvct_el0) - first_ticks;
}

bool platform_start_time(struct writer *why)
{
    if (SYSTEM_READ(cntfrq_el0) == 0) {
        return refuse(why, "the firmware has not set the generic timer's frequency");
    }
    if (!gic_start(why)) {
        return false;
    }
    clock_start();
    first_ticks = SYSTEM_READ(cntvct_el0);
    ticks_per_second = SYSTEM_READ(cntfrq_el0);
    return true;
}

uint64_t platform_now_ms(void)
{
    cores_halt_if_stopped();
    uint64_t ticks = elapsed_ticks();
    return ticks / ticks_per_second * MS_PER_SECOND +
           ticks % ticks_per_second * MS_PER_SECOND / ticks_per_second;
}

uint64_t platform_us_since_entry(void)
{
    return (SYSTEM_READ(cntvct_el0) - entry_ticks) * 1000 * MS_PER_SECOND / ticks_per_second;
}

uint64_t platform_ticks(void)
{
    return elapsed_ticks();
}

uint64_t alarm_ticks_per_ms(void)
{
    return ticks_per_second / MS_PER_SECOND;
}

void alarm_set(uint64_t ticks)
{
    SYSTEM_WRITE(cntv_cval_el0, SYSTEM_READ(cntvct_el0) + ticks);
    SYSTEM_WRITE(cntv_ctl_el0, TIMER_ON);
}

void alarm_cancel(void)
{
    SYSTEM_WRITE(cntv_ctl_el0, TIMER_OFF);
}

void alarm_admit(void)
{
    gic_signal_only_timer(true);
    __asm__ volatile("msr daifclr, #2" : : : "memory");
}

void alarm_shut_out(void)
{
    __asm__ volatile("msr daifset, #2" : : : "memory");
    gic_signal_only_timer(false);
}

/* The timer's interrupt is a level, which must fall before it is dismissed. */
static void dismiss_interrupts(void)
{
    alarm_cancel();
    gic_dismiss_pending();
    cores_halt_if_stopped();
}

void traps_take_interrupt(void)
{
    dismiss_interrupts();
    ticker_interrupt();
}

void platform_sleep_until(uint64_t deadline_ms)
{
    uint64_t now_ms = platform_now_ms();
    if (deadline_ms <= now_ms) {
        return;
    }
    ticker_lend_alarm();
    alarm_set(min_of(deadline_ms - now_ms, MAX_SLEEP_MS) * ticks_per_second / MS_PER_SECOND);
    __asm__ volatile("dsb sy; wfi" : : : "memory");
    dismiss_interrupts();
    ticker_start_over();
}

void platform_reset_after(uint64_t delay_ms)
{
    ticker_stop();
    if (ticks_per_second != 0) {
        uint64_t deadline_ms = platform_now_ms() + delay_ms;
        while (platform_now_ms() < deadline_ms) {
            platform_sleep_until(deadline_ms);
        }
        psci_reset();
    }
    platform_halt();
}

void platform_power_off(void)
{
    psci_power_off();
    platform_halt();
}
