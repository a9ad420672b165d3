/* Intel SDM volume 3, "Advanced Programmable Interrupt Controller". */
#include "kernel/arch/x86_64/apic.h"

#include "cfgformat/text.h"
#include "kernel/arch/platform.h"
#include "kernel/arch/ranges.h"
#include "kernel/arch/x86_64/cpu.h"
#include "kernel/arch/x86_64/segments.h"

enum {
    FEATURE_APIC = 1 << 9,
    MSR_APIC_BASE = 0x1b,
    BASE_X2APIC = 1 << 10,
    BASE_ENABLED = 1 << 11,
    MSR_X2APIC_FIRST = 0x800,

    REGISTER_SPACING = 16,
    REGISTER_ID = 0x02,
    REGISTER_TASK_PRIORITY = 0x08,
    REGISTER_END_OF_INTERRUPT = 0x0b,
    REGISTER_SPURIOUS = 0x0f,
    REGISTER_COMMAND = 0x30,
    REGISTER_DESTINATION = 0x31,
    REGISTER_TIMER = 0x32,
    REGISTER_LINT0 = 0x35,
    REGISTER_LINT1 = 0x36,
    REGISTER_TIMER_INITIAL = 0x38,
    REGISTER_TIMER_CURRENT = 0x39,
    REGISTER_TIMER_DIVIDER = 0x3e,

    SPURIOUS_APIC_ENABLED = 1 << 8,
    LOCAL_NMI = 4 << 8,
    LOCAL_MASKED = 1 << 16,
    DIVIDE_BY_16 = 3,

    COMMAND_NMI = 4 << 8,
    COMMAND_INIT = 5 << 8,
    COMMAND_STARTUP = 6 << 8,
    COMMAND_PENDING = 1 << 12,
    COMMAND_ASSERT = 1 << 14,
    MAX_POLLS = 100000,

    PIC_FIRST_MASK_PORT = 0x21,
    PIC_SECOND_MASK_PORT = 0xa1
};

/* NULL if the firmware has chosen x2APIC mode, where the registers are MSRs. */
static volatile uint8_t *registers;

static uint32_t read_register(uint32_t index)
{
    if (registers == NULL) {
        return cpu_read_msr(MSR_X2APIC_FIRST + index);
    }
    return *(volatile uint32_t *)(registers + index * REGISTER_SPACING);
}

static void write_register(uint32_t index, uint32_t value)
{
    if (registers == NULL) {
        cpu_write_msr(MSR_X2APIC_FIRST + index, value);
    } else {
        *(volatile uint32_t *)(registers + index * REGISTER_SPACING) = value;
    }
}

void apic_join(void)
{
    uint64_t base = cpu_read_msr(MSR_APIC_BASE) | BASE_ENABLED;
    cpu_write_msr(MSR_APIC_BASE, base);
    if (registers == NULL) {
        cpu_write_msr(MSR_APIC_BASE, base | BASE_X2APIC);
    }
    write_register(REGISTER_SPURIOUS, SPURIOUS_APIC_ENABLED | VECTOR_SPURIOUS);
    write_register(REGISTER_TASK_PRIORITY, 0);
    write_register(REGISTER_LINT0, LOCAL_MASKED);
    write_register(REGISTER_LINT1, LOCAL_NMI);
    write_register(REGISTER_TIMER_DIVIDER, DIVIDE_BY_16);
    write_register(REGISTER_TIMER, VECTOR_TIMER);
}

bool apic_start(struct writer *why)
{
    if (!(cpu_identify(CPUID_FEATURES).edx & FEATURE_APIC)) {
        return refuse(why, "the processor has no local APIC");
    }
    uint64_t base = cpu_read_msr(MSR_APIC_BASE);
    if (!(base & BASE_X2APIC)) {
        registers = platform_map_device(align_down(base, RANGES_PAGE_SIZE), RANGES_PAGE_SIZE);
        if (registers == NULL) {
            return refuse(why, "the local APIC's registers cannot be mapped");
        }
    }
    platform_port_write8(PIC_FIRST_MASK_PORT, 0xff);
    platform_port_write8(PIC_SECOND_MASK_PORT, 0xff);
    apic_join();
    return true;
}

void apic_set_timer(uint32_t ticks)
{
    write_register(REGISTER_TIMER_INITIAL, ticks);
}

uint32_t apic_timer_left(void)
{
    return read_register(REGISTER_TIMER_CURRENT);
}

void apic_end_interrupt(void)
{
    write_register(REGISTER_END_OF_INTERRUPT, 0);
}

uint32_t apic_id(void)
{
    return read_register(REGISTER_ID) >> (registers == NULL ? 0 : 24);
}

/* "Issuing Interprocessor Interrupts". A write to an x2APIC could overtake earlier stores. */
static void send(uint32_t id, uint32_t command)
{
    __asm__ volatile("mfence; lfence" : : : "memory");
    if (registers == NULL) {
        cpu_write_msr(MSR_X2APIC_FIRST + REGISTER_COMMAND,
                      (uint64_t)id << 32 | COMMAND_ASSERT | command);
        return;
    }
    for (int i = 0; i < MAX_POLLS && (read_register(REGISTER_COMMAND) & COMMAND_PENDING); i++) {
        __builtin_ia32_pause();
    }
    write_register(REGISTER_DESTINATION, id << 24);
    write_register(REGISTER_COMMAND, COMMAND_ASSERT | command);
}

/* The specification's pauses between these are for processors older than long mode. */
void apic_start_other(uint32_t id, uint32_t page)
{
    send(id, COMMAND_INIT);
    send(id, COMMAND_STARTUP | page / RANGES_PAGE_SIZE);
    send(id, COMMAND_STARTUP | page / RANGES_PAGE_SIZE);
}

void apic_wake_other(uint32_t id)
{
    send(id, VECTOR_WAKE);
}

void apic_stop_other(uint32_t id)
{
    send(id, COMMAND_NMI);
}

/* "Message Signalled Interrupts": fixed delivery, on an edge, to one APIC by its ID. */
struct platform_message platform_wake_message(uint16_t pci_function __attribute__((unused)))
{
    return (struct platform_message){0xfee00000 | apic_id() << 12, VECTOR_WAKE};
}
