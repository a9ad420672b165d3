#pragma once

#include <stddef.h>

/* What is not the broker's fault ends the program, and so does what spoils a measurement. */
_Noreturn void die(const char *what);

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size);

double seconds_now(void);

/* It sorts them. */
double median_of(double *values, size_t count);

/* Prints the word and waits for a line of input, or its end, so that the broker can be examined. */
void pause_at(const char *word);
