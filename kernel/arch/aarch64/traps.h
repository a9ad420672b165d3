/* Exceptions, told by their syndrome (Arm Architecture Reference Manual, "ESR_EL1"). */
#pragma once

#include <stdint.h>

enum {
    CLASS_SHIFT = 26,
    CLASS_MASK = 0x3f,
    CLASS_UNDEFINED = 0x00,
    CLASS_WAIT = 0x01,
    CLASS_BRANCH_TARGET = 0x0d,
    CLASS_CALL = 0x15,
    CLASS_SYSTEM_REGISTER = 0x18,
    CLASS_POINTER_AUTHENTICATION = 0x1c,
    CLASS_USER_INSTRUCTION_ABORT = 0x20,
    CLASS_INSTRUCTION_ABORT = 0x21,
    CLASS_UNALIGNED_CODE = 0x22,
    CLASS_USER_DATA_ABORT = 0x24,
    CLASS_DATA_ABORT = 0x25,
    CLASS_UNALIGNED_STACK = 0x26,
    CLASS_BREAK = 0x3c,

    STATUS_MASK = 0x3f,
    STATUS_FIRST_PERMISSION = 0x0c, /* all below are of pages that are not there */
    STATUS_LAST_PERMISSION = 0x0f,
    STATUS_TAG_CHECK = 0x11,
    ABORT_WAS_WRITE = 1 << 6,
    BREAK_FROM_KCFI = 0x8000
};

struct trap_frame {
    union {
        uint64_t registers[36];
        struct {
            uint64_t general[31];
            uint64_t stack;
            uint64_t instruction;
            uint64_t state;
            uint64_t syndrome;
            uint64_t address;
        };
    };
};

/* For vectors.S. The first is in time.c. */
void traps_take_interrupt(void);
_Noreturn void traps_report(const struct trap_frame *frame);

static inline unsigned traps_class(const struct trap_frame *frame)
{
    return frame->syndrome >> CLASS_SHIFT & CLASS_MASK;
}

/* Of any but an abort in user mode. It holds no address. */
const char *traps_name(const struct trap_frame *frame);
