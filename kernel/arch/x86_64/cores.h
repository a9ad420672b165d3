#pragma once

#include <stdint.h>

/* Where entry.S leaves a core, with the image moved and a stack to run on. */
_Noreturn void cores_arrive_first(void);
_Noreturn void cores_arrive(uint32_t apic_id);

/* Tells the interrupt of platform_stop_other_cores() from any other that cannot be masked. */
void cores_halt_if_stopped(void);
