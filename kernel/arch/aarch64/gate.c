/* Arm Architecture Reference Manual, "The AArch64 System Level Programmers' Model". */
#include "kernel/arch/bare/gate.h"

#include <assert.h>

#include "kernel/arch/aarch64/cores.h"
#include "kernel/arch/aarch64/cpu.h"
#include "kernel/arch/aarch64/gate_crossing.h"
#include "kernel/arch/aarch64/gic.h"
#include "kernel/arch/aarch64/registers.h"
#include "kernel/arch/aarch64/traps.h"
#include "kernel/arch/bare/paging.h"
#include "kernel/arch/bare/ticker.h"

enum {
    VECTOR_USER_SYNCHRONOUS = 8,
    VECTOR_USER_INTERRUPT = 9,
    EL0_TAKING_INTERRUPTS = 0x340,
    SLICES_PER_SECOND = 1000
};

static_assert(sizeof(struct trap_frame) == FRAME_SIZE, "");

const size_t gate_table_size = 0;
const uintptr_t gate_user_base = 0xffff000000000000;

static const struct vectors clean_vectors;
static struct vectors user_vectors;
static struct cpu_features features; /* a hypervisor is slow to tell them */
static uint8_t *gate;
static struct trap_frame *frame;

void gate_start(uint8_t *address, uint64_t user_root)
{
    gate = address;
    frame = (struct trap_frame *)(gate + GATE_PRIVATE) - 1;
    features = cpu_features();
    *(uint64_t *)(gate + GATE_KERNEL_ROOT) = paging_root;
    *(uint64_t *)(gate + GATE_USER_ROOT) = user_root;
}

void gate_reset(uintptr_t entry, uintptr_t stack_top, const uint64_t arguments[GATE_ARGUMENTS])
{
    user_vectors = clean_vectors;
    *frame = (struct trap_frame){
        .stack = stack_top, .instruction = entry, .state = EL0_TAKING_INTERRUPTS};
    memcpy(frame->general, arguments, GATE_ARGUMENTS * sizeof *arguments);
}

static enum gate_access access_of(bool was_fetch)
{
    unsigned status = frame->syndrome & STATUS_MASK;
    if (status > STATUS_LAST_PERMISSION) {
        return GATE_NO_ACCESS;
    }
    if (status < STATUS_FIRST_PERMISSION) {
        return GATE_UNMAPPED;
    }
    if (was_fetch) {
        return GATE_FETCH;
    }
    return frame->syndrome & ABORT_WAS_WRITE ? GATE_WRITE : GATE_READ;
}

static void describe(struct gate_fault *fault)
{
    unsigned class = traps_class(frame);
    *fault = (struct gate_fault){
        .name = traps_name(frame), .address = frame->address, .instruction = frame->instruction};
    if (class == CLASS_USER_INSTRUCTION_ABORT || class == CLASS_USER_DATA_ABORT) {
        fault->name = "bus error";
        fault->access = access_of(class == CLASS_USER_INSTRUCTION_ABORT);
    }
}

struct user_exit gate_run(struct gate_fault *fault)
{
    struct user_exit exit = {.stop = USER_PREEMPTED};
    uint64_t end = SYSTEM_READ(cntvct_el0) + SYSTEM_READ(cntfrq_el0) / SLICES_PER_SECOND;
    ticker_lend_alarm();
    SYSTEM_WRITE(cntv_cval_el0, end);
    unsigned vector;
    do {
        SYSTEM_WRITE(cntv_ctl_el0, TIMER_ON);
        vector = gate_cross(gate, &user_vectors, &clean_vectors);
        cpu_set_state(features);
        SYSTEM_WRITE(cntv_ctl_el0, TIMER_OFF);
        if (vector == VECTOR_USER_INTERRUPT) {
            exit.took_interrupt = true;
            gic_dismiss_pending();
            cores_halt_if_stopped();
        }
    } while (vector == VECTOR_USER_INTERRUPT && SYSTEM_READ(cntvct_el0) < end);
    ticker_go_on();

    if (vector == VECTOR_USER_SYNCHRONOUS && traps_class(frame) == CLASS_CALL) {
        exit.stop = USER_CALLED;
        memcpy(exit.call, frame->general, sizeof exit.call);
    } else if (vector != VECTOR_USER_INTERRUPT) {
        exit.stop = USER_FAULTED;
        describe(fault);
    }
    return exit;
}

void user_answer(uint64_t result)
{
    frame->general[0] = result;
}
