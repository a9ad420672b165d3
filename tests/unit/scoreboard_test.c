/* The scoreboard against one flag for each byte. */
#include "kernel/net/scoreboard.h"
#include "tests/unit/dice.h"
#include "tests/unit/test.h"

enum {
    FLIGHT = 600
};

static struct scoreboard board;
static bool has_arrived[FLIGHT];

static void check_board(void)
{
    uint32_t arrived = 0;
    for (uint32_t offset = 0; offset < FLIGHT; offset++) {
        arrived += has_arrived[offset];
        assert_true(scoreboard_has_arrived(&board, offset) == has_arrived[offset]);
    }
    assert_int_equal(scoreboard_arrived(&board), arrived);
    assert_in_range(scoreboard_under_way(&board), 0, board.end - arrived);
}

/* Returns whether the board had room for it. */
static bool mark(uint32_t start, uint32_t end)
{
    bool is_full = board.count == SCOREBOARD_MAX_HOLES;
    uint32_t news = scoreboard_mark(&board, start, end, 0);
    if (is_full && start > 0 && !scoreboard_has_arrived(&board, start)) {
        assert_int_equal(news, 0);
        return false;
    }
    for (uint32_t offset = start; offset < end; offset++) {
        news -= !has_arrived[offset];
        has_arrived[offset] = true;
    }
    assert_int_equal(news, 0);
    return true;
}

static void acknowledge(uint32_t size)
{
    mark(0, size);
    scoreboard_advance(&board, size);
    memmove(has_arrived, has_arrived + size, FLIGHT - size);
    memset(has_arrived + FLIGHT - size, false, size);
}

static void repair_some(struct dice *dice)
{
    uint32_t under_way = scoreboard_under_way(&board);
    under_way -= scoreboard_judge(&board, 0, 0, &(uint64_t){0});
    assert_int_equal(scoreboard_under_way(&board), under_way);
    for (struct hole *hole; dice_percent(dice, 80) && (hole = scoreboard_next_repair(&board));) {
        assert_false(has_arrived[hole->sent_end]);
        hole->sent_end += 1 + dice_below(dice, hole->end - hole->sent_end);
        hole->witness = dice_below(dice, FLIGHT);
    }
}

TEST(it_knows_exactly_the_bytes_that_were_reported_and_had_room)
{
    struct dice dice = {1};
    unsigned ignored = 0;
    for (int i = 0; i < 4000; i++) {
        uint32_t size = 1 + dice_below(&dice, dice_percent(&dice, 2) ? 60 : 2);
        uint32_t start = dice_below(&dice, FLIGHT - size + 1);
        if (dice_percent(&dice, 5)) {
            acknowledge(1 + dice_below(&dice, 150));
        } else if (dice_percent(&dice, 10)) {
            repair_some(&dice);
        } else {
            ignored += !mark(start, start + size);
        }
        check_board();
    }
    acknowledge(FLIGHT);
    assert_int_equal(board.count + board.end, 0);

    for (uint32_t start = FLIGHT - 1; start > 2; start -= 2) {
        ignored += !mark(start, start + 1);
    }
    check_board();
    assert_int_equal(board.count, SCOREBOARD_MAX_HOLES);
    assert_true(ignored >= FLIGHT / 2 - 1 - SCOREBOARD_MAX_HOLES);
}
