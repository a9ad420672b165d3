#include "kernel/base/history.h"

#include <assert.h>

void history_add(struct history *history, const struct history_line *line)
{
    history->entries[history->end++ % HISTORY_MAX_LINES] =
        (struct history_entry){history->backlog.end, line->unix_ms, line->whole.size,
                               line->prefix_size, (int8_t)line->level};
    backlog_add_line(&history->backlog, line->whole);
    while (history->end - history->first > HISTORY_MAX_LINES ||
           history->entries[history->first % HISTORY_MAX_LINES].position < history->backlog.start) {
        history->first++;
    }
}

struct history_line history_read(const struct history *history, uint64_t number,
                                 uint8_t room[LOG_MAX_LINE_SIZE])
{
    assert(number >= history->first && number < history->end);
    struct history_entry entry = history->entries[number % HISTORY_MAX_LINES];
    backlog_read(&history->backlog, &entry.position, (struct buffer){room, entry.size});
    return (struct history_line){(enum log_level)entry.level, entry.unix_ms,
                                 bytes_at(room, entry.size), entry.prefix_size};
}
