#include <stdlib.h>

#include "kernel/base/font.h"
#include "kernel/drivers/screen.h"
#include "tests/unit/dice.h"
#include "tests/unit/test.h"

static struct screen screen;

TEST(text_wraps_and_scrolls)
{
    uint8_t memory[4][5][2];
    screen_start(&screen,
                 &(struct platform_screen){PLATFORM_SCREEN_TEXT, 5, 4, 2, 10, memory[0][0]});
    screen_write_line(&screen, BYTES("first"));
    screen_write_line(&screen, BYTES("12345"));
    screen_write_line(&screen, BYTES("a long one"));
    screen_write_line(&screen, BYTES("z\xc3\xbc\x1b"));
    uint8_t shown[20];
    for (size_t i = 0; i < sizeof shown; i++) {
        shown[i] = memory[i / 5][i % 5][0];
    }
    assert_bytes_equal(BYTES_OF(shown), BYTES("12345a long onez??  "));
}

TEST(a_framebuffer_of_any_shape_shows_the_last_line)
{
    struct dice dice = {3};
    for (int round = 0; round < 60; round++) {
        struct platform_screen device = {.kind = PLATFORM_SCREEN_PIXELS,
                                         .width = 1 + dice_below(&dice, round % 2 ? 20 : 1300),
                                         .height = 1 + dice_below(&dice, round % 3 ? 900 : 30),
                                         .unit_size = 1 + dice_below(&dice, 4)};
        device.pitch = device.width * device.unit_size + dice_below(&dice, 9);
        device.memory = malloc((size_t)device.pitch * device.height);
        screen_start(&screen, &device);
        if (round % 5 == 0) {
            screen_show_picture(&screen, &(struct picture){0});
        }
        for (int line = 0; line < 70; line++) {
            screen_write_line(&screen, line == 69 ? BYTES("R") : BYTES("ab"));
        }
        for (unsigned dot = 0; screen.rows > 0 && dot < FONT_WIDTH * FONT_HEIGHT; dot++) {
            size_t x = dot % FONT_WIDTH * screen.scale;
            size_t y = ((screen.next_row - 1) * FONT_HEIGHT + dot / FONT_WIDTH) * screen.scale;
            assert_int_equal(device.memory[y * device.pitch + x * device.unit_size] != 0,
                             font_dot('R', dot % FONT_WIDTH, dot / FONT_WIDTH));
        }
        free((void *)device.memory);
    }
}

TEST(no_two_characters_look_alike)
{
    for (int a = ' '; a <= '~'; a++) {
        for (int b = ' '; b < a; b++) {
            bool differ = false;
            for (unsigned dot = 0; dot < FONT_WIDTH * FONT_HEIGHT; dot++) {
                differ |= font_dot(a, dot % FONT_WIDTH, dot / FONT_WIDTH) !=
                          font_dot(b, dot % FONT_WIDTH, dot / FONT_WIDTH);
            }
            assert_true(differ);
        }
    }
}

TEST(a_picture_stays_above_the_lines_or_gives_way_to_them)
{
    static uint8_t memory[40][PICTURE_COLUMNS][2];
    static struct picture picture;
    picture.cells[0][0] = (struct picture_cell){'P', PICTURE_WHITE, PICTURE_DARK_GREEN};
    for (unsigned rows = PICTURE_ROWS; rows <= 40; rows += 15) {
        screen_start(&screen, &(struct platform_screen){PLATFORM_SCREEN_TEXT, PICTURE_COLUMNS, rows,
                                                        2, sizeof memory[0], memory[0][0]});
        screen_show_picture(&screen, &picture);
        assert_bytes_equal(BYTES_OF(memory[0][0]), BYTES("P\x2f"));
        for (int line = 0; line < 50; line++) {
            screen_write_line(&screen, BYTES("L"));
        }
        assert_bytes_equal(BYTES_OF(memory[0][0]), rows == 40 ? BYTES("P\x2f") : BYTES("L\x07"));
        assert_int_equal(memory[screen.next_row - 1][0][0], 'L');
    }
}
