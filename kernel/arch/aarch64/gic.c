#include "kernel/arch/aarch64/gic.h"

#include <stdatomic.h>

#include "cfgformat/text.h"
#include "kernel/arch/aarch64/cpu.h"
#include "kernel/arch/aarch64/firmware.h"
#include "kernel/arch/aarch64/its.h"
#include "kernel/arch/aarch64/registers.h"

/* The distributor's registers. A redistributor's second frame has the same for its own core. */
enum {
    CONTROL = 0x000,
    TYPE = 0x004,
    GROUP = 0x080,
    ENABLE = 0x100,
    DISABLE = 0x180,
    DEACTIVATE = 0x380,
    PRIORITY = 0x400,
    V2_TARGETS = 0x800,
    TRIGGER = 0xc00,
    V2_SEND = 0xf00,
    V3_ROUTE = 0x6000,

    V2_CONTROL_ENABLED = 1 << 0,
    V3_CONTROL_ENABLED = 1 << 1,
    V3_CONTROL_AFFINITY = 1 << 4,
    TYPE_WORD_COUNT = 0x1f,
    TRIGGER_EDGE = 2
};

enum {
    V2_INTERFACE_MASK = 0x04,
    V2_INTERFACE_ACKNOWLEDGE = 0x0c,
    V2_INTERFACE_END = 0x10,
    V2_INTERRUPT_BITS = 0x3ff,

    V3_FRAME_SIZE = 64 << 10,
    REDISTRIBUTOR_TYPE = 0x08,
    REDISTRIBUTOR_WAKER = 0x14,
    REDISTRIBUTOR_HAS_FOUR_FRAMES = 1 << 1,
    REDISTRIBUTOR_IS_LAST = 1 << 4,
    WAKER_SLEEP = 1 << 1,
    WAKER_ASLEEP = 1 << 2,
    MAX_REDISTRIBUTORS_SIZE = 16 << 20,
    SYSTEM_REGISTERS_ENABLED = 1 << 0,

    /* GICv2m, from the Server Base System Architecture. */
    MESSAGE_FRAME_TYPE = 0x08,
    MESSAGE_FRAME_DOORBELL = 0x40
};

enum {
    INTERRUPT_WAKE = 0,
    FIRST_SHARED_INTERRUPT = 32,
    FIRST_SPECIAL_INTERRUPT = 1020,
    NO_INTERRUPT = 1023,

    /* Lower is more urgent, and a mask lets in what is below it. its.c has the middle one too. */
    NO_PRIORITIES = 0,
    TIMER_PRIORITY = 0x40,
    MIDDLE_PRIORITY = 0x80,
    ALL_PRIORITIES = 0xf0,

    MAX_DISMISSALS = 64, /* so that a device cannot hold the core */
    MAX_POLLS = 1000000
};

static const uint32_t control_is_busy = 1U << 31;

static const struct board_gic *const board = &firmware.board.gic;
static volatile uint8_t *distributor;
static volatile uint8_t *v2_interface;
static volatile uint8_t *v3_regions[BOARD_MAX_REDISTRIBUTOR_REGIONS];
static uint32_t frame_type; /* its first interrupt, and how many it has */
static struct platform_message doorbell;

/* For each core, what to write to the register that sends an interrupt; or 0. */
static _Atomic uint64_t wake_orders[PLATFORM_MAX_CORES];

static void await_clear(const volatile uint8_t *address, uint32_t bits)
{
    for (int i = 0; i < MAX_POLLS && (device_read32(address) & bits); i++) {
    }
}

static void disable_word(volatile uint8_t *frame, size_t word)
{
    device_write32(frame + DISABLE + 4 * word, UINT32_MAX);
    device_write32(frame + DEACTIVATE + 4 * word, UINT32_MAX);
    if (board->version == 3) {
        device_write32(frame + GROUP + 4 * word, UINT32_MAX);
    }
}

static void enable(volatile uint8_t *frame, size_t interrupt, uint8_t priority)
{
    device_write32(frame + PRIORITY + align_down(interrupt, 4), priority * 0x01010101U);
    device_write32(frame + ENABLE + interrupt / 32 * 4, 1U << interrupt % 32);
}

static void enable_own(volatile uint8_t *frame)
{
    disable_word(frame, 0);
    enable(frame, INTERRUPT_WAKE, MIDDLE_PRIORITY);
    enable(frame, firmware.board.timer_interrupt, TIMER_PRIORITY);
}

static size_t mapped_size(size_t region)
{
    return min_of(board->redistributors[region].size, MAX_REDISTRIBUTORS_SIZE);
}

static struct redistributor find_own_redistributor(void)
{
    uint64_t affinity = cpu_affinity();
    uint32_t wanted = affinity >> 32 << 24 | (affinity & 0xffffff);
    for (size_t i = 0; i < board->redistributor_count; i++) {
        for (size_t offset = 0;
             v3_regions[i] != NULL && offset + 2 * V3_FRAME_SIZE <= mapped_size(i);) {
            uint64_t type = device_read64(v3_regions[i] + offset + REDISTRIBUTOR_TYPE);
            if (type >> 32 == wanted) {
                return (struct redistributor){v3_regions[i] + offset,
                                              board->redistributors[i].address + offset, type};
            }
            if (type & REDISTRIBUTOR_IS_LAST) {
                break;
            }
            offset += (type & REDISTRIBUTOR_HAS_FOUR_FRAMES ? 4 : 2) * V3_FRAME_SIZE;
        }
    }
    return (struct redistributor){0};
}

static uint64_t start_v2_core(void)
{
    enable_own(distributor);
    device_write32(v2_interface + V2_INTERFACE_MASK, ALL_PRIORITIES);
    device_write32(v2_interface + CONTROL, V2_CONTROL_ENABLED);
    /* With only one core, the targets read as zero. */
    return max_of(device_read32(distributor + V2_TARGETS) & 0xff, 1) << 16 | INTERRUPT_WAKE;
}

static uint64_t start_v3_core(void)
{
    volatile uint8_t *own = find_own_redistributor().registers;
    if (own == NULL) {
        return 0;
    }
    device_write32(own + REDISTRIBUTOR_WAKER,
                   device_read32(own + REDISTRIBUTOR_WAKER) & ~WAKER_SLEEP);
    await_clear(own + REDISTRIBUTOR_WAKER, WAKER_ASLEEP);
    enable_own(own + V3_FRAME_SIZE);
    SYSTEM_WRITE(icc_sre_el1, SYSTEM_READ(icc_sre_el1) | SYSTEM_REGISTERS_ENABLED);
    SYSTEM_WRITE(icc_pmr_el1, ALL_PRIORITIES);
    SYSTEM_WRITE(icc_ctlr_el1, 0);
    SYSTEM_WRITE(icc_igrpen1_el1, 1);

    /* ICC_SGI1R_EL1 takes the three upper levels of affinity, and the lowest as range and bit. */
    uint8_t level[5];
    store_le(level, sizeof level, cpu_affinity());
    return (uint64_t)level[4] << 48 | (uint64_t)(level[0] / 16) << 44 | (uint64_t)level[2] << 32 |
           INTERRUPT_WAKE << 24 | level[1] << 16 | 1 << level[0] % 16;
}

bool gic_start_core(void)
{
    uint64_t order = board->version == 2 ? start_v2_core() : start_v3_core();
    wake_orders[platform_core_index()] = order;
    return order != 0;
}

static void set_mask(uint8_t mask)
{
    if (board->version == 2) {
        device_write32(v2_interface + V2_INTERFACE_MASK, mask);
    } else {
        SYSTEM_WRITE(icc_pmr_el1, mask);
    }
}

void gic_signal_only_timer(bool is_only)
{
    set_mask(is_only ? MIDDLE_PRIORITY : ALL_PRIORITIES);
}

void gic_stop_core(void)
{
    if (atomic_exchange(&wake_orders[platform_core_index()], 0) != 0) {
        set_mask(NO_PRIORITIES);
    }
}

/* The frame's first interrupt is for the first core, and its second for one other. */
static struct platform_message route_from_frame(size_t index)
{
    size_t interrupt = (frame_type >> 16 & V2_INTERRUPT_BITS) + index;
    if (index >= (frame_type & V2_INTERRUPT_BITS) || interrupt < FIRST_SHARED_INTERRUPT ||
        interrupt >= FIRST_SPECIAL_INTERRUPT) {
        return (struct platform_message){0};
    }
    volatile uint8_t *trigger = distributor + TRIGGER + interrupt / 16 * 4;
    device_write32(trigger, device_read32(trigger) | (uint32_t)TRIGGER_EDGE << interrupt % 16 * 2);
    if (board->version == 2) {
        device_write8(distributor + V2_TARGETS + interrupt,
                      device_read32(distributor + V2_TARGETS));
    } else {
        device_write64(distributor + V3_ROUTE + 8 * interrupt, cpu_affinity());
    }
    enable(distributor, interrupt, MIDDLE_PRIORITY);
    return (struct platform_message){board->message_frame + MESSAGE_FRAME_DOORBELL, interrupt};
}

static void start_message_frame(void)
{
    volatile uint8_t *frame = platform_map_device(board->message_frame, RANGES_PAGE_SIZE);
    frame_type = frame != NULL ? device_read32(frame + MESSAGE_FRAME_TYPE) : 0;
    doorbell = route_from_frame(0);
}

static bool map_registers(void)
{
    if (board->version == 2) {
        distributor = platform_map_device(board->distributor, RANGES_PAGE_SIZE);
        v2_interface = platform_map_device(board->processor_interface, RANGES_PAGE_SIZE);
        return distributor != NULL && v2_interface != NULL;
    }
    for (size_t i = 0; i < board->redistributor_count; i++) {
        v3_regions[i] = platform_map_device(board->redistributors[i].address, mapped_size(i));
    }
    distributor = platform_map_device(board->distributor, V3_FRAME_SIZE);
    return distributor != NULL;
}

bool gic_start(struct writer *why)
{
    if (firmware.board.timer_interrupt >= FIRST_SHARED_INTERRUPT || !map_registers()) {
        return refuse(why, "the firmware's description of the GIC makes no sense");
    }
    for (size_t word = device_read32(distributor + TYPE) & TYPE_WORD_COUNT; word > 0; word--) {
        disable_word(distributor, word);
    }
    device_write32(distributor + CONTROL, board->version == 2
                                              ? V2_CONTROL_ENABLED
                                              : V3_CONTROL_ENABLED | V3_CONTROL_AFFINITY);
    await_clear(distributor + CONTROL, control_is_busy);
    if (!gic_start_core()) {
        return refuse(why, "the GIC has no redistributor for the first core");
    }
    if (board->message_frame != 0) {
        start_message_frame();
    } else if (board->version == 3 && board->translator != 0) {
        its_start(board->translator, find_own_redistributor());
    }
    return true;
}

void gic_wake(size_t index)
{
    uint64_t order = wake_orders[index];
    if (order == 0) {
        return;
    }
    finish_writes();
    if (board->version == 2) {
        device_write32(distributor + V2_SEND, order);
    } else {
        SYSTEM_WRITE(icc_sgi1r_el1, order);
    }
}

static bool dismiss_one(void)
{
    if (board->version == 2) {
        uint32_t taken = device_read32(v2_interface + V2_INTERFACE_ACKNOWLEDGE);
        if ((taken & V2_INTERRUPT_BITS) >= FIRST_SPECIAL_INTERRUPT) {
            return false;
        }
        device_write32(v2_interface + V2_INTERFACE_END, taken);
        return true;
    }
    uint64_t taken = SYSTEM_READ(icc_iar1_el1);
    if (taken == NO_INTERRUPT) {
        return false;
    }
    SYSTEM_WRITE(icc_eoir1_el1, taken);
    return true;
}

/* The barrier keeps the reads that look for work behind the dismissal of its interrupt. */
void gic_dismiss_pending(void)
{
    for (int i = 0; i < MAX_DISMISSALS && dismiss_one(); i++) {
    }
    finish_writes();
}

struct platform_message platform_wake_message(uint16_t pci_function)
{
    if (platform_core_index() == 0) {
        return doorbell.address != 0 ? doorbell : its_route(pci_function);
    }
    return doorbell.address != 0 ? route_from_frame(1)
                                 : its_move(pci_function, find_own_redistributor());
}
