#include "kernel/arch/x86_64/traps.h"

#include <assert.h>

#include "kernel/arch/bare/space.h"
#include "kernel/arch/x86_64/cores.h"
#include "kernel/arch/x86_64/descriptors.h"
#include "kernel/arch/x86_64/image.h"
#include "kernel/arch/x86_64/mmu.h"

enum {
    EXCEPTION_STUB_SIZE = 16,
    EXCEPTION_INVALID_INSTRUCTION = 6,

    /* The top of the fault stack is left to interrupts, since the report of a fault also halts. */
    INTERRUPT_FRAME_SIZE = 64
};

static const char *const register_names[] = {
    "cr2", "rax", "rbx", "rcx", "rdx",    "rsi",   "rdi", "rbp", "r8",     "r9",  "r10", "r11",
    "r12", "r13", "r14", "r15", "vector", "error", "rip", "cs",  "rflags", "rsp", "ss"};

struct trap_frame {
    union {
        uint64_t registers[COUNT_OF(register_names)];
        struct {
            uint64_t address;
            uint64_t general[15];
            uint64_t vector;
            uint64_t error;
            uint64_t instruction;
        };
    };
};

extern uint64_t segments[];
extern const uint8_t vector_wake[];
extern const uint8_t vector_timer[];
extern const uint8_t vector_spurious[];
extern const uint8_t vector_exceptions[];

static_assert(SEGMENTS_SIZE == SEGMENT_FIRST_TASK + PLATFORM_MAX_CORES * SEGMENT_TASK_SIZE, "");

static _Alignas(RANGES_PAGE_SIZE) struct gate gates[VECTOR_COUNT]; /* exactly a page */
static struct task_state task_states[PLATFORM_MAX_CORES];
static uintptr_t stack_bottoms[PLATFORM_MAX_CORES];

static void load_gates(struct table_pointer pointer)
{
    __asm__ volatile("lidt %0" : : "m"(pointer) : "memory");
}

void traps_start(void)
{
    for (size_t vector = 0; vector < VECTOR_COUNT; vector++) {
        gates[vector] = vector < EXCEPTION_COUNT
                            ? gate_to(vector_exceptions + vector * EXCEPTION_STUB_SIZE, FAULT_STACK)
                            : gate_to(vector_wake, INTERRUPT_STACK);
    }
    gates[VECTOR_TIMER] = gate_to(vector_timer, INTERRUPT_STACK);
    gates[VECTOR_SPURIOUS] = gate_to(vector_spurious, INTERRUPT_STACK);
}

void traps_seal(void)
{
    mmu_protect(gates, sizeof gates);
}

void traps_use_stacks(const struct platform_core *core)
{
    uintptr_t top = (uintptr_t)core->fault_stack.data + core->fault_stack.size;
    task_states[core->index].interrupt_stacks[INTERRUPT_STACK] = top;
    task_states[core->index].interrupt_stacks[FAULT_STACK] = top - INTERRUPT_FRAME_SIZE;
    stack_bottoms[core->index] = (uintptr_t)core->stack.data;
}

void traps_join(const struct platform_core *core)
{
    traps_use_stacks(core);
    uint16_t selector = SEGMENT_FIRST_TASK + core->index * SEGMENT_TASK_SIZE;
    describe_task_state(&segments[selector / sizeof *segments], &task_states[core->index]);
    struct table_pointer pointer = {SEGMENTS_SIZE - 1, segments};
    __asm__ volatile("lgdt %0; ltr %1" : : "m"(pointer), "r"(selector) : "memory");
    load_gates((struct table_pointer){sizeof gates - 1, gates});
}

/* The task register is one thing that differs between cores and that no stray write can change. */
size_t platform_core_index(void)
{
    uint16_t selector;
    __asm__ volatile("str %0" : "=r"(selector));
    return (size_t)(selector - SEGMENT_FIRST_TASK) / SEGMENT_TASK_SIZE;
}

static bool is_call_check(uintptr_t instruction)
{
    for (const int32_t *check = image_call_checks; check < image_call_checks_end; check++) {
        if ((uintptr_t)check + *check == instruction) {
            return true;
        }
    }
    return false;
}

static const char *page_fault_name(uint64_t address, uint64_t error)
{
    if (stack_bottoms[platform_core_index()] - 1 - address < LAYOUT_GUARD_SIZE ||
        space_is_task_guard(address)) {
        return "page fault: stack overflow";
    }
    if (address < RANGES_PAGE_SIZE) {
        return "page fault: null pointer";
    }
    if (!(error & PAGE_WAS_PRESENT)) {
        return "page fault: unmapped memory";
    }
    if (error & PAGE_WAS_FETCHED) {
        return "page fault: execution of data";
    }
    return error & PAGE_WAS_WRITTEN ? "page fault: write to read-only memory"
                                    : "page fault: read of a user page";
}

const char *traps_name(unsigned exception)
{
    static const char *const names[EXCEPTION_COUNT] = {
        [0] = "division error",
        [1] = "debug exception",
        [2] = "non-maskable interrupt",
        [3] = "breakpoint",
        [6] = "invalid instruction",
        [8] = "double fault",
        [12] = "stack segment fault",
        [13] = "general protection fault",
        [16] = "x87 floating-point error",
        [18] = "machine check",
        [19] = "SIMD floating-point error",
    };
    return names[exception] != NULL ? names[exception] : "unexpected exception";
}

static const char *fault_name(const struct trap_frame *frame)
{
    if (frame->vector == EXCEPTION_PAGE_FAULT) {
        return page_fault_name(frame->address, frame->error);
    }
    if (frame->vector == EXCEPTION_INVALID_INSTRUCTION && is_call_check(frame->instruction)) {
        return "indirect call to a function of another type";
    }
    return traps_name(frame->vector);
}

void traps_report(const struct trap_frame *frame)
{
    cores_halt_if_stopped();
    struct platform_register registers[COUNT_OF(register_names)];
    for (size_t i = 0; i < COUNT_OF(registers); i++) {
        registers[i] = (struct platform_register){register_names[i], frame->registers[i]};
    }
    kernel_fault(&(struct platform_fault){fault_name(frame), registers, COUNT_OF(registers)});
}

void traps_triple_fault(void)
{
    load_gates((struct table_pointer){0});
    __builtin_trap();
}
