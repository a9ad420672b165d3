/* Intel SDM volume 3, "Protection" and "Interrupt and Exception Handling". */
#include "kernel/arch/bare/gate.h"

#include <assert.h>

#include "kernel/arch/bare/paging.h"
#include "kernel/arch/bare/ticker.h"
#include "kernel/arch/x86_64/apic.h"
#include "kernel/arch/x86_64/cores.h"
#include "kernel/arch/x86_64/cpu.h"
#include "kernel/arch/x86_64/descriptors.h"
#include "kernel/arch/x86_64/gate_crossing.h"
#include "kernel/arch/x86_64/mmu.h"
#include "kernel/arch/x86_64/time.h"
#include "kernel/arch/x86_64/traps.h"

enum {
    VECTOR_CALL = 0x80,
    GATE_OPEN_TO_USER_MODE = 3 << 5,
    EXCEPTION_NON_MASKABLE_INTERRUPT = 2,
    EXCEPTION_MACHINE_CHECK = 18,
    FLAGS_AT_FIRST = 0x202 /* interrupts on, and no right to ports */
};

struct frame {
    uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15;
    uint64_t reason, error, rip, cs, rflags, rsp, ss;
};

struct shared {
    uint64_t kernel_root;
    uint64_t user_root;
    struct table_pointer gates_pointer;
    struct table_pointer segments_pointer;
    uint64_t segments[7];
    struct task_state task_state;
};

static_assert(sizeof(struct frame) == FRAME_SIZE, "");
static_assert(offsetof(struct shared, segments_pointer) == SHARED_SEGMENTS_POINTER, "");
static_assert(offsetof(struct shared, segments) == SHARED_SEGMENTS, "");

/* Volume 1, "XSAVE Area". It starts as that of FXSAVE does. */
struct vectors {
    _Alignas(64) uint16_t x87_control;
    uint8_t x87_status[22];
    uint32_t mxcsr;
    uint8_t rest[804];
};

const size_t gate_table_size = VECTOR_COUNT * sizeof(struct gate);
const uintptr_t gate_user_base = 0;

static const struct vectors clean_vectors = {.x87_control = 0x37f, .mxcsr = 0x1f80};
static struct vectors user_vectors;
static uint8_t *gate;
static struct frame *frame;

void gate_start(uint8_t *address, uint64_t user_root)
{
    gate = address;
    frame = (struct frame *)(gate + GATE_PRIVATE) - 1;
    struct gate *gates = (struct gate *)(gate + GATE_TABLE);
    for (size_t vector = 0; vector < VECTOR_COUNT; vector++) {
        size_t reason = vector == VECTOR_CALL ? GATE_CALL : GATE_INTERRUPT;
        size_t stub = vector < EXCEPTION_COUNT ? vector : reason;
        gates[vector] = gate_to(gate + GATE_STUBS + stub * GATE_STUB_SIZE, FAULT_STACK);
    }
    gates[VECTOR_CALL].type |= GATE_OPEN_TO_USER_MODE;
    mmu_protect(gates, gate_table_size);

    struct shared *shared = (struct shared *)(gate + GATE_SHARED);
    *shared = (struct shared){
        .kernel_root = paging_root,
        .user_root = user_root,
        .gates_pointer = {gate_table_size - 1, gates},
        .segments_pointer = {sizeof shared->segments - 1, shared->segments},
        .segments = {[SEGMENT_CODE / 8] = 0x00af9b000000ffff,
                     [SEGMENT_DATA / 8] = 0x00cf93000000ffff,
                     [SEGMENT_USER_DATA / 8] = 0x00cff3000000ffff,
                     [SEGMENT_USER_CODE / 8] = 0x00affb000000ffff},
        .task_state.interrupt_stacks[FAULT_STACK] = (uintptr_t)(frame + 1),
    };
    describe_task_state(&shared->segments[SEGMENT_GATE_TASK / 8], &shared->task_state);
}

void gate_reset(uintptr_t entry, uintptr_t stack_top, const uint64_t arguments[GATE_ARGUMENTS])
{
    user_vectors = clean_vectors;
    *frame = (struct frame){
        .rdi = arguments[0],
        .rsi = arguments[1],
        .rdx = arguments[2],
        .rcx = arguments[3],
        .r8 = arguments[4],
        .rip = entry,
        .cs = SEGMENT_USER_CODE,
        .rflags = FLAGS_AT_FIRST,
        .rsp = stack_top - sizeof(uintptr_t), /* as after a call */
        .ss = SEGMENT_USER_DATA,
    };
}

static enum gate_access access_of(uint64_t error)
{
    if (!(error & PAGE_WAS_PRESENT)) {
        return GATE_UNMAPPED;
    }
    if (error & PAGE_WAS_FETCHED) {
        return GATE_FETCH;
    }
    return error & PAGE_WAS_WRITTEN ? GATE_WRITE : GATE_READ;
}

static void describe(unsigned exception, struct gate_fault *fault)
{
    fault->name = traps_name(exception);
    fault->instruction = frame->rip;
    if (exception == EXCEPTION_NON_MASKABLE_INTERRUPT || exception == EXCEPTION_MACHINE_CHECK) {
        cores_halt_if_stopped();
        kernel_fault(&(struct platform_fault){.name = fault->name}); /* not the program's doing */
    }
    if (exception == EXCEPTION_PAGE_FAULT) {
        fault->access = access_of(frame->error);
        __asm__ volatile("mov %%cr2, %0" : "=r"(fault->address));
    }
}

/* The timer is set anew after each interrupt, in case that was its own, a little early. */
struct user_exit gate_run(struct gate_fault *fault)
{
    struct user_exit exit = {.stop = USER_PREEMPTED};
    unsigned reason = GATE_INTERRUPT;
    uint32_t ticks = time_apic_ticks_per_ms();
    ticker_lend_alarm();
    while (reason == GATE_INTERRUPT && ticks > 0) {
        apic_set_timer(ticks);
        reason = gate_cross(gate, &user_vectors, &clean_vectors, cpu_has_xsave());
        if (reason == GATE_INTERRUPT) {
            apic_end_interrupt();
            exit.took_interrupt = true;
            ticks = min_of(ticks - 1, apic_timer_left());
        }
    }
    ticker_go_on();
    if (reason == GATE_CALL) {
        return (struct user_exit){
            USER_CALLED, exit.took_interrupt, {frame->rdi, frame->rsi, frame->rdx, frame->rcx}};
    }
    if (reason != GATE_INTERRUPT) {
        exit.stop = USER_FAULTED;
        describe(reason, fault);
    }
    return exit;
}

void user_answer(uint64_t result)
{
    frame->rax = result;
}
