/* The descriptor tables, and the report of an exception. The kernel survives none of its own. */
#pragma once

#include "kernel/arch/platform.h"

struct trap_frame;

/* Fills the interrupt table, which all cores share. */
void traps_start(void);

/* Makes it read-only. */
void traps_seal(void);

/* Once on each core. From here on its exceptions are reported, and it knows its index. */
void traps_join(const struct platform_core *core);

void traps_use_stacks(const struct platform_core *core);

const char *traps_name(unsigned exception);

/* In vectors.S. It takes exactly one interrupt, and returns with them off. */
void traps_halt_once(void);

/* Called by vectors.S. */
_Noreturn void traps_report(const struct trap_frame *frame);

/* Raises an exception that nothing can deliver, which resets the processor. */
_Noreturn void traps_triple_fault(void);
