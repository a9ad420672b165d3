/*
 * A page of coloured characters, as large as a VGA text screen. Such a screen shows the cells as
 * they are. All else, a framebuffer or a PNG, asks picture_colour_at() for each dot.
 */
#pragma once

#include "kernel/base/font.h"

enum {
    PICTURE_COLUMNS = 80,
    PICTURE_ROWS = 25,

    /* In dots. */
    PICTURE_WIDTH = PICTURE_COLUMNS * FONT_WIDTH,
    PICTURE_HEIGHT = PICTURE_ROWS * FONT_HEIGHT,

    /* The glyphs beside printable ASCII, by their numbers in code page 437. */
    PICTURE_RULE = 0xc4,
    PICTURE_SEGMENT = 0xfe
};

enum picture_colour {
    PICTURE_BLACK,
    PICTURE_SHADE,
    PICTURE_GREY,
    PICTURE_WHITE,
    PICTURE_GREEN,
    PICTURE_DARK_GREEN,
    PICTURE_PINK,
    PICTURE_PURPLE,
    PICTURE_COLOUR_COUNT
};

/* Each has as much red as blue, so that it is the same in either order of a pixel's bytes. */
extern const struct picture_paint {
    uint8_t red_and_blue;
    uint8_t green;
    uint8_t vga;
} picture_palette[PICTURE_COLOUR_COUNT];

/* All zeros is a black one. */
struct picture {
    struct picture_cell {
        uint8_t glyph;
        uint8_t ink;
        uint8_t paper;
    } cells[PICTURE_ROWS][PICTURE_COLUMNS];
};

enum picture_colour picture_colour_at(const struct picture *picture, unsigned x, unsigned y);
