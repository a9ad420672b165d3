#include "kernel/store/slots.h"

#include "kernel/store/boot_files.h"
#include "kernel/store/disk_io.h"

static bool read_seal(struct disk *disk, struct heap *heap, struct slots *slots, struct writer *why)
{
    struct extent seal;
    return boot_files_find(disk, heap, slots->running, image_paths[IMAGE_SEAL], &seal, why) &&
           (disk_read_padded(disk, seal.offset, BUFFER_OF(slots->seal)) ||
            refuse(why, DISK_FAILED));
}

bool slots_survey(struct disk *disk, struct heap *heap, struct bytes command_line,
                  struct slots *out, struct writer *why)
{
    struct boot_state state;
    if (!boot_state_read(disk, &state)) {
        return refuse(why, DISK_FAILED);
    }
    struct bytes trial = boot_env_value(command_line, ' ', "trial");
    *out = (struct slots){
        .are_usable = boot_env_value(command_line, ' ', "mark").size > 0,
        .follows_failed_trial = boot_env_value(command_line, ' ', "tried").size > 0,
        .running = state.place,
    };
    out->is_trial = trial.size > 0 && boot_place_named(trial, &out->running);
    return !out->are_usable || read_seal(disk, heap, out, why);
}

static bool read_state(const struct slot_work *work, struct boot_state *state)
{
    if (!boot_state_read(work->disk, state)) {
        return refuse(work->why, DISK_FAILED);
    }
    return boot_state_is_of(state, volume_id(work->volume)) ||
           refuse(work->why, "the disk's boot state is damaged; restart the broker");
}

static bool write_state(const struct slot_work *work, enum image_place place,
                        enum image_place previous)
{
    return boot_state_switch(work->disk, volume_id(work->volume), place, previous) ||
           refuse(work->why, DISK_FAILED);
}

static bool write_environment(const struct slot_work *work, enum image_place place,
                              const uint8_t block[DISK_SECTOR_SIZE])
{
    struct extent file;
    return boot_files_find(work->disk, work->heap, place, BOOT_MARK_PATH, &file, work->why) &&
           (file.size == DISK_SECTOR_SIZE || refuse(work->why, BOOT_MARK_PATH " is damaged")) &&
           (disk_commit(work->disk, file.offset, bytes_at(block, DISK_SECTOR_SIZE)) ||
            refuse(work->why, DISK_FAILED));
}

static bool forget_trials(const struct slot_work *work, enum image_place place)
{
    uint8_t block[DISK_SECTOR_SIZE];
    boot_env_blank(block);
    return write_environment(work, place, block);
}

bool slots_vacate(const struct slot_work *work, size_t size, enum image_place *out)
{
    struct boot_state state;
    if (!read_state(work, &state)) {
        return false;
    }
    if (state.place != work->running) {
        return refuse(work->why, "the disk boots another image than the one that runs");
    }
    bool is_a_taken = state.place == PLACE_SLOT_A ||
                      (state.previous == PLACE_SLOT_A && state.place != PLACE_SLOT_B);
    *out = is_a_taken ? PLACE_SLOT_B : PLACE_SLOT_A;
    return (*out != state.previous || write_state(work, state.place, state.place)) &&
           boot_files_clear(work->disk, work->heap, work->volume, *out, size, work->why);
}

bool slots_write(const struct slot_work *work, enum image_place place, size_t offset,
                 struct bytes data)
{
    if (offset > DISK_PLACE_SIZE || data.size > DISK_PLACE_SIZE - offset ||
        (offset | data.size) % DISK_SECTOR_SIZE != 0) {
        return refuse(work->why, "a piece of the image is not whole sectors of the slot");
    }
    return work->disk->write(work->disk, (uint64_t)place * DISK_PLACE_SIZE + offset, data) ||
           refuse(work->why, DISK_FAILED);
}

bool slots_load(const struct slot_work *work, enum image_place place, struct buffer *file,
                struct image *image)
{
    *file = (struct buffer){0};
    if (!work->disk->flush(work->disk)) {
        return refuse(work->why, DISK_FAILED);
    }
    if (!boot_files_size(work->disk, place, &file->size, work->why)) {
        return false;
    }
    file->data = heap_allocate(work->heap, file->size);
    if (file->data == NULL) {
        return refuse(work->why, "checking the image takes %zu MiB of memory, which are not free",
                      (file->size >> 20) + 1);
    }
    return boot_files_read(work->disk, work->heap, place, *file, work->why) &&
           image_open(bytes_of_buffer(*file), image, work->why) &&
           image_check_modules(image, work->why) && image_check_seal(image, work->why);
}

bool slots_repack(const struct slot_work *work, const struct blob *blob, enum image_place *out)
{
    struct buffer file;
    struct image image;
    bool is_done = slots_load(work, work->running, &file, &image) &&
                   (blob->whole.size <= image.parts[IMAGE_SLOT].size ||
                    refuse(work->why, "the configuration is larger than the image's slot"));
    if (is_done) {
        image_configure(&image, file, blob);
        is_done = slots_vacate(work, file.size, out) &&
                  boot_files_write(work->disk, work->heap, work->volume, *out,
                                   bytes_of_buffer(file), work->why);
    }
    heap_free(work->heap, file.data);
    return is_done;
}

/* No check covers the slot's own block, which could else ask for a trial of any other image. */
bool slots_arm(const struct slot_work *work, enum image_place place)
{
    uint8_t block[DISK_SECTOR_SIZE];
    boot_env_of_trial(block, place);
    return forget_trials(work, place) && write_environment(work, work->running, block);
}

bool slots_confirm(const struct slot_work *work)
{
    struct boot_state state;
    return read_state(work, &state) &&
           (state.place == work->running || write_state(work, work->running, state.place));
}

bool slots_roll_back(const struct slot_work *work)
{
    struct boot_state state;
    if (!read_state(work, &state)) {
        return false;
    }
    if (state.previous == state.place) {
        return refuse(work->why, "the disk holds no earlier image to go back to");
    }
    struct buffer file;
    struct image image;
    bool is_sound = slots_load(work, state.previous, &file, &image);
    heap_free(work->heap, file.data);
    return is_sound && forget_trials(work, state.previous) &&
           write_state(work, state.previous, state.place);
}
