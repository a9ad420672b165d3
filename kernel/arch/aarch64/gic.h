/*
 * The Generic Interrupt Controller, versions 2 and 3 (Arm IHI 0048 and 0069).
 *
 * Only the timer ever interrupts the kernel. Any other interrupt ends a `wfi` or user mode, which
 * it does even while it is masked, and is then only dismissed.
 */
#pragma once

#include "cfgformat/writer.h"

/* For the whole machine, and then as gic_start_core(). */
bool gic_start(struct writer *why);

/* Lets the timer and gic_wake() wake this core. False if the controller has no part for it. */
bool gic_start_core(void);

/* A core that has not called gic_start_core() is left alone. */
void gic_wake(size_t index);

/* From now on nothing wakes this core. */
void gic_stop_core(void);

/* While it is set, the others stay pending, and are not dismissed either. */
void gic_signal_only_timer(bool is_only);

void gic_dismiss_pending(void);
