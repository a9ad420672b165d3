#include "kernel/store/boot_state.h"

#include "cfgformat/reader.h"
#include "kernel/store/disk_io.h"

#define SIGNATURE "# GRUB Environment Block\n"

const char *boot_place_name(enum image_place place)
{
    static const char *const names[PLACE_COUNT] = {"", ",gpt3", ",gpt4"};
    return names[place];
}

bool boot_place_named(struct bytes name, enum image_place *out)
{
    for (enum image_place place = 0; place < PLACE_COUNT; place++) {
        if (bytes_equal(name, bytes_of_string(boot_place_name(place)))) {
            *out = place;
            return true;
        }
    }
    return false;
}

void boot_env_blank(uint8_t block[DISK_SECTOR_SIZE])
{
    memset(block, '#', DISK_SECTOR_SIZE);
    bytes_copy(block, BYTES(SIGNATURE));
}

void boot_env_of_trial(uint8_t block[DISK_SECTOR_SIZE], enum image_place place)
{
    boot_env_blank(block);
    struct writer out = writer_of((struct buffer){block, DISK_SECTOR_SIZE});
    write_format(&out, SIGNATURE "try=%s\n", boot_place_name(place));
}

struct bytes boot_env_value(struct bytes words, char separator, const char *name)
{
    while (words.size > 0) {
        size_t end = bytes_find(words, separator);
        struct reader word = reader_of(bytes_head(words, end));
        if (read_if(&word, bytes_of_string(name)) && read_if(&word, BYTES("="))) {
            return read_rest(&word);
        }
        words = bytes_after(words, end + 1);
    }
    return (struct bytes){0};
}

bool boot_state_read(struct disk *disk, struct boot_state *out)
{
    uint8_t block[DISK_SECTOR_SIZE];
    uint8_t blank[DISK_SECTOR_SIZE];
    *out = (struct boot_state){0};
    if (!disk_read_within(disk, DISK_BOOT_STATE_OFFSET, BUFFER_OF(block))) {
        return false;
    }
    boot_env_blank(blank);
    out->is_blank = bytes_equal(BYTES_OF(block), BYTES_OF(blank));
    if (!bytes_start_with(BYTES_OF(block), BYTES(SIGNATURE))) {
        return true;
    }
    struct bytes hex = boot_env_value(BYTES_OF(block), '\n', "disk");
    struct bytes name = boot_env_value(BYTES_OF(block), '\n', "place");
    struct bytes previous = boot_env_value(BYTES_OF(block), '\n', "previous");
    out->is_installed = hex.size == sizeof out->id && boot_place_named(name, &out->place);
    out->previous = out->place;
    if (out->is_installed) {
        bytes_copy(out->id, hex);
    }
    if (out->is_installed && previous.data != NULL) {
        boot_place_named(previous, &out->previous);
    }
    return true;
}

bool boot_state_is_of(const struct boot_state *state, struct bytes id)
{
    uint8_t room[sizeof state->id];
    struct writer hex = writer_of(BUFFER_OF(room));
    write_hex(&hex, id);
    return state->is_installed && bytes_equal(writer_bytes(&hex), BYTES_OF(state->id));
}

bool boot_state_write(struct disk *disk, struct bytes id, enum image_place place)
{
    return boot_state_switch(disk, id, place, place);
}

bool boot_state_switch(struct disk *disk, struct bytes id, enum image_place place,
                       enum image_place previous)
{
    uint8_t block[DISK_SECTOR_SIZE];
    boot_env_blank(block);
    struct writer out = writer_of(BUFFER_OF(block));
    write_string(&out, SIGNATURE "disk=");
    write_hex(&out, id);
    write_format(&out, "\nplace=%s\n", boot_place_name(place));
    if (previous != place) {
        write_format(&out, "previous=%s\n", boot_place_name(previous));
    }
    return disk_commit(disk, DISK_BOOT_STATE_OFFSET, BYTES_OF(block));
}
