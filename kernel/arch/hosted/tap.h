/* A Linux TAP device: an Ethernet cable whose other end is the host's network stack. */
#pragma once

#include "cfgformat/writer.h"
#include "kernel/base/link.h"

struct tap {
    int descriptor;
    uint8_t address[6]; /* of our end; the same whenever this device is opened */
};

enum tap_reading {
    TAP_FRAME,
    TAP_EMPTY,
    TAP_GONE,
};

/* The device must exist. */
bool tap_open(struct tap *tap, const char *name, struct writer *why);
void tap_close(struct tap *tap);

/* Never waits. Cuts `frame` to the size of what it read. */
enum tap_reading tap_read(struct tap *tap, struct buffer *frame, enum link_checksum *checksum);

/*
 * Linux finishes TCP's checksums. While the device is down the frame is lost, as on a cable that is
 * unplugged.
 */
void tap_write(struct tap *tap, struct bytes frame);
