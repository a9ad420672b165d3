#include "kernel/ops/syslog.h"

#include "cfgformat/calendar.h"

enum {
    SOURCE_PORT = 514,
    FACILITY_DAEMON = 3,
    MAX_MESSAGE_SIZE = 1024,

    /* A burst is spread out, for the sake of the receiver's buffer. */
    LINES_PER_STEP = 32,
    STEP_MS = 20,
    RETRY_MS = 1000
};

/* 6.2.1 */
static unsigned priority_of(enum log_level level)
{
    static const uint8_t severities[] = {
        [LOG_ERROR] = 3, [LOG_WARNING] = 4, [LOG_INFO] = 6, [LOG_DEBUG] = 7};
    const unsigned notice = 5;
    return FACILITY_DAEMON * 8 + (level == LOG_ANNOUNCEMENT ? notice : severities[level]);
}

static bool is_within(struct bytes text, uint8_t least, uint8_t most)
{
    bool is_all = true;
    for (size_t i = 0; i < text.size; i++) {
        is_all &= text.data[i] >= least && text.data[i] <= most;
    }
    return is_all;
}

/* 6.2.3. The first lines of a boot are written before the date is known. */
static void write_timestamp(struct writer *out, int64_t unix_ms)
{
    if (unix_ms <= 0) {
        write_string(out, "- ");
        return;
    }
    write_time(out, unix_ms / 1000);
    out->size--; /* the fraction goes before its Z */
    write_format(out, ".%03uZ ", (unsigned)(unix_ms % 1000));
}

struct bytes syslog_format(struct buffer room, struct bytes host_name,
                           const struct history_line *line)
{
    struct bytes text = bytes_after(line->whole, line->prefix_size);
    struct writer out = writer_of(room);
    write_format(&out, "<%u>1 ", priority_of(line->level));
    write_timestamp(&out, line->unix_ms);
    write_bytes(&out,
                host_name.size > 0 && is_within(host_name, '!', '~') ? host_name : BYTES("-"));
    write_string(&out, " urmqtt - - - ");
    if (!is_within(text, ' ', '~')) {
        write_utf8(&out, 0xfeff); /* 6.4; receivers keep the mark, so ASCII goes without it */
    }
    write_bytes(&out, text);
    return log_trim_cut(writer_bytes(&out));
}

static bool send_line(const struct ops *ops, uint64_t number)
{
    const struct config *config = ops->broker->config;
    struct bytes endpoint = config->observability_syslog_udp;
    uint8_t text[LOG_MAX_LINE_SIZE];
    struct history_line line = history_read(ops->broker->log->history, number, text);
    uint8_t room[MAX_MESSAGE_SIZE];
    struct buffer fitting = {room, min_of(sizeof room, net_max_datagram_size(ops->net))};
    return net_send_datagram(ops->net, config_address(endpoint), SOURCE_PORT, config_port(endpoint),
                             syslog_format(fitting, config->name, &line));
}

uint64_t syslog_poll(struct syslog *syslog, const struct ops *ops)
{
    const struct history *history = ops->broker->log->history;
    uint64_t now_ms = ops->broker->clock->now_ms;
    if (ops->broker->config->observability_syslog_udp.size == 0) {
        syslog->next_line = history->end;
    }
    if (now_ms < syslog->due_ms) {
        return syslog->due_ms;
    }
    syslog->lost_lines += history_catch_up(history, &syslog->next_line);
    if (syslog->next_line == history->end || !net_is_ready(ops->net)) {
        return CLOCK_NEVER;
    }
    uint64_t end = min_of(history->end, syslog->next_line + LINES_PER_STEP);
    while (syslog->next_line < end && send_line(ops, syslog->next_line)) {
        syslog->next_line++;
    }
    syslog->due_ms = now_ms + (syslog->next_line == end ? STEP_MS : RETRY_MS);
    return syslog->due_ms;
}
