/* A picture as a PNG (ISO/IEC 15948), with each dot as large as a screen of 1024 by 768 has it. */
#pragma once

#include "cfgformat/writer.h"
#include "kernel/base/picture.h"

enum {
    PNG_SCALE = 2,
    PNG_WIDTH = PNG_SCALE * PICTURE_WIDTH,
    PNG_HEIGHT = PNG_SCALE * PICTURE_HEIGHT,
    PNG_MAX_SIZE = 2 * PNG_WIDTH * PNG_HEIGHT
};

void png_write(struct writer *out, const struct picture *picture);
