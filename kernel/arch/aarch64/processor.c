#include "kernel/arch/processor.h"

#include "cfgformat/text.h"
#include "kernel/arch/aarch64/registers.h"

enum {
    IMPLEMENTER_SOFTWARE = 0x00,
    IMPLEMENTER_ARM = 0x41,
    QEMU_TCG_COUNTER_HZ = 62500000
};

static const char *name_of_arm_part(unsigned part)
{
    static const struct {
        uint16_t part;
        char name[12];
    } parts[] = {
        {0xd03, "Cortex-A53"},  {0xd07, "Cortex-A57"},  {0xd08, "Cortex-A72"},
        {0xd0b, "Cortex-A76"},  {0xd0c, "Neoverse N1"}, {0xd40, "Neoverse V1"},
        {0xd49, "Neoverse N2"}, {0xd4f, "Neoverse V2"},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].part == part) {
            return parts[i].name;
        }
    }
    return NULL;
}

/* Arm has no signature for an emulator, and QEMU copies real parts; its counter gives it away. */
void processor_identify(struct processor_identity *out)
{
    uint32_t id = SYSTEM_READ(midr_el1);
    unsigned implementer = id >> 24;
    unsigned part = id >> 4 & 0xfff;
    const char *name = implementer == IMPLEMENTER_ARM ? name_of_arm_part(part) : NULL;
    out->architecture = "aarch64";
    if (name != NULL) {
        write_format(&out->model, "Arm %s", name);
    } else {
        write_format(&out->model, "maker 0x%02x, part 0x%03x", implementer, part);
    }
    write_format(&out->model, " r%up%u", id >> 20 & 0xf, id & 0xf);
    out->is_emulated =
        implementer == IMPLEMENTER_SOFTWARE || SYSTEM_READ(cntfrq_el0) == QEMU_TCG_COUNTER_HZ;
}
