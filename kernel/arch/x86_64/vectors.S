/* Where the interrupt descriptor table points. */

#include "kernel/arch/x86_64/segments.h"

#define FLAGS_INTERRUPTS 0x200
#define FXSAVE_SIZE 512

    .text

/* sti takes effect one instruction late, so an interrupt that is waiting ends the halt. */
    .globl traps_halt_once
traps_halt_once:
    sti
    hlt
.Lhalted:
    cli
    ret

/*
 * This one can only arrive in that halt. Returning with interrupts off makes it exactly one for
 * each halt, and touches no register, so there is none to save.
 */
    .globl vector_wake, vector_spurious
vector_wake:
    andq $~FLAGS_INTERRUPTS, 16(%rsp)
vector_spurious:
    iretq

/*
 * Anywhere but in the halt, it is the tick. It has a stack of its own, because third-party assembly
 * keeps data below %rsp. Our C uses no AVX, so it leaves the upper halves of the vectors alone.
 */
    .globl vector_timer
vector_timer:
    push %rax
    lea .Lhalted(%rip), %rax
    cmp %rax, 8(%rsp)
    pop %rax
    je vector_wake
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    sub $FXSAVE_SIZE, %rsp          /* the processor's five words and these nine keep it aligned */
    fxsave64 (%rsp)
    cld
    call time_take_interrupt
    fxrstor64 (%rsp)
    add $FXSAVE_SIZE, %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
    iretq

/* One stub of 16 bytes for each exception. Together with the processor they push a trap_frame. */
    .balign 16
    .globl vector_exceptions
vector_exceptions:
    .set vector, 0
    .rept 32
    .balign 16
    .if !HAS_ERROR_CODE(vector)
    push $0                         /* in place of an error code */
    .endif
    push $vector
    jmp exception
    .set vector, vector + 1
    .endr

exception:
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
    push %\register
    .endr
    mov %cr2, %rax
    push %rax
    mov %rsp, %rdi
    and $-16, %rsp
    cld
    call traps_report
