/* Intel SDM volume 3, "Multiple-Processor (MP) Initialization". */
#include "kernel/arch/x86_64/cores.h"

#include <stdatomic.h>

#include "kernel/arch/bare/ticker.h"
#include "kernel/arch/x86_64/apic.h"
#include "kernel/arch/x86_64/cpu.h"
#include "kernel/arch/x86_64/image.h"
#include "kernel/arch/x86_64/memory.h"
#include "kernel/arch/x86_64/traps.h"

enum {
    /* The 8 bits that CPUID gives a core before it has a stack, less the ID that means all. */
    APIC_ID_LIMIT = 255
};

static struct {
    uint32_t apic_id;
    atomic_bool takes_interrupts;
} cores[PLATFORM_MAX_CORES];

/* The index of the one core that may go on, plus one; 0 while all may. */
static atomic_size_t survivor;

/* By APIC ID. entry.S reads the first, and halts a core that has none. */
uintptr_t cores_arrival_stacks[APIC_ID_LIMIT + 1];
static const struct platform_core *arrivals[APIC_ID_LIMIT];

static uintptr_t top_of(struct buffer stack)
{
    return (uintptr_t)stack.data + stack.size;
}

void cores_arrive_first(void)
{
    traps_start();
    traps_join(&(struct platform_core){
        .stack = {image_stack, image_fault_stack_guard - image_stack},
        .fault_stack = {image_fault_stack, image_boot_root - image_fault_stack},
    });
    kernel_main();
}

void cores_arrive(uint32_t apic_id)
{
    const struct platform_core *core = arrivals[apic_id];
    cpu_start();
    traps_join(core);
    apic_join();
    cores[core->index].takes_interrupts = true;
    cores_halt_if_stopped();
    platform_enter_core(core);
}

size_t platform_core_count(void)
{
    const struct board *board = memory_board();
    return max_of(1, board->processor_count + board->processors_left_out);
}

void platform_start_core(const struct platform_core *core)
{
    cores[0].apic_id = apic_id();
    cores[0].takes_interrupts = true;
    uint64_t id;
    if (board_other_processor(memory_board(), cores[0].apic_id, core->index, &id) &&
        id < APIC_ID_LIMIT && memory_trampoline() != 0) {
        cores[core->index].apic_id = id;
        arrivals[id] = core;
        cores_arrival_stacks[id] = top_of(core->stack);
        apic_start_other(id, memory_trampoline());
    }
}

void platform_enter_core(const struct platform_core *core)
{
    traps_use_stacks(core);
    __asm__ volatile("mov %0, %%rsp; xor %%ebp, %%ebp; call *%1"
                     :
                     : "r"(top_of(core->stack)), "a"(core->main), "D"(core->index)
                     : "memory");
    __builtin_trap();
}

void platform_wake_core(size_t index)
{
    if (cores[index].takes_interrupts) {
        apic_wake_other(cores[index].apic_id);
    }
}

void cores_halt_if_stopped(void)
{
    size_t chosen = survivor;
    if (chosen != 0 && chosen != platform_core_index() + 1) {
        platform_halt();
    }
}

/* A core that has no interrupt table yet would reset the machine. It looks for itself instead. */
void platform_stop_other_cores(void)
{
    ticker_stop();
    atomic_compare_exchange_strong(&survivor, &(size_t){0}, platform_core_index() + 1);
    cores_halt_if_stopped();
    for (size_t index = 0; index < COUNT_OF(cores); index++) {
        if (cores[index].takes_interrupts && index != platform_core_index()) {
            apic_stop_other(cores[index].apic_id);
        }
    }
}
