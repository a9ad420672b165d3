/* From UEFI's call to kernel_main(). By then the address space is complete enough to run in. */
#include <assert.h>

#include "cfgformat/digest.h"
#include "kernel/arch/aarch64/cores.h"
#include "kernel/arch/aarch64/firmware.h"
#include "kernel/arch/aarch64/launch.h"
#include "kernel/arch/aarch64/registers.h"
#include "kernel/arch/aarch64/time.h"
#include "kernel/arch/bare/space.h"

/* For addresses and the key of PAC, which are needed before any driver runs. */
static uint64_t random_at_boot(void)
{
    static uint64_t count;
    struct {
        uint8_t from_firmware[FIRMWARE_SEED_SIZE];
        uint8_t from_processor[16];
        uint16_t jitter[FIRMWARE_JITTER_SAMPLES];
        uint64_t ticks;
        uint64_t count;
    } seed = {.ticks = SYSTEM_READ(cntvct_el0), .count = count++};
    bytes_copy(seed.from_firmware, BYTES_OF(firmware.seed));
    bytes_copy(seed.jitter, BYTES_OF(firmware.jitter));
    platform_random(BUFFER_OF(seed.from_processor));
    struct digest digest = digest_of(bytes_at(&seed, sizeof seed));
    wipe(&seed, sizeof seed);
    return load_le(digest.bytes, sizeof(uint64_t));
}

void start_from_firmware(void *image, const struct efi_system *system)
{
    time_note_entry();
    SYSTEM_WRITE(tpidr_el1, 0);
    firmware_take_over(image, system);

    /* The firmware's page tables are still in force, so ours must not land on them. */
    struct efi_map *memory = &firmware.memory;
    struct range pool;
    uint64_t size = space_size_of_tables(&memory->ram, firmware.board.processor_count);
    bool has_room_for_tables = ranges_take(&memory->idle, size, UINT64_MAX, &pool);
    assert(has_room_for_tables);
    ranges_remove(&memory->ram, pool);
    ranges_remove(&memory->ram, (struct range){(uintptr_t)image_header, (uintptr_t)image_end});

    space_slide = layout_image(random_at_boot()) - (uintptr_t)image_text;
    space_start(&memory->ram, pool, random_at_boot());
    cores_launch_first(
        &(struct cpu_secrets){{random_at_boot(), random_at_boot()}, random_at_boot()});
}

bool platform_start_memory(struct platform_boot *boot, struct writer *why __attribute__((unused)))
{
    *boot = (struct platform_boot){
        .board = &firmware.board,
        .command_line = bytes_at(firmware.command_line, firmware.command_line_size),
        .seed = {firmware.seed, firmware.has_seed ? sizeof firmware.seed : 0},
    };
    space_show_boot(firmware.slot, firmware.screen, firmware.screen_memory, boot);
    return true;
}
