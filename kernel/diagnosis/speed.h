/* Measures one core, its memory and its disks. docs/diagnostics.md gives the methods. */
#pragma once

#include "kernel/base/disk.h"
#include "kernel/base/heap.h"
#include "kernel/crypto/csprng.h"
#include "kernel/diagnosis/report.h"
#include "kernel/diagnosis/stopwatch.h"

enum {
    SPEED_CHUNK_SIZE = 1 << 20
};

struct speed_bench {
    stopwatch_clock *now_ms;
    struct csprng *random;
    uint8_t chunk[SPEED_CHUNK_SIZE];
};

/* Over as much as the heap can spare. If that is too little, nothing is measured. */
void speed_of_memory(struct speed_bench *bench, struct heap *heap, struct report_memory *out);

void speed_of_crypto(struct speed_bench *bench, struct report_crypto *out);

/* False if the disk fails. */
bool speed_of_reading(struct speed_bench *bench, struct disk *disk, struct report_disk *out);

/* The same. It overwrites the test range of `out`, which is whole chunks, and leaves zeros there.
 */
bool speed_of_writing(struct speed_bench *bench, struct disk *disk, struct report_disk *out);
