/* What an operator may say on $SYS/console/in. The answers are lines of the log. */
#pragma once

#include "kernel/broker/inquiry.h"
#include "kernel/ops/census.h"

enum word_kind {
    WORD_UNKNOWN,
    WORD_HELP,
    WORD_STATUS,
    WORD_SHOW_LOG_LEVEL,
    WORD_SET_LOG_LEVEL,
    WORD_REBOOT
};

struct word {
    enum word_kind kind;
    enum log_level level;
};

/* Spaces, tabs and line endings separate, and may stand at either end. */
struct word console_parse(struct bytes text);

/* For all operators together. A zeroed one is ready. */
struct console_words {
    struct budget words;
    struct budget complaints;
};

/* Logs the word and acts on it. If true, console_answer() must follow after the next survey. */
bool console_hear(struct console_words *console, struct ops *ops, const struct inquiry *inquiry);
void console_answer(struct log *log, const struct inquiry *inquiry, const struct census *census);
