/* What the rest of this platform needs of time.c. */
#pragma once

#include <stdint.h>

/* entry.S sets it. */
extern uint64_t time_entry_ticks;

uint32_t time_apic_ticks_per_ms(void);

/* For vectors.S: the APIC's timer has interrupted the kernel's work. */
void time_take_interrupt(void);
