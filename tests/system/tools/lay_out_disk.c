/*
 * lay_out_disk DISK IMAGE [STEP]: installs or updates as the kernel does, and on a new volume gives
 * each record a registry that allows "record N". With STEP it ends with status 3 instead of that
 * flush.
 */
#include <stdio.h>
#include <stdlib.h>

#include "cfgformat/image.h"
#include "kernel/arch/hosted/file_disk.h"
#include "kernel/store/install.h"
#include "kernel/store/records.h"
#include "tests/unit/rig.h"

enum {
    EXIT_CUT = 3
};

static bool (*flush_file)(struct disk *disk);
static long flushes_left;

static bool flush(struct disk *disk)
{
    if (--flushes_left == 0) {
        _Exit(EXIT_CUT);
    }
    return flush_file(disk);
}

static bool fill_records(struct disk *disk, struct heap *heap, struct writer *why)
{
    struct volume *volume = volume_open(disk, heap, why);
    bool done = volume != NULL;
    for (enum record_number record = 0; done && record < RECORD_COUNT; record++) {
        char text[13] = "\1\1\10record N"; /* to a boot, also a push over another image */
        text[10] = (char)('0' + record);
        done = record_write(volume, heap, record, BYTES_OF(text), why);
    }
    volume_close(volume);
    return done;
}

int main(int argc, char **argv)
{
    static struct rig rig;
    static uint8_t room[IMAGE_MAX_SIZE];
    static const uint8_t id[VOLUME_ID_SIZE] = "a volume's name.";
    uint8_t why_room[LOG_MAX_LINE_SIZE];
    struct writer why = writer_of(BUFFER_OF(why_room));
    struct file_disk file;
    FILE *input = argc >= 3 ? fopen(argv[2], "rb") : NULL;
    if (input == NULL) {
        return EXIT_FAILURE;
    }
    struct bytes image = bytes_at(room, fread(room, 1, sizeof room, input));
    fclose(input);
    if (!file_disk_open(&file, argv[1], true, &why)) {
        return EXIT_FAILURE;
    }
    rig_init(&rig, 16 << 20);
    flush_file = file.disk.flush;
    file.disk.flush = flush;
    flushes_left = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    bool is_new = install_survey(&file.disk, &rig.heap, image, &why) == INSTALL_ERASES;
    bool done = install_image(&file.disk, &rig.heap, image, id, &why) &&
                (!is_new || fill_records(&file.disk, &rig.heap, &why));
    fprintf(stderr, "%.*s", BYTES_ARG(writer_bytes(&why)));
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
