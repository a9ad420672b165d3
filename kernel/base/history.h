/* The log's most recent lines, numbered from 0, for readers that come late or are slow. */
#pragma once

#include "kernel/base/backlog.h"
#include "kernel/base/log.h"

enum {
    HISTORY_MAX_LINES = 256 /* or as many as the backlog holds */
};

/* All zeros is an empty one. */
struct history {
    uint64_t first;
    uint64_t end;
    struct history_entry {
        uint64_t position;
        int64_t unix_ms;
        uint16_t size;
        uint8_t prefix_size;
        int8_t level;
    } entries[HISTORY_MAX_LINES];
    struct backlog backlog;
};

struct history_line {
    enum log_level level;
    int64_t unix_ms;
    struct bytes whole; /* as on the console: printable UTF-8 */
    size_t prefix_size; /* of the time and the level */
};

void history_add(struct history *history, const struct history_line *line);

/* `number` is from `first` to before `end`. The line's text is copied to `room`. */
struct history_line history_read(const struct history *history, uint64_t number,
                                 uint8_t room[LOG_MAX_LINE_SIZE]);

/* Moves a reader that was overtaken on to the oldest line. Returns how many it has missed. */
static inline uint64_t history_catch_up(const struct history *history, uint64_t *number)
{
    uint64_t missed = history->first - min_of(history->first, *number);
    *number += missed;
    return missed;
}
