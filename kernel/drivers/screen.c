#include "kernel/drivers/screen.h"

enum {
    VGA_GREY_ON_BLACK = 0x07,
    WANTED_COLUMNS = 80,
    WANTED_ROWS = 25,
    MIN_ROWS_BELOW_PICTURE = 4
};

/* White is all ones and black all zeros in every pixel format, so the format need not be known. */
static void draw_glyph(const struct screen *screen, size_t row, size_t column, uint8_t character)
{
    size_t dot_size = screen->scale * screen->device.unit_size;
    size_t height = screen->scale * FONT_HEIGHT;
    for (size_t y = 0; y < height; y++) {
        volatile uint8_t *out = screen->device.memory + (row * height + y) * screen->device.pitch +
                                column * FONT_WIDTH * dot_size;
        for (unsigned x = 0; x < FONT_WIDTH; x++) {
            uint8_t shade = font_dot(character, x, y / screen->scale) ? 0xff : 0;
            for (size_t i = 0; i < dot_size; i++) {
                *out++ = shade;
            }
        }
    }
}

static void set_cell(struct screen *screen, size_t row, size_t column, uint8_t character)
{
    if (screen->cells[row][column] == character) {
        return;
    }
    screen->cells[row][column] = character;
    if (screen->device.kind == PLATFORM_SCREEN_PIXELS) {
        draw_glyph(screen, row, column, character);
        return;
    }
    volatile uint8_t *cell = screen->device.memory + row * screen->device.pitch + column * 2;
    cell[0] = character;
    cell[1] = VGA_GREY_ON_BLACK;
}

static void scroll(struct screen *screen, unsigned distance)
{
    for (unsigned row = screen->first_row; row < screen->rows; row++) {
        for (unsigned column = 0; column < screen->columns; column++) {
            bool is_new = row + distance >= screen->rows;
            set_cell(screen, row, column, is_new ? ' ' : screen->cells[row + distance][column]);
        }
    }
}

static void clear(struct screen *screen)
{
    const struct platform_screen *device = &screen->device;
    bool has_pixels = device->kind == PLATFORM_SCREEN_PIXELS;
    if (has_pixels) {
        memset((void *)device->memory, 0, (size_t)device->pitch * device->height);
    }
    memset(screen->cells, has_pixels ? ' ' : 0, sizeof screen->cells);
    screen->first_row = screen->next_row = 0;
    scroll(screen, screen->rows);
}

void screen_start(struct screen *screen, const struct platform_screen *device)
{
    *screen = (struct screen){.device = *device};
    uint32_t columns = device->width;
    uint32_t rows = device->height;
    if (device->kind == PLATFORM_SCREEN_PIXELS) {
        columns /= FONT_WIDTH;
        rows /= FONT_HEIGHT;
        screen->scale = max_of(1, min_of(columns / WANTED_COLUMNS, rows / WANTED_ROWS));
        columns /= screen->scale;
        rows /= screen->scale;
    }
    if (device->kind != PLATFORM_SCREEN_NONE && columns > 0) {
        screen->columns = min_of(columns, SCREEN_MAX_COLUMNS);
        screen->rows = min_of(rows, SCREEN_MAX_ROWS);
        clear(screen);
    }
}

static unsigned open_row(struct screen *screen)
{
    if (screen->first_row > 0 && screen->rows < screen->first_row + MIN_ROWS_BELOW_PICTURE) {
        clear(screen);
    }
    if (screen->next_row == screen->rows) {
        unsigned distance = (screen->rows - screen->first_row + 3) / 4;
        scroll(screen, distance);
        screen->next_row -= distance;
    }
    return screen->next_row++;
}

void screen_write_line(struct screen *screen, struct bytes line)
{
    if (screen->rows == 0) {
        return;
    }
    unsigned row = open_row(screen);
    unsigned column = 0;
    for (size_t i = 0; i < line.size; i++) {
        uint8_t byte = line.data[i];
        bool continues_utf8 = (byte & 0xc0) == 0x80;
        if (continues_utf8) {
            continue;
        }
        if (column == screen->columns) {
            row = open_row(screen);
            column = 0;
        }
        set_cell(screen, row, column++, byte >= ' ' && byte <= '~' ? byte : '?');
    }
}

static void copy_cells(const struct screen *screen, const struct picture *picture)
{
    for (size_t row = 0; row < min_of(screen->rows, PICTURE_ROWS); row++) {
        volatile uint8_t *out = screen->device.memory + row * screen->device.pitch;
        for (size_t column = 0; column < min_of(screen->columns, PICTURE_COLUMNS); column++) {
            struct picture_cell cell = picture->cells[row][column];
            *out++ = cell.glyph;
            *out++ = picture_palette[cell.paper].vga << 4 | picture_palette[cell.ink].vga;
        }
    }
}

/* With a byte for each of the three colours, green is the middle one. Else it is black or white. */
static uint32_t pixel_of(enum picture_colour colour, size_t unit_size)
{
    struct picture_paint paint = picture_palette[colour];
    if (unit_size < 3) {
        return paint.green > INT8_MAX ? UINT32_MAX : 0;
    }
    return paint.red_and_blue << 16 | paint.green << 8 | paint.red_and_blue;
}

static void draw_dots(const struct screen *screen, const struct picture *picture)
{
    const struct platform_screen *device = &screen->device;
    size_t width = min_of(screen->columns, PICTURE_COLUMNS) * FONT_WIDTH;
    size_t height = min_of(screen->rows, PICTURE_ROWS) * FONT_HEIGHT;
    size_t margin = (device->width - width * screen->scale) / 2;
    for (size_t y = 0; y < height * screen->scale; y++) {
        volatile uint8_t *out = device->memory + y * device->pitch + margin * device->unit_size;
        for (size_t x = 0; x < width; x++) {
            uint32_t pixel =
                pixel_of(picture_colour_at(picture, x, y / screen->scale), device->unit_size);
            for (unsigned copy = 0; copy < screen->scale; copy++) {
                for (unsigned i = 0; i < device->unit_size; i++) {
                    *out++ = pixel >> 8 * i;
                }
            }
        }
    }
}

void screen_show_picture(struct screen *screen, const struct picture *picture)
{
    if (screen->rows == 0) {
        return;
    }
    if (screen->first_row == 0) {
        clear(screen);
        screen->first_row = screen->next_row = min_of(screen->rows, PICTURE_ROWS + 1);
    }
    if (screen->device.kind == PLATFORM_SCREEN_PIXELS) {
        draw_dots(screen, picture);
    } else {
        copy_cells(screen, picture);
    }
}
