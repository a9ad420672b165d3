/* The part of a diagnostic report that needs no measuring. */
#pragma once

#include "kernel/base/heap.h"
#include "kernel/diagnosis/report.h"
#include "kernel/main/devices.h"

void diagnostic_take_inventory(const struct devices *devices, const struct heap *heap,
                               struct report *out);
