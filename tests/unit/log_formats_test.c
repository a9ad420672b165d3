/* The log's history, and the texts for syslog and statsd. */
#include "kernel/ops/statsd.h"
#include "kernel/ops/syslog.h"
#include "tests/unit/dice.h"
#include "tests/unit/rig.h"
#include "tests/unit/test.h"

static struct rig rig;
static struct history history;
static uint8_t line_room[LOG_MAX_LINE_SIZE];

static void start(void)
{
    rig_init(&rig, 1 << 20);
    memset(&history, 0, sizeof history);
    rig.log.history = &history;
    rig.clock.unix_ms = 7;
}

static struct bytes last_as_syslog(const char *host_name, size_t most)
{
    static uint8_t room[1024];
    struct history_line line = history_read(&history, history.end - 1, line_room);
    return syslog_format((struct buffer){room, most}, bytes_of_string(host_name), &line);
}

TEST(the_history_keeps_the_newest_lines_whole)
{
    start();
    struct dice dice = {1};
    for (unsigned number = 0; number < 3000; number++) {
        int width = (int)dice_below(&dice, number % 1000 < 500 ? 20 : 900);
        log_announce(&rig.log, "%04u%*s", number, width, "");
        assert_in_range(history.end - history.first, min_of(number + 1, LOG_BURST),
                        HISTORY_MAX_LINES);
        uint64_t oldest = 0;
        assert_int_equal(history_catch_up(&history, &oldest), history.first);
        uint8_t room[4];
        struct writer start = writer_of(BUFFER_OF(room));
        write_format(&start, "%04u", (unsigned)oldest);
        struct bytes line = history_read(&history, oldest, line_room).whole;
        assert_true(bytes_start_with(line, BYTES_OF(room)) && text_is_printable(line));
    }
    rig_destroy(&rig);
}

TEST(syslog_has_the_priority_of_each_level_and_nil_for_what_it_lacks)
{
    start();
    const char *priorities[] = {"<29>1 ", "<27>1 ", "<28>1 ", "<30>1 ", "<31>1 "};
    for (int level = LOG_ANNOUNCEMENT; level <= LOG_DEBUG; level++) {
        log_write(&rig.log, level, "test: a\n<0>1 b");
        struct bytes message = last_as_syslog("plant-7", 1024);
        assert_true(bytes_start_with(message, bytes_of_string(priorities[level + 1])));
        assert_bytes_equal(
            bytes_after(message, 6),
            BYTES("2027-01-15T08:00:00.007Z plant-7 urmqtt - - - test: a\\x0a<0>1 b"));
    }
    log_info(&rig.log, "test: \u00e4");
    assert_bytes_equal(last_as_syslog("plant 7", 1024),
                       BYTES("<30>1 2027-01-15T08:00:00.007Z - urmqtt - - - \ufefftest: \u00e4"));
    rig.clock = (struct clock){0};
    log_announce(&rig.log, "early");
    assert_bytes_equal(last_as_syslog("h", 1024), BYTES("<29>1 - h urmqtt - - - early"));
    rig_destroy(&rig);
}

TEST(no_cut_splits_a_character)
{
    start();
    for (int padding = 470; padding < 490; padding++) {
        log_error(&rig.log, "%*s\U0001f600\U0001f600\U0001f600\U0001f600", padding, "");
        assert_true(utf8_is_valid(history_read(&history, history.end - 1, line_room).whole));
        for (size_t most = 510; most < 548; most++) {
            struct bytes message = last_as_syslog("h", most);
            assert_true(utf8_is_valid(message) && message.size <= most);
        }
    }
    rig_destroy(&rig);
}

static struct bytes all_statsd(const struct census *census, const struct census *earlier,
                               struct buffer all, size_t datagram_size)
{
    uint8_t room[1432];
    struct writer out = writer_of(all);
    struct writer datagram = writer_of((struct buffer){room, datagram_size});
    for (size_t index = 0; statsd_write(&datagram, census, earlier, &index); datagram.size = 0) {
        assert_true(writer_ok(&datagram));
        write_format(&out, "%.*s\n", BYTES_ARG(writer_bytes(&datagram)));
    }
    assert_true(writer_ok(&out));
    return writer_bytes(&out);
}

TEST(statsd_has_the_same_whole_lines_in_datagrams_of_any_size)
{
    static struct census earlier = {.sum.traffic.received.bytes = 40};
    static struct census census = {.sum.traffic.received.bytes = 100,
                                   .core_count = MESH_MAX_CORES,
                                   .time_offset_ms = -5,
                                   .name = "a.b:1|c"};
    static uint8_t rooms[2][64 << 10];
    for (size_t i = 0; i < CONFIG_KEY_COUNT; i++) {
        census.sum.refusals[i] = INT64_MAX;
    }
    struct bytes text = all_statsd(&census, &earlier, BUFFER_OF(rooms[0]), 1432);
    assert_mentions(text, "\na_b_1_c.bytes.received:60|c\n");
    assert_mentions(text, "\na_b_1_c.time.offset_ms:0|g\na_b_1_c.time.offset_ms:-5|g\n");
    assert_mentions(text, "\na_b_1_c.retained_messages.count:0|g\n");
    assert_mentions(text, "\na_b_1_c.cores.63.heap:0|g\n");
    for (size_t size = 548; size < 600; size++) {
        assert_bytes_equal(all_statsd(&census, &earlier, BUFFER_OF(rooms[1]), size), text);
    }
}
