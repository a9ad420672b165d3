#include "kernel/base/log.h"

#include <inttypes.h>

#include "cfgformat/calendar.h"
#include "kernel/base/history.h"

enum {
    MS_PER_LINE = 1000 / LOG_LINES_PER_SECOND
};

static bool spend_line(struct log *log)
{
    uint64_t whole_at_ms = max_of(log->budget_whole_at_ms, log->clock->now_ms) + MS_PER_LINE;
    if (whole_at_ms > log->clock->now_ms + LOG_BURST * MS_PER_LINE) {
        return false;
    }
    log->budget_whole_at_ms = whole_at_ms;
    return true;
}

const char *log_level_name(enum log_level level)
{
    static const char *const names[] = {"error", "warning", "info", "debug"};
    return names[level];
}

struct bytes log_trim_cut(struct bytes text)
{
    size_t last = text.size - (text.size > 0);
    while (last > 0 && (text.data[last] & 0xc0) == 0x80) {
        last--;
    }
    return utf8_is_valid(bytes_after(text, last)) ? text : bytes_head(text, last);
}

static void emit(struct log *log, enum log_level level, struct bytes text)
{
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer line = writer_of(BUFFER_OF(room));
    if (level != LOG_ANNOUNCEMENT) {
        write_time(&line, log->clock->unix_s);
        write_format(&line, " %s ", log_level_name(level));
    }
    size_t prefix_size = line.size;
    write_escaped(&line, text);
    struct bytes whole = log_trim_cut(writer_bytes(&line));
    log->sink(log, whole);
    if (log->history != NULL) {
        history_add(log->history,
                    &(struct history_line){level, clock_unix_ms(log->clock), whole, prefix_size});
    }
}

void log_answer(struct log *log, const char *format, ...)
{
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer text = writer_of(BUFFER_OF(room));
    va_list arguments;
    va_start(arguments, format);
    write_format_list(&text, format, arguments);
    va_end(arguments);
    emit(log, LOG_INFO, writer_bytes(&text));
}

void log_write(struct log *log, enum log_level level, const char *format, ...)
{
    if (level > log->level) {
        return;
    }
    if (level > LOG_ERROR && !spend_line(log)) {
        log->suppressed++;
        return;
    }
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer text = writer_of(BUFFER_OF(room));
    if (log->suppressed > 0 && log->relay == NULL) {
        write_format(&text, "log: %" PRIu64 " lines were left out", log->suppressed);
        emit(log, LOG_WARNING, writer_bytes(&text));
        log->suppressed = 0;
        text.size = 0;
    }
    va_list arguments;
    va_start(arguments, format);
    write_format_list(&text, format, arguments);
    va_end(arguments);
    if (log->relay == NULL) {
        emit(log, level, writer_bytes(&text));
    } else {
        log->suppressed = log->relay(log, level, writer_bytes(&text)) ? 0 : log->suppressed + 1;
    }
}
