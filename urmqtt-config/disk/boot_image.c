#include "urmqtt-config/disk/boot_image.h"

#include "kernel/store/boot_files.h"
#include "kernel/store/disk_io.h"
#include "kernel/store/partitions.h"
#include "urmqtt-config/cli/sources.h"

static bool read_place(struct opened_disk *disk, enum image_place place, struct bytes *content)
{
    struct disk *whole = &disk->file.disk;
    struct buffer room;
    if (!boot_files_size(whole, place, &room.size, &disk->why)) {
        return false;
    }
    room.data = call_allocate(disk->call, room.size);
    *content = bytes_of_buffer(room);
    return boot_files_read(whole, &disk->heap, place, room, &disk->why);
}

/* urmqtt-hosted gives a blank disk a table and a boot state, but nothing to boot. */
static bool was_never_bootable(struct opened_disk *disk, const struct boot_state *state)
{
    struct gpt *table = call_allocate(disk->call, sizeof *table);
    return !state->is_installed ||
           (state->place == PLACE_INSTALLED && gpt_read(&disk->file.disk, table) == GPT_FOUND &&
            partitions_loaders(table).size == 0);
}

bool boot_image_read(struct opened_disk *disk, struct boot_image *out)
{
    static const char *const places[PLACE_COUNT] = {"installed", "slot-a", "slot-b"};
    struct boot_state state;
    *out = (struct boot_image){0};
    if (!boot_state_read(&disk->file.disk, &state)) {
        return disk_refuse(disk, DISK_FAILED);
    }
    size_t size;
    struct writer unheard = writer_counting();
    if (was_never_bootable(disk, &state) &&
        !boot_files_size(&disk->file.disk, PLACE_INSTALLED, &size, &unheard)) {
        return true;
    }
    struct workshop workshop = workshop_of(disk->call);
    struct source source = {.name = bytes_of_string(disk->path)};
    struct configuration *found = &out->configuration;
    write_string(&disk->why, "the boot image is damaged, and update-boot replaces it: ");
    if (!read_place(disk, state.place, &source.content) ||
        !image_open(source.content, &found->image, &disk->why)) {
        return disk_fail(disk);
    }
    if (!source_read(&workshop, &source, found)) {
        return disk_refuse(disk, "its configuration cannot be read");
    }
    if (!image_check_intact(&found->image, &found->blob.config, &disk->why)) {
        return disk_fail(disk);
    }
    disk->why.size = 0;
    out->place = places[state.place];
    return true;
}
