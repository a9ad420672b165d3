/* A small font for printable ASCII. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of a character's cell, with the gaps to its neighbours. */
enum {
    FONT_WIDTH = 6,
    FONT_HEIGHT = 11
};

/* Whether the dot at (x, y) from the cell's top left is set. `character` is from ' ' to '~'. */
bool font_dot(uint8_t character, unsigned x, unsigned y);
