#include "kernel/main/boot_disk.h"

#include "cfgformat/image.h"
#include "kernel/base/block_disk.h"
#include "kernel/main/console.h"
#include "kernel/store/startup.h"

enum {
    KEY_POLL_INTERVAL_MS = 20,
    MAX_STALE_KEYS = 256
};

struct session {
    struct startup startup;
    struct startup_disk disks[DISKS_MAX];
    struct clock *clock;
    struct clock (*read_clock)(void);
};

struct bytes boot_disk_slot(const struct platform_boot *boot)
{
    struct writer unheard = writer_counting();
    struct bytes slot;
    return iso9660_has_magic(boot->slot) && image_find_slot(boot->slot, &slot, &unheard)
               ? slot
               : boot->slot;
}

bool boot_disk_is_installed(const struct platform_boot *boot)
{
    return boot_env_value(boot->command_line, ' ', "disk").size > 0;
}

bool boot_disk_is_trial(const struct platform_boot *boot)
{
    return boot_env_value(boot->command_line, ' ', "trial").size > 0;
}

static void wait(void *context, uint64_t deadline_ms)
{
    const struct session *session = context;
    platform_sleep_until(deadline_ms);
    *session->clock = session->read_clock();
}

static int read_key(const struct startup *startup, uint64_t deadline_ms)
{
    struct session *session = CONTAINER_OF(startup, struct session, startup);
    *session->clock = session->read_clock();
    while (session->clock->now_ms < deadline_ms) {
        uint8_t key;
        wait(session, min_of(deadline_ms, session->clock->now_ms + KEY_POLL_INTERVAL_MS));
        if (console_read_key(&key)) {
            return key >= 'A' && key <= 'Z' ? key - 'A' + 'a' : key; /* Caps Lock may be on */
        }
    }
    return STARTUP_NO_KEY;
}

/* The key that chose the menu's entry may have been pressed more than once. */
static void drop_stale_keys(void)
{
    uint8_t key;
    for (int i = 0; i < MAX_STALE_KEYS; i++) {
        console_read_key(&key);
    }
}

static bool wrap_disks(struct session *session, const struct disks *disks, struct writer *why)
{
    for (size_t i = 0; i < disks->count; i++) {
        struct block_disk *disk = heap_allocate(session->startup.heap, sizeof *disk);
        if (disk == NULL) {
            return refuse(why, "there is too little memory to look at %zu disks", disks->count);
        }
        block_disk_init(disk, disks->all[i], session->clock, wait, session);
        session->disks[session->startup.disk_count++] =
            (struct startup_disk){&disk->disk, disks->names[i]};
    }
    return true;
}

/* One whose device still owes a reply has to stay. */
static void unwrap_disks(struct session *session)
{
    for (size_t i = 0; i < session->startup.disk_count; i++) {
        struct block_disk *disk = CONTAINER_OF(session->disks[i].disk, struct block_disk, disk);
        if (disk->under_way == 0) {
            heap_free(session->startup.heap, disk);
        }
    }
}

static bool hand_over(const struct startup_disk *chosen, struct block_device **out,
                      struct writer *why)
{
    const struct block_disk *disk = CONTAINER_OF(chosen->disk, struct block_disk, disk);
    *out = disk->device;
    disk->device->geometry.max_discard_size = disk->disk.geometry.max_discard_size;
    return disk->under_way == 0 || refuse(why, "%s does not answer", chosen->name);
}

bool boot_disk_choose(struct devices *devices, struct heap *heap, struct clock *clock,
                      struct clock (*read_clock)(void), struct heritage *heritage,
                      struct block_device **out, struct writer *why)
{
    struct session session = {
        .startup = {.config = devices->config,
                    .heap = heap,
                    .log = devices->log,
                    .disks = session.disks,
                    .command_line = devices->boot->command_line,
                    .read_key = read_key},
        .clock = clock,
        .read_clock = read_clock,
    };
    csprng_fill(&devices->entropy.random, BUFFER_OF(session.startup.id));
    if (iso9660_has_magic(devices->boot->slot)) {
        session.startup.image = devices->boot->slot;
        drop_stale_keys();
    }
    *clock = read_clock();
    *out = NULL;
    size_t chosen = 0;
    enum startup_outcome outcome = wrap_disks(&session, &devices->disks, why)
                                       ? startup_decide(&session.startup, &chosen, why)
                                       : STARTUP_REFUSED;
    if (outcome == STARTUP_INSTALLED) {
        console_power_off();
    }
    bool may_serve =
        outcome == STARTUP_FROM_RAM || (outcome == STARTUP_FROM_DISK &&
                                        heritage_read(heritage, session.disks[chosen].disk, heap,
                                                      devices->boot->command_line, why) &&
                                        hand_over(&session.disks[chosen], out, why));
    unwrap_disks(&session);
    return may_serve;
}
