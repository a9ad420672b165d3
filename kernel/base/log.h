/*
 * One core's log. A line starts with its layer, as in "tcp: ...". The whole line is escaped, so
 * text from a client can be passed as it came and cannot forge a line.
 *
 * A slow console must not become a way to stall the broker: lines beyond LOG_BURST, and then
 * LOG_LINES_PER_SECOND, are counted instead of written. Errors and announcements always pass.
 */
#pragma once

#include "cfgformat/text.h"
#include "kernel/base/clock.h"

enum {
    LOG_MAX_LINE_SIZE = 512,
    LOG_BURST = 100,
    LOG_LINES_PER_SECOND = 10
};

/* From LOG_ERROR up, these are the choices of observability.log_level. */
enum log_level {
    LOG_ANNOUNCEMENT = -1,
    LOG_ERROR,
    LOG_WARNING,
    LOG_INFO,
    LOG_DEBUG
};

struct log {
    const struct clock *clock;
    enum log_level level;

    /* Gets each line with its time and level in front, and without a line ending. */
    void (*sink)(struct log *log, struct bytes line);

    /*
     * If set, it gets the bare text instead, for another log to write. It passes `suppressed` on
     * too, and is false if it had no room for them.
     */
    bool (*relay)(struct log *log, enum log_level level, struct bytes text);

    uint64_t budget_whole_at_ms;
    uint64_t suppressed;

    struct history *history; /* if set, it gets what the sink gets */
};

const char *log_level_name(enum log_level level);

/* Without the start of a character that a cut has left at the end of UTF-8. */
struct bytes log_trim_cut(struct bytes text);

/* Whatever the level and the budget, so the caller must bound its rate. Not with a relay. */
void log_answer(struct log *log, const char *format, ...) PRINTF_LIKE(2);

void log_write(struct log *log, enum log_level level, const char *format, ...) PRINTF_LIKE(3);

/* An announcement is a line that programs wait for, so nothing is put in front of it. */
#define log_announce(log, ...) log_write(log, LOG_ANNOUNCEMENT, __VA_ARGS__)
#define log_error(log, ...) log_write(log, LOG_ERROR, __VA_ARGS__)
#define log_warning(log, ...) log_write(log, LOG_WARNING, __VA_ARGS__)
#define log_info(log, ...) log_write(log, LOG_INFO, __VA_ARGS__)
#define log_debug(log, ...) log_write(log, LOG_DEBUG, __VA_ARGS__)
