/*
 * The broker's machine on the wire. Its cores run in random order and stall at random. One that
 * sleeps runs again only when it is woken or its deadline comes, so a lost wake-up stalls the test.
 */
#pragma once

#include "kernel/main/crew.h"
#include "tests/sim/wire.h"

/* There is one machine. `config` must outlive it. */
void sim_machine_start(struct wire *wire, const struct config *config, unsigned cores);
void sim_machine_stop(void);

void sim_machine_never_stall(void);

/* By all cores together. */
size_t sim_machine_heap_used(void);

/* How many have logged that they have a connection. It takes the log of the wire's rig. */
unsigned sim_machine_cores_that_served(void);
