/* What a machine gives the kernel, taken from Linux instead. */
#pragma once

#include "cfgformat/writer.h"
#include "kernel/arch/hosted/bell.h"

/* Half of the machine's memory, which costs nothing until it is used. */
bool process_map_memory(struct buffer *memory, struct writer *why);

/* As much of the file as `content` has room for; cuts `content` to that. */
bool process_read_file(const char *path, struct buffer *content, struct writer *why);

bool process_get_entropy(struct buffer out, struct writer *why);

uint64_t process_uptime_ms(void);
int64_t process_unix_ms(void);

/* From then on, SIGTERM and SIGINT only make process_wait() false, in later threads too. */
void process_catch_signals(void);

/*
 * Sleeps until there is something to read, the bell rings, or that uptime comes. A descriptor of -1
 * is none. False once it is time to stop.
 */
bool process_wait(int descriptor, const struct bell *bell, uint64_t deadline_ms);

/* The same for that many microseconds, in which no descriptor wakes it. */
bool process_nap(const struct bell *bell, unsigned duration_us);

/* Sleeps until the bell rings or that uptime comes, whether or not it is time to stop. */
void process_wait_for_bell(const struct bell *bell, uint64_t deadline_ms);
