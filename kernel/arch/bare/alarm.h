/* Each core's one-shot timer, as ticker.c needs it. Each platform has its own answer. */
#pragma once

#include <stdint.h>

/* Of platform_ticks(). */
uint64_t alarm_ticks_per_ms(void);

/* It interrupts after that many ticks; or never. */
void alarm_set(uint64_t ticks);
void alarm_cancel(void);

/* From now on it calls ticker_interrupt() wherever the core is. Other interrupts stay pending. */
void alarm_admit(void);

/* Back to how a core starts: no interrupt is taken, and any ends a halt or user mode. */
void alarm_shut_out(void);
