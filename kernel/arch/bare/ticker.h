/*
 * Makes kernel_tick() of the alarm, while a core works. A halt and the gate need the alarm for
 * themselves, so they borrow it. Before platform_start_ticks() that changes nothing.
 */
#pragma once

/* Also shuts interrupts out. */
void ticker_lend_alarm(void);

/* The tick comes when it would have. */
void ticker_go_on(void);

/* After a sleep it comes a whole period later, so short bursts of work are never interrupted. */
void ticker_start_over(void);

/* For good, when the machine's end has begun. */
void ticker_stop(void);

/* Once the interrupt is dismissed. It may be one that was left over from a borrower. */
void ticker_interrupt(void);
