/*
 * Finds room for a write test that nothing on a disk claims. Whatever is in doubt counts as
 * claimed. docs/diagnostics.md lists the cases.
 */
#pragma once

#include "kernel/base/disk.h"
#include "kernel/base/heap.h"
#include "kernel/diagnosis/report.h"

enum {
    UNALLOCATED_UNIT = 1 << 20,
    UNALLOCATED_MIN_SIZE = 4 << 20,
    UNALLOCATED_MAX_SIZE = 32 << 20
};

/*
 * It only reads. The outcome is REPORT_DISK_NOT_CONFIRMED if it has given `out` a test range, of
 * whole units, and otherwise says why there is none.
 */
enum report_disk_outcome unallocated_find(struct disk *disk, struct heap *heap,
                                          struct report_disk *out);
