/* The boot entries that measure the machine. Core 0 runs them before any disk is chosen. */
#pragma once

#include "kernel/base/heap.h"
#include "kernel/main/devices.h"

/* Whether the loader chose the entry that measures, and never serves. */
bool diagnostic_only_measures(const struct platform_boot *boot);

/*
 * Gives the report of diag-serve, which lasts for ever. It is empty for the entries that only
 * serve, and the one that only measures halts instead of returning.
 */
struct bytes diagnostic_run(struct devices *devices, struct heap *heap, struct clock *clock,
                            struct clock (*read_clock)(void));
