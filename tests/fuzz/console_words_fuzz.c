/* Any word is logged as one printable line, which makes one valid syslog message. */
#include "kernel/ops/console_words.h"
#include "kernel/ops/syslog.h"
#include "tests/fuzz/fuzz.h"

static struct history history;

static void check_line(struct log *log __attribute__((unused)), struct bytes line)
{
    assert(text_is_printable(line) && line.size <= LOG_MAX_LINE_SIZE);
}

/* What is left of the text without its blanks. */
static bool spells(struct bytes text, const char *first, const char *second)
{
    uint8_t rooms[2][64];
    struct writer bare = writer_of(BUFFER_OF(rooms[0]));
    struct writer wanted = writer_of(BUFFER_OF(rooms[1]));
    for (size_t i = 0; i < text.size; i++) {
        write_repeated(&bare, text.data[i], !bytes_contain(BYTES(" \t\r\n"), text.data[i]));
    }
    write_format(&wanted, "%s%s", first, second);
    return bytes_equal(writer_bytes(&bare), writer_bytes(&wanted));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const spellings[] = {[WORD_HELP] = "help",
                                            [WORD_STATUS] = "status",
                                            [WORD_SHOW_LOG_LEVEL] = "loglevel",
                                            [WORD_SET_LOG_LEVEL] = "loglevel",
                                            [WORD_REBOOT] = "reboot"};
    struct bytes text = bytes_at(data, size);
    struct word word = console_parse(text);
    const char *level = word.kind == WORD_SET_LOG_LEVEL ? log_level_name(word.level) : "";
    assert(word.kind == WORD_UNKNOWN || spells(text, spellings[word.kind], level));

    static struct broker broker;
    struct clock clock = {.now_ms = 1000};
    struct log log = {&clock, LOG_ERROR, check_line, .history = &history};
    struct ops ops = {.broker = &broker};
    broker.log = &log;
    broker.clock = &clock;
    uint64_t first = history.end;
    console_hear(&(struct console_words){0}, &ops,
                 &(struct inquiry){.payload = text, .who.name = text});
    assert((ops.restart_at_ms != 0) == (word.kind == WORD_REBOOT));

    uint8_t rooms[2][LOG_MAX_LINE_SIZE];
    struct history_line line = history_read(&history, first, rooms[0]);
    assert(text_is_printable(syslog_format(BUFFER_OF(rooms[1]), bytes_head(text, 63), &line)));
    return 0;
}
