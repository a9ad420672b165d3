/* The kernel's own exceptions. All but the timer's are fatal, and traps.c reports them. */
#define FRAME_SIZE (36 * 8) /* of a struct trap_frame */
#define VECTOR_INTERRUPT 1  /* from EL1, on SP_EL0 */

#define SAVED_STATUS (21 * 8)
#define SAVED_VECTORS (22 * 8)
#define SAVED_SIZE (SAVED_VECTORS + 32 * 16)

/* What a C function may change. */
.macro each_scratch operation
.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18
    \operation x\n, [sp, #8 * \n]
.endr
    \operation x30, [sp, #8 * 19]
.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \operation q\n, [sp, #SAVED_VECTORS + 16 * \n]
.endr
.endm

.text
.balign 2048
.globl vectors
vectors:
.set vector, 0
.rept 16
    .balign 128
    .if vector == VECTOR_INTERRUPT
    b take_interrupt
    .else
    b save_and_report
    .endif
    .set vector, vector + 1
.endr

take_interrupt:
    sub sp, sp, #SAVED_SIZE
    each_scratch str
    mrs x0, fpsr
    str x0, [sp, #SAVED_STATUS]
    bl traps_take_interrupt
    ldr x0, [sp, #SAVED_STATUS]
    msr fpsr, x0
    each_scratch ldr
    add sp, sp, #SAVED_SIZE
    eret

save_and_report:
    sub sp, sp, #FRAME_SIZE
.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
    str x\n, [sp, #8 * \n]
.endr
    mrs x0, sp_el0
    mrs x1, elr_el1
    mrs x2, spsr_el1
    mrs x3, esr_el1
    mrs x4, far_el1
    stp x0, x1, [sp, #8 * 31]
    stp x2, x3, [sp, #8 * 33]
    str x4, [sp, #8 * 35]
    mov x0, sp
    bl traps_report

/* Only before the ticks start: for the length of one load, other vectors forgive a fault. */
.globl vectors_try_read32
vectors_try_read32:
    bti c
    mrs x1, vbar_el1
    adr x2, after_failed_read
    msr vbar_el1, x2
    isb
    ldr w0, [x0]
1:  msr vbar_el1, x1
    isb
    ret

.balign 2048
after_failed_read:
    mov w0, #0
    adr x2, 1b
    msr elr_el1, x2
    eret
