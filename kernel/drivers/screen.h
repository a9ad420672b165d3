/*
 * Lines of text, and a picture above them, on a VGA text screen or a linear framebuffer.
 *
 * Video memory is slow, so it is never read, only cells that change are drawn, and a full screen
 * scrolls by a quarter at once.
 */
#pragma once

#include "kernel/arch/platform.h"
#include "kernel/base/picture.h"

enum {
    SCREEN_MAX_COLUMNS = 160,
    SCREEN_MAX_ROWS = 64
};

/* All zeros is a screen that shows nothing. */
struct screen {
    struct platform_screen device;
    unsigned scale; /* pixels for each dot of the font, both ways */
    unsigned columns;
    unsigned rows;
    unsigned first_row; /* of the lines; those before it are the picture's */
    unsigned next_row;
    uint8_t cells[SCREEN_MAX_ROWS][SCREEN_MAX_COLUMNS];
};

/* Clears it. */
void screen_start(struct screen *screen, const struct platform_screen *device);

/* A long line wraps. A character outside printable ASCII shows as '?'. */
void screen_write_line(struct screen *screen, struct bytes line);

/*
 * As much as fits, at the top. The first one clears the screen. If it leaves too few rows for
 * lines, it only stays until the next of them.
 */
void screen_show_picture(struct screen *screen, const struct picture *picture);
