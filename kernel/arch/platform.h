/*
 * All that the kernel asks of a processor and its board. Each folder beside this file is one
 * answer.
 *
 * The platform moves the kernel to a random address (layout.h) and calls kernel_main() on one core,
 * which then goes through these steps in order:
 *
 *     platform_start_memory()
 *     platform_start_time()
 *     platform_map_device() and platform_take_dma(), for each driver
 *     platform_take_task_stack() and user_take_space() of user.h, if there is a disk
 *     platform_take_stacks(), for each core
 *     platform_take_heap()
 *     platform_seal()
 *     platform_start_core(), for each other core
 *     platform_enter_core()
 *     platform_start_ticks(), on each core
 *
 * Only the tick interrupts the kernel's code. Any other interrupt waits for platform_sleep_until()
 * or user_run(), and does nothing but end it.
 */
#pragma once

#include "cfgformat/calendar.h"
#include "kernel/arch/board.h"

/* ---- What the platform calls ---- */

struct platform_register {
    const char *name;
    uint64_t value;
};

struct platform_fault {
    const char *name; /* holds no address */
    const struct platform_register *registers;
    size_t register_count;
};

_Noreturn void kernel_main(void);

/* Runs on the fault stack of the core that faulted. */
_Noreturn void kernel_fault(const struct platform_fault *fault);

/*
 * On the fault stack too, between any two instructions. It `is_late` by over half a period if the
 * hypervisor kept the core from running. It may end the machine, but call nothing else here.
 */
void kernel_tick(bool is_late);

/* ---- Memory ---- */

enum platform_screen_kind {
    PLATFORM_SCREEN_NONE,
    PLATFORM_SCREEN_TEXT, /* each unit is a character and its VGA colours */
    PLATFORM_SCREEN_PIXELS
};

struct platform_screen {
    enum platform_screen_kind kind;
    uint32_t width;
    uint32_t height;
    uint32_t unit_size; /* from 1 to 4 bytes */
    uint32_t pitch;     /* at least width * unit_size */
    volatile uint8_t *memory;
};

struct platform_boot {
    const struct board *board;
    struct bytes command_line;
    struct bytes slot; /* read-only; empty if the loader brought none */
    struct platform_screen screen;
    struct buffer seed; /* from the firmware's generator, for the kernel to wipe; or empty */
};

/* Zeroed, aligned to a page, and contiguous from `address` as a device sees it. */
struct platform_dma {
    uint8_t *data;
    uint64_t address;
};

/* From here on no page is both writable and executable, under any of its addresses. */
bool platform_start_memory(struct platform_boot *boot, struct writer *why);

/* Uncached; or NULL, as for an address in RAM. */
volatile uint8_t *platform_map_device(uint64_t address, size_t size);

bool platform_take_dma(size_t size, struct platform_dma *out);

/* How many bytes of RAM nothing has taken yet. */
uint64_t platform_ram_left(void);

/* All the RAM that is left, as one region between unmapped pages. It is not zeroed. */
struct buffer platform_take_heap(uint64_t random);

/* Of a byte of that region, as a device sees it. */
uint64_t platform_physical_address(const void *address);

/*
 * Gives a block of the heap, aligned to 16 bytes, a memory tag: a random one if it is `in_use`, or
 * else one that no block in use has. Returns its address with that tag in the top byte. An address
 * as platform_take_heap() gave it must reach the memory whatever its tag.
 */
typedef void *platform_tagger(void *block, size_t size, bool in_use);

/* NULL if the processor has no memory tags. */
platform_tagger *platform_heap_tagger(void);

/*
 * Makes the page tables read-only, after which nothing more can be mapped or taken. Then it walks
 * them as the processor does, and is false unless only the kernel's code is executable, and no
 * address lets that code, the constants or the tables be written. It may be called again.
 */
bool platform_seal(struct writer *why);

/* Writes the defences that are in force and depend on the processor, as in "SMEP, SMAP". */
void platform_name_defences(struct writer *names);

/* ---- Cores ---- */

enum {
    PLATFORM_MAX_CORES = 64,
    PLATFORM_STACK_SIZE = 256 << 10,
    PLATFORM_FAULT_STACK_SIZE = 32 << 10
};

struct platform_core {
    size_t index;               /* 0 is the core that runs kernel_main() */
    void (*main)(size_t index); /* must not return */
    struct buffer stack;
    struct buffer fault_stack;
};

/* How many the board has: at least one, and perhaps more than PLATFORM_MAX_CORES. */
size_t platform_core_count(void);

/* Of the core that asks. */
size_t platform_core_index(void);

/* Gives the core of that index both its stacks, each between unmapped pages. */
bool platform_take_stacks(struct platform_core *core, uint64_t random);

/* One more of PLATFORM_STACK_SIZE between unmapped pages, for any core to change to. Only once. */
bool platform_take_task_stack(uint64_t random, struct buffer *out);

/*
 * Tells another core to run its main(), under the same page tables and defences and with the same
 * time. It does not wait: the core may come late, or never. `core` must last for ever.
 */
void platform_start_core(const struct platform_core *core);

/* This core leaves the stack that it is on, even the fault stack, and runs main() from the top. */
_Noreturn void platform_enter_core(const struct platform_core *core);

/* Interrupts a core whose main() has begun. It will see all that the caller has written. */
void platform_wake_core(size_t index);

/*
 * Each other core halts for good: at once if the processor can force that, or else when it next has
 * a tick, asks the time or sleeps. This one has no more ticks. If several call it, the first wins.
 * It may be called at any step of the start.
 */
void platform_stop_other_cores(void);

/* ---- Time ---- */

bool platform_start_time(struct writer *why);

/* Since platform_start_time(). On any one core it never steps back. */
uint64_t platform_now_ms(void);

/* Since the kernel's first instructions, for a report. It needs platform_start_time(). */
uint64_t platform_us_since_entry(void);

/* The finest counter that the processor has, in any unit. */
uint64_t platform_ticks(void);

/* The battery-backed clock, taken to be in UTC. False if it shows no valid date. */
bool platform_read_date(struct date *out);

/*
 * Halts this core until an interrupt or the deadline, and may return early. An interrupt that came
 * since the last call ends this one at once, so there is no moment at which a wake-up can be lost.
 */
void platform_sleep_until(uint64_t deadline_ms);

/* From now on this core gets a kernel_tick() whenever it has been awake that long since the last.
 */
void platform_start_ticks(unsigned period_ms);

/* ---- Devices ---- */

/* A write by which a device interrupts this core. Its address is 0 if the board has none. */
struct platform_message {
    uint64_t address;
    uint32_t data;
};

/* Once core 0 has asked for all it needs, one other core may take over a function by asking too. */
struct platform_message platform_wake_message(uint16_t pci_function);

/* `function` is bus << 8 | device << 3 | function. `offset` is below 256 and aligned. */
uint32_t platform_pci_read32(uint16_t function, uint8_t offset);
void platform_pci_write16(uint16_t function, uint8_t offset, uint16_t value);
void platform_pci_write32(uint16_t function, uint8_t offset, uint32_t value);

enum {
    PLATFORM_PCI_IO_SIZE = 1 << 16
};

/* 1, 2 or 4 aligned bytes of PCI's I/O space. On a board without one, a read gives all ones. */
uint32_t platform_pci_io_read(uint16_t address, size_t size);
void platform_pci_io_write(uint16_t address, size_t size, uint32_t value);

uint8_t platform_port_read8(uint16_t port);
void platform_port_write8(uint16_t port, uint8_t value);

/* Fills `out` from the processor's best generator that works, and returns its name; or NULL. */
const char *platform_random(struct buffer out);

/* ---- The end ---- */

_Noreturn void platform_halt(void);

/* On a board that cannot, it halts. */
_Noreturn void platform_power_off(void);

/* Before platform_start_time() nothing can measure the delay, so it halts instead. */
_Noreturn void platform_reset_after(uint64_t delay_ms);
