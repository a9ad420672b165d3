#include "kernel/base/picture.h"

enum {
    MIDDLE = 4, /* of a capital letter */
    SEGMENT_TOP = 1,
    SEGMENT_BOTTOM = 7
};

const struct picture_paint picture_palette[PICTURE_COLOUR_COUNT] = {
    [PICTURE_BLACK] = {0x00, 0x00, 0x0}, [PICTURE_SHADE] = {0x30, 0x36, 0x8},
    [PICTURE_GREY] = {0x98, 0xa0, 0x7},  [PICTURE_WHITE] = {0xf4, 0xf4, 0xf},
    [PICTURE_GREEN] = {0x58, 0xd0, 0xa}, [PICTURE_DARK_GREEN] = {0x18, 0x58, 0x2},
    [PICTURE_PINK] = {0xf0, 0x90, 0xd},  [PICTURE_PURPLE] = {0x70, 0x18, 0x5},
};

static bool has_dot(uint8_t glyph, unsigned x, unsigned y)
{
    if (glyph == PICTURE_RULE) {
        return y == MIDDLE;
    }
    if (glyph == PICTURE_SEGMENT) {
        return x < FONT_WIDTH - 1 && y >= SEGMENT_TOP && y <= SEGMENT_BOTTOM;
    }
    return glyph > ' ' && glyph <= '~' && font_dot(glyph, x, y);
}

enum picture_colour picture_colour_at(const struct picture *picture, unsigned x, unsigned y)
{
    struct picture_cell cell = picture->cells[y / FONT_HEIGHT][x / FONT_WIDTH];
    bool is_ink = has_dot(cell.glyph, x % FONT_WIDTH, y % FONT_HEIGHT);
    return (enum picture_colour)(is_ink ? cell.ink : cell.paper);
}
