#include "kernel/ops/console_words.h"

#include <inttypes.h>

enum {
    MAX_WORD_SIZE = 64
};

static const struct rate word_rate = {.count = 10, .period_ms = 10 * 1000};
static const struct rate complaint_rate = {.count = 1, .period_ms = 1000};

static bool is_blank(uint8_t byte)
{
    return bytes_contain(BYTES(" \t\r\n"), byte);
}

/* Empty at the end. */
static struct bytes take_token(struct bytes *text)
{
    while (text->size > 0 && is_blank(text->data[0])) {
        *text = bytes_after(*text, 1);
    }
    size_t size = 0;
    while (size < text->size && !is_blank(text->data[size])) {
        size++;
    }
    struct bytes token = bytes_head(*text, size);
    *text = bytes_after(*text, size);
    return token;
}

/* Whether the text starts with the phrase's tokens. Then it is moved past them. */
static bool take_phrase(struct bytes *text, const char *phrase)
{
    struct bytes rest = *text;
    for (struct bytes wanted = bytes_of_string(phrase); wanted.size > 0;) {
        if (!bytes_equal(take_token(&rest), take_token(&wanted))) {
            return false;
        }
    }
    *text = rest;
    return true;
}

static struct word take_word(struct bytes *text)
{
    static const char *const phrases[] = {[WORD_HELP] = "help",
                                          [WORD_STATUS] = "status",
                                          [WORD_SHOW_LOG_LEVEL] = "log level",
                                          [WORD_REBOOT] = "reboot"};
    enum word_kind kind = WORD_REBOOT;
    while (kind > WORD_UNKNOWN && (phrases[kind] == NULL || !take_phrase(text, phrases[kind]))) {
        kind--;
    }
    for (int level = LOG_ERROR; kind == WORD_SHOW_LOG_LEVEL && level <= LOG_DEBUG; level++) {
        if (take_phrase(text, log_level_name(level))) {
            return (struct word){WORD_SET_LOG_LEVEL, level};
        }
    }
    return (struct word){.kind = kind};
}

struct word console_parse(struct bytes text)
{
    if (text.size > MAX_WORD_SIZE) {
        return (struct word){.kind = WORD_UNKNOWN};
    }
    struct word word = take_word(&text);
    return take_token(&text).size == 0 ? word : (struct word){.kind = WORD_UNKNOWN};
}

static void log_word(struct log *log, const struct inquiry *inquiry, const char *verb)
{
    log_answer(log, "console: %.*s at " IPV4_FORMAT " %s: %.*s", EXCERPT_ARG(inquiry->who.name),
               IPV4_ARG(inquiry->who.address), verb,
               BYTES_ARG(bytes_head(inquiry->payload, MAX_WORD_SIZE)));
}

bool console_hear(struct console_words *console, struct ops *ops, const struct inquiry *inquiry)
{
    struct log *log = ops->broker->log;
    uint64_t now_ms = ops->broker->clock->now_ms;
    if (!budget_spend(&console->words, word_rate, now_ms)) {
        if (budget_spend(&console->complaints, complaint_rate, now_ms)) {
            log_word(log, inquiry, "is ignored, as more than one word a second has come");
        }
        return false;
    }
    log_word(log, inquiry, "says");
    struct word word = console_parse(inquiry->payload);
    switch (word.kind) {
    case WORD_UNKNOWN:
    case WORD_HELP:
        log_answer(
            log,
            "console: %sthe words are: help, status, log level [error|warning|info|debug], reboot",
            word.kind == WORD_UNKNOWN ? "that is unknown; " : "");
        return false;
    case WORD_REBOOT:
        log_answer(log, "console: restarting");
        ops_restart_soon(ops);
        return false;
    case WORD_SET_LOG_LEVEL:
        log->level = word.level;
        return true;
    default:
        return true;
    }
}

void console_answer(struct log *log, const struct inquiry *inquiry, const struct census *census)
{
    if (console_parse(inquiry->payload).kind != WORD_STATUS) {
        log_answer(log, "console: the log level is %s", census->log_level);
        return;
    }
    log_answer(log,
               "console: up %" PRIu64 " s, %" PRIu64 " clients, %" PRIu64 " sessions, %" PRIu64
               " of %" PRIu64 " MiB free, storage %s, health: %s",
               census->uptime_s, census->sum.traffic.clients, census->sum.sessions,
               census->memory_free >> 20, census->memory_size >> 20, census->storage,
               census->health);
}
