#pragma once

#include "kernel/arch/aarch64/cpu.h"
#include "kernel/arch/platform.h"

/* Relocates the image, goes over to the new page tables, and runs kernel_main(). */
_Noreturn void cores_launch_first(struct cpu_secrets *secrets);

/* The lowest address of the stack that this core was last given. */
uintptr_t cores_stack_bottom(void);

/* How a core learns of platform_stop_other_cores(), since no interrupt can force it to. */
void cores_halt_if_stopped(void);
