/* Lends the machine's disks and keys to kernel/store/startup.h. */
#pragma once

#include "kernel/base/heap.h"
#include "kernel/main/devices.h"
#include "kernel/ops/heritage.h"

/* What holds the configuration: the loader's module, or for the install entry a file in it. */
struct bytes boot_disk_slot(const struct platform_boot *boot);

/* As the loader says. */
bool boot_disk_is_installed(const struct platform_boot *boot);
bool boot_disk_is_trial(const struct platform_boot *boot);

/*
 * On core 0, before anything else uses a disk. `out` is the one to serve from, whose volume can be
 * opened, and from which `heritage` is read; or NULL for RAM. After an installation it powers off
 * instead of returning. `clock` is the log's, and is kept up to date from `read_clock`.
 */
bool boot_disk_choose(struct devices *devices, struct heap *heap, struct clock *clock,
                      struct clock (*read_clock)(void), struct heritage *heritage,
                      struct block_device **out, struct writer *why);
