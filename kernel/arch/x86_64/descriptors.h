/* The entries of the descriptor tables, as Intel SDM volume 3 lays them out. */
#pragma once

#include "kernel/arch/x86_64/segments.h"

#include <stdint.h>

enum {
    VECTOR_COUNT = 256,
    EXCEPTION_COUNT = 32,
    EXCEPTION_PAGE_FAULT = 14,

    PAGE_WAS_PRESENT = 1 << 0,
    PAGE_WAS_WRITTEN = 1 << 1,
    PAGE_WAS_FETCHED = 1 << 4,

    TYPE_INTERRUPT_GATE = 0x8e,
    TYPE_TASK_STATE = 0x89,

    /* In the interrupt stack table. */
    FAULT_STACK = 1,
    INTERRUPT_STACK = 2
};

/* "64-Bit Mode IDT". */
struct gate {
    uint16_t offset_low;
    uint16_t segment;
    uint8_t stack;
    uint8_t type;
    uint16_t offset_middle;
    uint64_t offset_high;
};

/* "Task Management in 64-bit Mode". */
struct __attribute__((packed)) task_state {
    uint32_t reserved;
    uint64_t privileged_stacks[3];
    uint64_t interrupt_stacks[8]; /* from 1 */
    uint8_t more_reserved[10];
    uint16_t port_map_offset;
};

struct __attribute__((packed)) table_pointer {
    uint16_t limit;
    const void *table;
};

static inline struct gate gate_to(const uint8_t *handler, uint8_t stack)
{
    uintptr_t offset = (uintptr_t)handler;
    return (struct gate){.offset_low = offset,
                         .offset_middle = offset >> 16,
                         .offset_high = offset >> 32,
                         .segment = SEGMENT_CODE,
                         .stack = stack,
                         .type = TYPE_INTERRUPT_GATE};
}

/* Its map of ports lies beyond its end, which closes them all to user mode. */
static inline void describe_task_state(uint64_t descriptor[2], struct task_state *state)
{
    state->port_map_offset = sizeof *state;
    uint64_t base = (uintptr_t)state;
    descriptor[0] = (sizeof *state - 1) | (base & 0xffffff) << 16 |
                    (uint64_t)TYPE_TASK_STATE << 40 | (base >> 24) << 56;
    descriptor[1] = base >> 32;
}
