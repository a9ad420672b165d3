#include "kernel/net/scoreboard.h"

#include <assert.h>

#include "kernel/base/clock.h"

void scoreboard_start_over(struct scoreboard *board, uint32_t sent_end, uint32_t end,
                           uint64_t expected_ms)
{
    assert(board->count == 0 && sent_end < end);
    board->holes[board->count++] = (struct hole){0, sent_end, end, end, expected_ms, true};
    board->end = end;
}

static struct hole part_of(struct hole hole, uint32_t start, uint32_t end)
{
    hole.start = start;
    hole.end = end;
    hole.sent_end = max_of(start, min_of(hole.sent_end, end));
    return hole;
}

static bool split(struct scoreboard *board, struct hole *hole, uint32_t start, uint32_t end)
{
    if (board->count == SCOREBOARD_MAX_HOLES) {
        return false;
    }
    memmove(hole + 1, hole, (board->holes + board->count++ - hole) * sizeof *hole);
    hole[0] = part_of(hole[0], hole->start, start);
    hole[1] = part_of(hole[1], end, hole[1].end);
    board->saw_overtaking |= !hole->is_lost;
    return true;
}

static uint32_t fill(struct scoreboard *board, uint32_t start, uint32_t end)
{
    uint32_t news = 0;
    size_t kept = 0;
    for (size_t i = 0; i < board->count; i++) {
        struct hole hole = board->holes[i];
        if (hole.start < start && end < hole.end) { /* so it touches no other */
            return split(board, &board->holes[i], start, end) ? end - start : 0;
        }
        if (start < hole.end && hole.start < end) {
            news += min_of(end, hole.end) - max_of(start, hole.start);
            board->saw_overtaking |= !hole.is_lost;
            hole = hole.start < start ? part_of(hole, hole.start, start)
                                      : part_of(hole, min_of(end, hole.end), hole.end);
        }
        if (hole.start < hole.end) {
            board->holes[kept++] = hole;
        }
    }
    board->count = kept;
    return news;
}

uint32_t scoreboard_mark(struct scoreboard *board, uint32_t start, uint32_t end, uint64_t now_ms)
{
    assert(start < end);
    if (start > board->end) {
        if (board->count == SCOREBOARD_MAX_HOLES) {
            return 0;
        }
        board->holes[board->count++] =
            (struct hole){board->end, start, start, .expected_ms = now_ms};
        board->end = start;
    }
    uint32_t beyond = end - min_of(end, board->end);
    board->end += beyond;
    board->reports += start > 0 && beyond > 0;
    return beyond + fill(board, start, end);
}

void scoreboard_advance(struct scoreboard *board, uint32_t size)
{
    assert(size <= (board->count > 0 ? board->holes[0].start : board->end));
    board->end -= size;
    for (struct hole *hole = board->holes; hole < board->holes + board->count; hole++) {
        hole->start -= size;
        hole->sent_end -= size;
        hole->end -= size;
        hole->witness -= min_of(hole->witness, size);
    }
}

bool scoreboard_has_arrived(const struct scoreboard *board, uint32_t offset)
{
    for (size_t i = 0; i < board->count; i++) {
        if (offset < board->holes[i].end) {
            return offset < board->holes[i].start;
        }
    }
    return offset < board->end;
}

uint32_t scoreboard_under_way(const struct scoreboard *board)
{
    uint32_t size = 0;
    for (size_t i = 0; i < board->count; i++) {
        size += board->holes[i].sent_end - board->holes[i].start;
    }
    return size;
}

uint32_t scoreboard_arrived(const struct scoreboard *board)
{
    uint32_t size = board->end;
    for (size_t i = 0; i < board->count; i++) {
        size -= board->holes[i].end - board->holes[i].start;
    }
    return size;
}

uint32_t scoreboard_judge(struct scoreboard *board, uint64_t now_ms, uint64_t patience_ms,
                          uint64_t *due_ms)
{
    uint32_t lost = 0;
    *due_ms = CLOCK_NEVER;
    for (struct hole *hole = board->holes; hole < board->holes + board->count; hole++) {
        if (hole->sent_end == hole->start || board->end <= hole->witness) {
            continue;
        }
        if (patience_ms > 0 && now_ms < hole->expected_ms + patience_ms) {
            *due_ms = min_of(*due_ms, hole->expected_ms + patience_ms);
        } else {
            lost += hole->sent_end - hole->start;
            hole->sent_end = hole->start;
            hole->is_lost = true;
        }
    }
    return lost;
}

uint32_t scoreboard_repaired(const struct scoreboard *board)
{
    uint32_t size = 0;
    for (const struct hole *hole = board->holes; hole < board->holes + board->count; hole++) {
        size += hole->is_lost ? hole->sent_end - hole->start : 0;
    }
    return size;
}

bool scoreboard_has_loss(const struct scoreboard *board)
{
    for (size_t i = 0; i < board->count; i++) {
        if (board->holes[i].is_lost) {
            return true;
        }
    }
    return false;
}

struct hole *scoreboard_next_repair(struct scoreboard *board)
{
    for (size_t i = 0; i < board->count; i++) {
        if (board->holes[i].sent_end < board->holes[i].end) {
            return &board->holes[i];
        }
    }
    return NULL;
}
