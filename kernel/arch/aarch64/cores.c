#include "kernel/arch/aarch64/cores.h"

#include <stdatomic.h>

#include "kernel/arch/aarch64/firmware.h"
#include "kernel/arch/aarch64/gic.h"
#include "kernel/arch/aarch64/launch.h"
#include "kernel/arch/aarch64/psci.h"
#include "kernel/arch/aarch64/registers.h"
#include "kernel/arch/bare/paging.h"
#include "kernel/arch/bare/space.h"
#include "kernel/arch/bare/ticker.h"

static struct station {
    struct launch launch;
    struct cpu_secrets secrets;
    const struct platform_core *core;
    uintptr_t stack_bottom;
} stations[PLATFORM_MAX_CORES];

/* The index of the one core that may go on, plus one; 0 while all may. */
static atomic_size_t survivor;

static uintptr_t top_of(struct buffer stack)
{
    return (uintptr_t)stack.data + stack.size;
}

static uintptr_t moved(const void *address)
{
    return space_physical(address) + space_slide;
}

static _Noreturn void arrive(size_t index)
{
    SYSTEM_WRITE(tpidr_el1, index);
    cpu_start_defences(&stations[index].secrets);
    if (index == 0) {
        paging_note_active();
        stations[0].stack_bottom = (uintptr_t)image_stack;
        kernel_main();
    }
    if (!gic_start_core()) {
        platform_halt();
    }
    cores_halt_if_stopped();
    platform_enter_core(stations[index].core);
}

/* Returns the physical address of what launch_core() needs. */
static uint64_t prepare(size_t index, uintptr_t stack_top, uintptr_t fault_stack_top)
{
    struct launch *launch = &stations[index].launch;
    *launch = (struct launch){
        .root = paging_root,
        .translation_control = cpu_translation_control(),
        .system_control = cpu_system_control(),
        .landing = moved(launch_landing),
        .stack_top = stack_top,
        .fault_stack_top = fault_stack_top,
        .arrive = moved(arrive),
        .argument = index,
    };
    cpu_write_back(launch, launch + 1);
    cpu_write_back(launch_core, launch_end);
    return space_physical(launch);
}

void cores_launch_first(struct cpu_secrets *secrets)
{
    stations[0].secrets = *secrets;
    wipe(secrets, sizeof *secrets);
    uint64_t launch = prepare(0, moved(image_fault_stack_guard), moved(image_end));
    uintptr_t loaded = space_physical(image_header);
    layout_relocate(image_relocations, image_relocations_end, loaded, loaded + space_slide);
    launch_core((const struct launch *)launch);
}

size_t platform_core_count(void)
{
    return max_of(1, firmware.board.processor_count + firmware.board.processors_left_out);
}

size_t platform_core_index(void)
{
    return SYSTEM_READ(tpidr_el1);
}

void platform_start_core(const struct platform_core *core)
{
    uint64_t affinity;
    if (board_other_processor(&firmware.board, cpu_affinity(), core->index, &affinity)) {
        stations[core->index].core = core;
        stations[core->index].secrets = cpu_share_secrets();
        uint64_t launch = prepare(core->index, top_of(core->stack), top_of(core->fault_stack));
        psci_start_core(affinity, space_physical(launch_core), launch);
    }
}

void platform_enter_core(const struct platform_core *core)
{
    stations[core->index].stack_bottom = (uintptr_t)core->stack.data;
    cpu_set_state(cpu_features());
    launch_on_stacks(top_of(core->stack), top_of(core->fault_stack), core->main, core->index);
}

uintptr_t cores_stack_bottom(void)
{
    return stations[platform_core_index()].stack_bottom;
}

void platform_wake_core(size_t index)
{
    gic_wake(index);
}

void platform_stop_other_cores(void)
{
    ticker_stop();
    atomic_compare_exchange_strong(&survivor, &(size_t){0}, platform_core_index() + 1);
    cores_halt_if_stopped();
    for (size_t index = 0; index < PLATFORM_MAX_CORES; index++) {
        gic_wake(index);
    }
}

void cores_halt_if_stopped(void)
{
    size_t chosen = survivor;
    if (chosen != 0 && chosen != platform_core_index() + 1) {
        platform_halt();
    }
}

/* Whatever is pending would end each `wfi` at once, so the core first shuts the GIC out. */
__attribute__((noinline)) void platform_halt(void)
{
    gic_stop_core();
    for (;;) {
        __asm__ volatile("msr daifset, #15; wfi");
    }
}
