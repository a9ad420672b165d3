/* The boot entries that measure the machine. Core 0 runs them before any disk is chosen. */
#pragma once

#include "kernel/base/heap.h"
#include "kernel/main/devices.h"

/* Gives the report of diag-serve, which lasts for ever. It is empty for the entries that serve. */
struct bytes diagnostic_run(struct devices *devices, struct heap *heap, struct clock *clock,
                            struct clock (*read_clock)(void));
