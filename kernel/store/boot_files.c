#include "kernel/store/boot_files.h"

#include "cfgformat/image.h"
#include "kernel/store/disk_io.h"
#include "kernel/store/partitions.h"
#include "kernel/store/records.h"

enum {
    HEAD_SIZE = 128 << 10 /* an image's directories end before this */
};

static uint64_t start_of(enum image_place place)
{
    return (uint64_t)place * DISK_PLACE_SIZE;
}

bool boot_files_size(struct disk *disk, enum image_place place, size_t *out, struct writer *why)
{
    uint8_t descriptor[ISO9660_SECTOR_SIZE];
    if (!disk_read_within(disk, start_of(place) + DISK_SYSTEM_AREA_SIZE, BUFFER_OF(descriptor))) {
        return refuse(why, DISK_FAILED);
    }
    *out = iso9660_volume_size(BYTES_OF(descriptor));
    return (*out >= HEAD_SIZE && *out <= IMAGE_MAX_SIZE) ||
           refuse(why, "the disk holds no urMQTT image");
}

bool boot_files_find(struct disk *disk, struct heap *heap, enum image_place place, const char *path,
                     struct extent *out, struct writer *why)
{
    struct buffer head = {heap_allocate(heap, HEAD_SIZE), HEAD_SIZE};
    struct iso9660 iso;
    bool found = (head.data != NULL || refuse(why, DISK_NO_MEMORY)) &&
                 (disk_read_within(disk, start_of(place), head) || refuse(why, DISK_FAILED)) &&
                 iso9660_open_head(bytes_of_buffer(head), &iso, why) &&
                 (iso.size <= IMAGE_MAX_SIZE || refuse(why, "the disk holds no urMQTT image")) &&
                 iso9660_find(&iso, path, out, why);
    heap_free(heap, head.data);
    if (found) {
        out->offset += start_of(place);
    }
    return found;
}

/* Empty if the image has no such file. */
static struct extent mark_in(struct bytes image)
{
    struct writer unheard = writer_counting();
    struct iso9660 iso;
    struct extent mark;
    bool found = iso9660_open(image, &iso, &unheard) &&
                 iso9660_find(&iso, BOOT_MARK_PATH, &mark, &unheard) &&
                 mark.size == DISK_SECTOR_SIZE && mark.offset >= iso.metadata_end;
    return found ? mark : (struct extent){0};
}

void boot_files_unmark(struct buffer image)
{
    struct extent mark = mark_in(bytes_of_buffer(image));
    if (mark.size > 0) {
        boot_env_blank(image.data + mark.offset);
    }
}

bool boot_files_read(struct disk *disk, struct heap *heap, enum image_place place,
                     struct buffer out, struct writer *why)
{
    struct gpt *table = heap_allocate(heap, sizeof *table);
    if (table == NULL) {
        return refuse(why, DISK_NO_MEMORY);
    }
    bool was_replaced = place == PLACE_INSTALLED && gpt_read(disk, table) == GPT_FOUND &&
                        partitions_find_data(table) != NULL;
    heap_free(heap, table);
    struct buffer system_area = {out.data, min_of(out.size, DISK_SYSTEM_AREA_SIZE)};
    if (!disk_read_within(disk, start_of(place), out) ||
        (was_replaced && !disk_read_within(disk, DISK_SAVED_SYSTEM_AREA_OFFSET, system_area))) {
        return refuse(why, "the disk is cut short, or reports an error");
    }
    boot_files_unmark(out);
    return true;
}

static uint64_t system_area_of(enum image_place place)
{
    return place == PLACE_INSTALLED ? DISK_SAVED_SYSTEM_AREA_OFFSET : start_of(place);
}

static bool holds_image(struct disk *disk, struct heap *heap, enum image_place place,
                        struct bytes image)
{
    struct extent mark = mark_in(image);
    size_t rest = max_of(mark.offset + mark.size, DISK_SYSTEM_AREA_SIZE);
    return disk_holds(disk, heap, system_area_of(place),
                      bytes_head(image, DISK_SYSTEM_AREA_SIZE)) &&
           disk_holds(disk, heap, start_of(place) + DISK_SYSTEM_AREA_SIZE,
                      bytes_after(bytes_head(image, mark.offset), DISK_SYSTEM_AREA_SIZE)) &&
           disk_holds(disk, heap, start_of(place) + rest, bytes_after(image, rest));
}

bool boot_files_are(struct disk *disk, struct heap *heap, struct bytes image)
{
    return holds_image(disk, heap, PLACE_INSTALLED, image);
}

bool boot_files_clear(struct disk *disk, struct heap *heap, struct volume *volume,
                      enum image_place place, size_t size, struct writer *why)
{
    if (size > DISK_PLACE_SIZE || size <= DISK_SYSTEM_AREA_SIZE ||
        size % ISO9660_SECTOR_SIZE != 0) {
        return refuse(why, "an image cannot have %zu bytes", size);
    }
    if (!record_write(volume, heap, RECORD_CONFIGURATION + place, BYTES(""), why)) {
        return false;
    }
    /* What a longer image leaves behind could be its private key. */
    struct writer unheard = writer_counting();
    size_t old_size;
    if (boot_files_size(disk, place, &old_size, &unheard) && old_size > size &&
        !(disk_zero(disk, heap, start_of(place) + size, old_size - size) && disk->flush(disk))) {
        return refuse(why, DISK_FAILED);
    }
    return true;
}

bool boot_files_write(struct disk *disk, struct heap *heap, struct volume *volume,
                      enum image_place place, struct bytes image, struct writer *why)
{
    if (!boot_files_clear(disk, heap, volume, place, image.size, why)) {
        return false;
    }
    if (!disk->write(disk, system_area_of(place), bytes_head(image, DISK_SYSTEM_AREA_SIZE)) ||
        !disk_commit(disk, start_of(place) + DISK_SYSTEM_AREA_SIZE,
                     bytes_after(image, DISK_SYSTEM_AREA_SIZE))) {
        return refuse(why, DISK_FAILED);
    }
    return holds_image(disk, heap, place, image) || refuse(why, DISK_UNFAITHFUL);
}
