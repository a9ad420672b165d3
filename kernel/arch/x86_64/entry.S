/*
 * From a Multiboot2 loader to C, and for the other cores from real mode to C. Under BIOS and UEFI
 * alike, the loader leaves the first core in 32-bit protected mode with paging off, and the
 * kernel's .bss zeroed.
 */

#include "kernel/arch/x86_64/segments.h"

#define HEADER_MAGIC 0xe85250d6
#define HEADER_SIZE (header_end - header)
#define TAG_OPTIONAL 1

#define CPUID_NO_EXECUTE (1 << 20)
#define CPUID_LONG_MODE (1 << 29)
#define CR0_WANTED 0x80010033 /* paging, write protection, a native FPU, protection; caches on */
#define CR4_WANTED 0x620      /* SSE and its exceptions, PAE */
#define MSR_EFER 0xc0000080
#define EFER_WANTED 0x900     /* no-execute, long mode */

#define TABLE_ENTRY 0x03      /* present, writable */
#define LARGE_PAGE_ENTRY 0x83

#define SERIAL_DATA 0x3f8
#define SERIAL_STATUS 0x3fd
#define SERIAL_READY 0x20
#define VGA_TEXT 0xb8000
#define VGA_WHITE 0x0f

/* Only 64-bit code is position-independent. The rest names a symbol by where it is loaded. */
#define LOADED(symbol) (symbol - header + 0x100000)

/* Intel SDM volume 3, "Initializing IA-32e Mode". It works from real mode too. */
.macro enter_long_mode target
    mov $CR4_WANTED, %eax
    mov %eax, %cr4
    mov $LOADED(image_boot_root), %eax
    mov %eax, %cr3
    mov $MSR_EFER, %ecx
    rdmsr
    or $EFER_WANTED, %eax
    wrmsr
    mov $CR0_WANTED, %eax
    mov %eax, %cr0
    ljmpl $SEGMENT_CODE, $LOADED(\target)
.endm

.macro load_data_segments
    mov $SEGMENT_DATA, %eax
    .irp segment, ds, es, fs, gs, ss
    mov %eax, %\segment
    .endr
.endm

/* Goes on with the next instruction, but %rax bytes higher, in the image that has been moved. */
.macro follow_image
    lea 9f(%rip), %rcx
    add %rax, %rcx
    jmp *%rcx
9:
.endm

/* Multiboot2 Specification 2.0, section 3.1. */
    .section .entry, "ax"
    .balign 8
header:
    .long HEADER_MAGIC, 0, HEADER_SIZE, 0x100000000 - HEADER_MAGIC - HEADER_SIZE
    .short 4, TAG_OPTIONAL          /* console: EGA text will do */
    .long 12, 2
    .balign 8
    .short 5, TAG_OPTIONAL          /* framebuffer: of any size and depth */
    .long 20, 0, 0, 0
    .balign 8
    .short 6, 0                     /* modules start on a page */
    .long 8
    .short 0, 0
    .long 8
header_end:

    .code32
    .globl multiboot_entry
multiboot_entry:
    cli
    cld
    mov %eax, LOADED(multiboot_magic)
    mov %ebx, LOADED(multiboot_address)
    rdtsc
    mov %eax, LOADED(time_entry_ticks)
    mov %edx, LOADED(time_entry_ticks) + 4

    mov $0x80000001, %eax
    cpuid
    not %edx
    test $(CPUID_LONG_MODE | CPUID_NO_EXECUTE), %edx
    jnz refuse_processor

    /* Until platform_start_memory(), the first 4 GiB are mapped as they are. */
    mov $LOADED(image_boot_pointers), %esi
    lea TABLE_ENTRY(%esi), %eax
    mov %eax, LOADED(image_boot_root)
    mov $LOADED(image_boot_directories), %edi
    .irp gigabyte, 0, 1, 2, 3
    lea \gigabyte * 4096 + TABLE_ENTRY(%edi), %eax
    mov %eax, \gigabyte * 8(%esi)
    .endr
    mov $LARGE_PAGE_ENTRY, %eax
1:  mov %eax, (%edi)
    add $8, %edi
    add $(2 << 20), %eax
    jnc 1b

    lgdt LOADED(segments_pointer)
    enter_long_mode first_core

/* No C can run on this processor, so the refusal is written from here. */
refuse_processor:
    mov $LOADED(refusal), %esi
    mov $VGA_TEXT, %edi
1:  mov $SERIAL_STATUS, %dx
    mov $0x10000, %ecx
2:  in %dx, %al
    test $SERIAL_READY, %al
    loopz 2b
    lodsb
    mov $SERIAL_DATA, %dx
    out %al, %dx
    cmp $' ', %al
    jb 3f
    mov $VGA_WHITE, %ah
    stosw
3:  cmpb $0, (%esi)
    jne 1b
4:  hlt
    jmp 4b

/* memory.c copies this to the start of a page below 1 MiB. */
    .code16
    .globl trampoline, trampoline_end
trampoline:
    cli
    cld
    lgdtl %cs:segments_pointer - trampoline
    enter_long_mode other_core
segments_pointer:
    .short SEGMENTS_SIZE - 1
    .long LOADED(segments)
trampoline_end:

    .code64
first_core:
    load_data_segments
    lea image_fault_stack_guard(%rip), %rsp /* the top of the stack below it */
    xor %ebp, %ebp
    call cpu_start
    call memory_move_image
    add %rax, %rsp
    follow_image
    call cores_arrive_first

other_core:
    load_data_segments
    mov space_slide(%rip), %rax
    follow_image
    mov paging_root(%rip), %rax
    mov %rax, %cr3
    mov $1, %eax
    cpuid
    shr $24, %ebx                   /* the APIC ID */
    lea cores_arrival_stacks(%rip), %rax
    mov (%rax, %rbx, 8), %rsp
    test %rsp, %rsp
    jz 1f
    mov %ebx, %edi
    xor %ebp, %ebp
    call cores_arrive
1:  hlt
    jmp 1b

    .section .rodata
refusal:
    .asciz "\r\nrefusing to serve: the processor lacks 64-bit mode or no-execute pages\r\n"

    .data
    .balign 8
    .globl segments
segments:
    .quad 0
    .quad 0x00af9b000000ffff        /* SEGMENT_CODE */
    .quad 0x00cf93000000ffff        /* SEGMENT_DATA */
    .skip SEGMENTS_SIZE - SEGMENT_FIRST_TASK /* filled in by traps_join() */

    .bss
    .balign 4
    .globl multiboot_magic, multiboot_address
multiboot_magic:
    .skip 4
multiboot_address:
    .skip 4
