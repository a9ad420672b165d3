#include "kernel/ops/heritage.h"

#include "cfgformat/text.h"
#include "kernel/ops/registry.h"
#include "kernel/store/records.h"

static bool read_registry(struct heritage *heritage, struct volume *volume, struct heap *heap,
                          struct writer *why)
{
    struct record_content record;
    if (!record_read(volume, heap, RECORD_REGISTRY, &record, why)) {
        return false;
    }
    heritage->registry = record.data;
    size_t before = why->size;
    write_string(why, "the registry on the disk: ");
    if (!registry_check(bytes_of_buffer(record.data), why)) {
        return false;
    }
    why->size = before;
    return true;
}

/* One that was pushed over another image's configuration does not count. */
static bool take_pushed(struct heritage *heritage, struct heap *heap, struct bytes record,
                        struct writer *why)
{
    const struct digest *packed = &heritage->packed->fingerprint;
    struct reader in = reader_of(record);
    unsigned format = read_u8(&in);
    if (format != CHARTER_FORMAT) {
        return refuse(why, "the pushed configuration has format %u, and this release knows only %d",
                      format, CHARTER_FORMAT);
    }
    if (!read_if(&in, BYTES_OF(packed->bytes))) {
        return true;
    }
    size_t before = why->size;
    write_string(why, "the pushed configuration: ");
    heritage->pushed = charter_create(heap, in.rest, packed, heritage->policy, why);
    if (heritage->pushed != NULL) {
        why->size = before;
    }
    return heritage->pushed != NULL;
}

static bool read_pushed(struct heritage *heritage, struct volume *volume, struct heap *heap,
                        struct writer *why)
{
    struct record_content record;
    bool is_read =
        record_read(volume, heap, RECORD_CONFIGURATION + heritage->slots.running, &record, why) &&
        (record.data.size == 0 || take_pushed(heritage, heap, bytes_of_buffer(record.data), why));
    heap_free(heap, record.data.data);
    return is_read;
}

bool heritage_read(struct heritage *heritage, struct disk *disk, struct heap *heap,
                   struct bytes command_line, struct writer *why)
{
    struct volume *volume = volume_open(disk, heap, why);
    bool is_read =
        volume != NULL && slots_survey(disk, heap, command_line, &heritage->slots, why) &&
        read_registry(heritage, volume, heap, why) && read_pushed(heritage, volume, heap, why);
    volume_close(volume);
    return is_read;
}

void heritage_free(struct heritage *heritage, struct heap *heap)
{
    heap_free(heap, heritage->pushed);
    heap_free(heap, heritage->registry.data);
    heritage->pushed = NULL;
    heritage->registry = (struct buffer){0};
}
