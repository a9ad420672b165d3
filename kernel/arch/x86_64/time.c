/* The time stamp counter tells the time, and the APIC's timer is the alarm. */
#include "kernel/arch/x86_64/time.h"

#include "cfgformat/text.h"
#include "kernel/arch/bare/alarm.h"
#include "kernel/arch/bare/ticker.h"
#include "kernel/arch/platform.h"
#include "kernel/arch/x86_64/apic.h"
#include "kernel/arch/x86_64/calibration.h"
#include "kernel/arch/x86_64/cpu.h"
#include "kernel/arch/x86_64/memory.h"
#include "kernel/arch/x86_64/segments.h"
#include "kernel/arch/x86_64/traps.h"

enum {
    CACHE_LINE_SIZE = 64,
    RESET_CONTROL_PORT = 0xcf9,
    RESET_WHOLE_MACHINE = 0x06
};

uint64_t time_entry_ticks;

static struct calibration rates;
static bool started;

/* All cores count from one reading: a hypervisor keeps their counters in step. */
static struct count {
    _Alignas(CACHE_LINE_SIZE) uint64_t last_ticks;
    uint64_t elapsed_ticks;
} counts[PLATFORM_MAX_CORES];

bool platform_start_time(struct writer *why)
{
    if (!apic_start(why)) {
        return false;
    }
    if (!calibration_measure(memory_board()->pm_timer, &rates)) {
        return refuse(why, "there is no working 8254 or ACPI timer to measure the clock against");
    }
    uint64_t ticks = cpu_ticks();
    for (size_t core = 0; core < COUNT_OF(counts); core++) {
        counts[core].last_ticks = ticks;
    }
    started = true;
    return true;
}

/* Only forward steps count: a migration to another host may set the counter back. */
uint64_t platform_now_ms(void)
{
    uint64_t ticks = cpu_ticks();
    struct count *count = &counts[platform_core_index()];
    count->elapsed_ticks += ticks - min_of(ticks, count->last_ticks);
    count->last_ticks = ticks;
    return count->elapsed_ticks / rates.cpu_ticks_per_ms;
}

uint64_t platform_us_since_entry(void)
{
    return (cpu_ticks() - time_entry_ticks) * 1000 / rates.cpu_ticks_per_ms;
}

uint64_t platform_ticks(void)
{
    return cpu_ticks();
}

uint32_t time_apic_ticks_per_ms(void)
{
    return rates.apic_ticks_per_ms;
}

uint64_t alarm_ticks_per_ms(void)
{
    return rates.cpu_ticks_per_ms;
}

void alarm_set(uint64_t ticks)
{
    apic_set_timer(1 + ticks * rates.apic_ticks_per_ms / rates.cpu_ticks_per_ms);
}

void alarm_cancel(void)
{
    apic_set_timer(0);
}

/* CR8 is the APIC's task priority, by a way that a hypervisor need not trap. */
void alarm_admit(void)
{
    __asm__ volatile("mov %0, %%cr8; sti" : : "r"((uint64_t)VECTOR_WAKE >> 4) : "memory");
}

void alarm_shut_out(void)
{
    __asm__ volatile("cli; mov %0, %%cr8" : : "r"((uint64_t)0) : "memory");
}

void time_take_interrupt(void)
{
    apic_end_interrupt();
    ticker_interrupt();
}

void platform_sleep_until(uint64_t deadline_ms)
{
    uint64_t now_ms = platform_now_ms();
    if (deadline_ms <= now_ms) {
        return;
    }
    uint64_t longest_ms = UINT32_MAX / rates.apic_ticks_per_ms;
    ticker_lend_alarm();
    apic_set_timer(min_of(deadline_ms - now_ms, longest_ms) * rates.apic_ticks_per_ms);
    traps_halt_once();
    apic_end_interrupt();
    ticker_start_over();
}

void platform_reset_after(uint64_t delay_ms)
{
    ticker_stop();
    if (!started) {
        platform_halt();
    }
    uint64_t deadline_ms = platform_now_ms() + delay_ms;
    while (platform_now_ms() < deadline_ms) {
        platform_sleep_until(deadline_ms);
    }
    platform_port_write8(RESET_CONTROL_PORT, RESET_WHOLE_MACHINE);
    traps_triple_fault();
}

void platform_power_off(void)
{
    const struct board *board = memory_board();
    if (board->power_port != 0) {
        platform_pci_io_write(board->power_port, 2, board->power_off_value);
    }
    platform_halt();
}
