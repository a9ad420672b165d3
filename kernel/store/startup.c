#include "kernel/store/startup.h"

#include <inttypes.h>

#include "kernel/store/boot_files.h"
#include "kernel/store/disk_io.h"
#include "kernel/store/install.h"
#include "kernel/store/installer.h"

/* What the loader knows of its disk. Either may be empty. */
struct clues {
    struct bytes id;    /* of the volume, in hexadecimal, if the disk is installed */
    struct bytes mark;  /* what it has just written there, which no copy of the disk has */
    struct bytes trial; /* the slot that it started in place of the boot state's */
};

static bool has_id(const struct boot_state *state, struct bytes id)
{
    return bytes_equal(bytes_at(state->id, state->is_installed ? sizeof state->id : 0), id);
}

static bool has_mark(struct disk *disk, struct heap *heap, enum image_place place,
                     struct bytes mark)
{
    struct writer unheard = writer_counting();
    struct extent file;
    uint8_t block[DISK_SECTOR_SIZE];
    return boot_files_find(disk, heap, place, BOOT_MARK_PATH, &file, &unheard) &&
           disk_read_within(disk, file.offset, BUFFER_OF(block)) &&
           bytes_equal(boot_env_value(BYTES_OF(block), '\n', "mark"), mark);
}

/* Returns how many disks could be the one. */
static size_t find_boot_disk(const struct startup *startup, struct clues clues, size_t *chosen)
{
    size_t count = 0;
    for (size_t i = 0; clues.id.size + clues.mark.size > 0 && i < startup->disk_count; i++) {
        struct disk *disk = startup->disks[i].disk;
        struct boot_state state;
        if (boot_state_read(disk, &state) && has_id(&state, clues.id) &&
            (clues.trial.size == 0 || boot_place_named(clues.trial, &state.place)) &&
            (clues.mark.size == 0 || has_mark(disk, startup->heap, state.place, clues.mark))) {
            *chosen = i;
            count++;
        }
    }
    return count;
}

static enum startup_outcome from_ram(const struct startup *startup, const char *because,
                                     struct writer *why)
{
    if (startup->config->storage_mode == CONFIG_STORAGE_DISK) {
        write_format(why, "storage.mode is \"disk\", but %s; install the image to a disk", because);
        return STARTUP_REFUSED;
    }
    log_announce(
        startup->log,
        "storage: live, in RAM only: no disk is touched, and all is lost at a restart (%s)",
        because);
    return STARTUP_FROM_RAM;
}

static bool may_use(const struct startup *startup, struct disk *disk, struct writer *why)
{
    if (startup->config->storage_discard == CONFIG_DEVICE_OFF) {
        disk->geometry.max_discard_size = 0;
    }
    return startup->config->storage_discard != CONFIG_DEVICE_ON ||
           disk->geometry.max_discard_size > 0 ||
           refuse(why, "it takes no discards, and storage.discard is \"on\"");
}

static enum startup_outcome from_disk(const struct startup *startup, size_t index, bool formats,
                                      struct writer *why)
{
    const struct startup_disk *entry = &startup->disks[index];
    size_t before = why->size;
    write_format(why, "%s cannot keep the data: ", entry->name);
    if (!may_use(startup, entry->disk, why) ||
        (formats && !volume_format(entry->disk, startup->heap, startup->id, why)) ||
        !install_claim(entry->disk, startup->heap, startup->id, startup->log, why)) {
        return STARTUP_REFUSED;
    }
    why->size = before;
    log_announce(startup->log, "storage: on disk: %s (%" PRIu64 " MiB)%s", entry->name,
                 entry->disk->geometry.size >> 20, formats ? ", newly formatted" : "");
    return STARTUP_FROM_DISK;
}

static struct clues clues_in(struct bytes command_line)
{
    return (struct clues){boot_env_value(command_line, ' ', "disk"),
                          boot_env_value(command_line, ' ', "mark"),
                          boot_env_value(command_line, ' ', "trial")};
}

bool startup_may_choose_a_disk(const struct config *config, struct bytes command_line,
                               bool has_image)
{
    struct clues clues = clues_in(command_line);
    return config->storage_mode != CONFIG_STORAGE_RAM &&
           (has_image || clues.id.size + clues.mark.size > 0);
}

enum startup_outcome startup_decide(const struct startup *startup, size_t *chosen,
                                    struct writer *why)
{
    if (startup->config->storage_mode == CONFIG_STORAGE_RAM) {
        if (startup->image.size == 0) {
            return from_ram(startup, "storage.mode is \"ram\"", why);
        }
        write_string(why, "storage.mode is \"ram\", so this image is never installed");
        return STARTUP_REFUSED;
    }
    struct clues clues = clues_in(startup->command_line);
    size_t count = find_boot_disk(startup, clues, chosen);
    if (count == 1) {
        return from_disk(startup, *chosen, false, why);
    }
    if (count > 1) {
        write_format(why, "%zu disks look like the one that booted; detach the copies", count);
        return STARTUP_REFUSED;
    }
    /* Serving without it would forget what was acknowledged, and who was revoked. */
    if (clues.id.size > 0) {
        write_string(why, "the installed disk that booted is out of reach; attach it by virtio-blk "
                          "or virtio-scsi");
        return STARTUP_REFUSED;
    }
    if (startup->image.size > 0) {
        enum startup_outcome outcome = installer_run(startup, chosen, why);
        return outcome == STARTUP_FROM_DISK ? from_disk(startup, *chosen, false, why) : outcome;
    }
    return from_ram(startup,
                    clues.mark.size > 0 ? "the disk that booted is not on virtio"
                                        : "it did not boot from a writable disk of 256 MiB or more",
                    why);
}

enum startup_outcome startup_decide_given(const struct startup *startup, bool is_all_zero,
                                          struct writer *why)
{
    if (startup->config->storage_mode == CONFIG_STORAGE_RAM) {
        return from_ram(startup, "storage.mode is \"ram\"", why);
    }
    return startup->disk_count == 0 ? from_ram(startup, "no disk was given", why)
                                    : from_disk(startup, 0, is_all_zero, why);
}
