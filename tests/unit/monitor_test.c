/* The monitor beside a broker on any number of cores, and on a clock that the test moves. */
#include <stdlib.h>

#include "kernel/base/history.h"
#include "kernel/broker/notices.h"
#include "kernel/ops/monitor.h"
#include "kernel/ops/timekeeper.h"
#include "tests/unit/broker_talk.h"
#include "tests/unit/fixture.h"
#include "tests/unit/net_rig.h"

static struct ops ops;
static struct blob blob;
static struct net_rig *net;

static uint64_t poll_monitor(void)
{
    for (struct inquiry *inquiry; (inquiry = inquiry_take(ops.broker)) != NULL;) {
        monitor_take(ops.monitor, inquiry);
    }
    return monitor_poll(ops.monitor);
}

static void settle(void)
{
    while (poll_monitor() <= talk.rig.clock.now_ms || broker_rig_run(&talk) ||
           notices_have_lines(ops.broker)) {
    }
}

static void wait_ms(uint64_t ms)
{
    broker_rig_wait(&talk, ms);
    settle();
}

static void start(unsigned cores, bool has_disk)
{
    struct config config = net_rig_config();
    net = net_rig_start(&config);
    net_rig_round(net);
    (has_disk ? broker_rig_init_with_disk : broker_rig_init)(&talk, cores);
    talk.config.tls_cert = fixture_certificates("server");
    talk.rig.log.level = LOG_INFO;
    ops = (struct ops){.broker = &talk.cores[0].broker, .net = net->net, .heritage.packed = &blob};
    ops.timekeeper = timekeeper_create(&ops);
    ops.monitor = monitor_create(&ops);
    settle();
}

static void stop(void)
{
    monitor_halt(ops.monitor);
    broker_rig_run(&talk);
    net_rig_stop(net);
    monitor_destroy(ops.monitor);
    timekeeper_destroy(ops.timekeeper);
    broker_rig_destroy(&talk);
}

#define MONITOR_TEST(name)                              \
    static void name##_body(void);                      \
    TEST(name)                                          \
    {                                                   \
        for (unsigned cores = 1; cores <= 4; cores++) { \
            start(cores, false);                        \
            name##_body();                              \
            stop();                                     \
        }                                               \
    }                                                   \
    static void name##_body(void)

static struct client *join_operator(const char *filter)
{
    struct client *client = dial("operator", "", CLEAN);
    assert_hears(client, "20020000");
    if (filter != NULL) {
        send_subscribe(client, filter, 1);
    }
    return client;
}

static const char *ask_status(struct client *client)
{
    send_publish(client, QOS0, TOPIC_QUESTIONS "status", "", 0);
    wait_ms(50);
    return heard(client);
}

static const char *tell_console(struct client *client, const char *word)
{
    send_publish(client, QOS0, TOPIC_CONSOLE_IN, word, 0);
    wait_ms(50);
    return heard(client);
}

static size_t count_in(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)) != NULL; text++) {
        count++;
    }
    return count;
}

static double number_after(const char *text, const char *part)
{
    assert_non_null(strstr(text, part));
    return strtod(strstr(text, part) + strlen(part), NULL);
}

#define assert_has(text, part) assert_mentions(bytes_of_string(text), part)

MONITOR_TEST(metrics_are_there_at_once_and_come_again_every_10_s)
{
    struct client *watcher = join_operator("$SYS/broker/uptime");
    assert_hears(watcher, "9003000101, $SYS/broker/uptime=0 seconds retained");
    wait_ms(9999);
    assert_hears(watcher, "");
    wait_ms(1);
    assert_hears(watcher, "$SYS/broker/uptime=10 seconds");
    ops.diagnosis = BYTES("{}");
    assert_hears(join_operator("$SYS/diag/+"), "9003000101, $SYS/diag/report={} retained");
}

MONITOR_TEST(the_figures_of_all_cores_add_up)
{
    talk.config.limits_max_queued_per_offline_session = 1;
    talk.config.limits_default_session_expiry_s = 20;
    struct client *away = join("away", PERSISTENT);
    subscribe_quietly(away, "devices/away/cmd", 1);
    cut(away);
    struct client *backend = join("backend", CLEAN);
    subscribe_quietly(backend, "$share/g/devices/+/data", 0);
    for (unsigned id = 1; id <= 3; id++) {
        send_publish(backend, QOS1, "devices/away/cmd", "12345", id);
    }
    send_publish(join("d", CLEAN), RETAIN, "devices/d/data", "123", 0);
    heard(backend);
    struct client *watcher = join_operator(NULL);
    const char *status = ask_status(watcher);
    assert_has(status, "\"clients/connected\": 3,");
    assert_has(status, "\"clients/disconnected\": 1,");
    assert_has(status, "\"subscriptions/count\": 1,\n  \"shared_subscriptions/count\": 1,");
    assert_has(status, "\"retained messages/count\": 1,");
    assert_has(status, "\"store/messages/count\": 3,"); /* queued, retained, and the question */
    assert_has(status, "\"store/messages/bytes\": 8,");
    assert_has(status, "\"messages/received\": 11,\n  \"messages/sent\": 10,");
    assert_has(status, "\"publish/messages/received\": 5,\n  \"publish/messages/sent\": 1,");
    assert_has(status, "\"publish/bytes/received\": 18,\n  \"publish/bytes/sent\": 3,");
    assert_has(status, "\"publish/messages/dropped\": 2,");
    assert_has(status, "\"refusals/limits.max_queued_per_offline_session\": 2,");
    assert_has(status, "\"bytes/sent\": 59,");
    wait_ms(21000);
    status = ask_status(watcher);
    assert_has(status,
               "\"clients/total\": 3,\n  \"clients/maximum\": 4,\n  \"clients/expired\": 1,");
    assert_has(status, "\"subscriptions/count\": 0,");
    assert_has(status, "\"store/messages/count\": 2,\n  \"store/messages/bytes\": 3,");
}

TEST(loads_are_moving_averages_per_minute)
{
    start(1, false);
    struct client *device = join("d", CLEAN);
    struct client *watcher = join_operator("$SYS/broker/load/publish/received/+");
    for (int interval = 1; interval <= 6; interval++) {
        for (int i = 0; i < 100; i++) {
            send_publish(device, QOS0, "devices/d/data", "", 0);
        }
        heard(watcher);
        wait_ms(10000);
    }
    const char *loads = heard(watcher);
    /* 600 a minute for one minute: 600 * (1 - exp(-1 / minutes)). */
    assert_has(loads, "/1min=379.27");
    assert_has(loads, "/5min=108.76");
    assert_has(loads, "/15min=38.69");
    stop();
}

TEST(its_own_messages_pass_the_store_the_limits_and_the_wildcards_by)
{
    start(3, true);
    static const struct bytes everything[] = {BYTES_INIT("#"), BYTES_INIT("$SYS/#")};
    talk.config.storage_telemetry_topics = (struct config_list){everything, 2};
    talk.config.acl_service_subscribe = (struct config_list){everything, 1};
    talk.config.limits_max_retained_bytes = 0;
    struct client *backend = join("backend", CLEAN);
    subscribe_quietly(backend, "#", 1);
    subscribe_quietly(backend, "+/broker/#", 1);
    struct client *watcher = join_operator("$SYS/#");
    assert_has(heard(watcher), "$SYS/broker/retained messages/count=0 retained");
    log_info(&talk.rig.log, "test: a line");
    wait_ms(10000);
    const char *news = heard(watcher);
    assert_has(news, "test: a line");
    assert_has(news, "$SYS/broker/storage/state=disk");
    assert_hears(backend, "");
    assert_int_equal(ops.broker->ledger.away, 0);
    stop();
}

TEST(a_silent_core_is_reported_and_holds_nothing_up)
{
    start(3, false);
    talk.rig.clock.now_ms += 10000;
    size_t blocks = 0;
    for (int i = 0; i < 100; i++, talk.rig.clock.now_ms += 1000) {
        for (int turn = 0; turn < 20; turn++) {
            poll_monitor();
            broker_rig_turn(&talk, turn % 2);
        }
        blocks = i == 10 ? broker_rig_blocks(&talk) : blocks;
    }
    assert_int_equal(broker_rig_blocks(&talk), blocks);
    talk.rig.clock.now_ms -= 1000;
    assert_has(heard(join_operator("$SYS/broker/health/summary")), "1 of 3 cores did not answer");
    stop();
}

TEST(health_names_each_problem)
{
    start(1, true);
    struct client *watcher = join_operator(NULL);
    talk.rig.clock.unix_s = 0;
    assert_has(ask_status(watcher), "\"health/summary\": \"ok\",\n  \"health/problems\": 0,");
    talk.rig.clock.unix_s = INT64_C(1) << 37;
    talk.config.memory_min_free_mb = 32;
    talk.config.name = BYTES("a \"b\" \\\n");
    ops.broker->traffic.store.is_full = true;
    const char *status = ask_status(watcher);
    assert_has(status, "\"the database is full; free memory is under memory.min_free_mb; "
                       "tls.cert has expired\",\n  \"health/problems\": 3,");
    assert_has(status, "\"name\": \"a \\\"b\\\" \\\\x5c\\\\x0a\",");
    stop();
}

/* Lines are written between any two turns of any cores, while the SUBSCRIBE is under way. */
static void subscribe_in_a_stream_of_lines(unsigned cores, uint64_t seed)
{
    start(cores, false);
    talk.dice.state = seed;
    for (uint64_t others = dice_below(&talk.dice, 6); others > 0; others--) {
        join_operator(dice_percent(&talk.dice, 50) ? TOPIC_CONSOLE_OUT : NULL);
    }
    struct client *late = seed % 3 == 0 ? join("operator", CLEAN) : join_operator(NULL);
    talk.lag_percent = 30;
    unsigned count = 0;
    for (int step = 0; step < 150; step++) {
        if (step == 20) {
            client_receive(broker_of(late), late,
                           BYTES("\x82\x15\0\1\0\x10" TOPIC_CONSOLE_OUT "\0"));
        }
        if (count < NOTICES_RECENT_LINES && dice_percent(&talk.dice, 60)) {
            log_error(&talk.rig.log, "line %u", count++);
        }
        poll_monitor();
        broker_rig_turn(&talk, dice_below(&talk.dice, cores));
    }
    settle();
    const char *text = heard(late);
    assert_int_equal(count_in(text, "line "), count);
    for (unsigned number = 0; number < count; number++) {
        assert_int_equal(number_after(text, "line "), number);
        text = strstr(text, "line ") + 1;
    }
    stop();
}

TEST(replayed_and_live_lines_join_without_gap_or_double)
{
    for (uint64_t seed = 0; seed < 120; seed++) {
        subscribe_in_a_stream_of_lines(1 + seed % 4, seed);
    }
}

MONITOR_TEST(the_last_100_lines_go_to_the_new_subscriber_alone)
{
    struct client *early = join_operator(TOPIC_CONSOLE_OUT);
    for (int number = 0; number < 200; number++) {
        log_error(&talk.rig.log, "line %d", number);
        settle();
    }
    assert_int_equal(count_in(heard(early), "line "), 200);
    const char *text = heard(join_operator("$SYS/console/+"));
    assert_int_equal(count_in(text, " retained"), 100);
    assert_int_equal(number_after(text, "line "), 100);
    assert_hears(early, "");
}

TEST(a_line_that_is_lost_makes_no_new_one)
{
    start(1, false);
    talk.config.limits_max_queued_per_session = 5;
    join_operator(TOPIC_CONSOLE_OUT);
    struct client *narrow = join5("operator", CLEAN, "27 00000028");
    subscribe_quietly(narrow, TOPIC_CONSOLE_OUT, 0);
    for (int number = 0; number < 50; number++) {
        log_error(&talk.rig.log, "line %d", number);
        settle();
        assert_hears(narrow, "");
    }
    talk.rig.heap.limit = talk.rig.heap.used;
    log_error(&talk.rig.log, "one more");
    settle();
    talk.rig.heap.limit = SIZE_MAX;
    wait_ms(30000);
    assert_int_equal(talk.rig.log.history->end, 51);
    assert_int_equal(ops.broker->traffic.lines_dropped, 45 + 50 + 1);
    stop();
}

MONITOR_TEST(words_are_answered_at_any_level_and_name_their_sender)
{
    struct client *watcher = join_operator(TOPIC_CONSOLE_OUT);
    const char *text = tell_console(watcher, "log  level error\n");
    assert_has(text, "info console: operator at 10.0.0.1 says: log  level error\\x0a, ");
    assert_has(text, "info console: the log level is error");
    assert_has(tell_console(watcher, "status"), " s, 1 clients, 1 sessions, ");
    assert_has(tell_console(watcher, "help"), "console: the words are: help, status, log level");
    assert_has(tell_console(watcher, "log level loud"), "console: that is unknown; the words");
    assert_has(tell_console(watcher, "reboot now"), "console: that is unknown");
    assert_int_equal(ops.restart_at_ms, 0);
    assert_has(tell_console(watcher, "log level"), "the log level is error");
    talk.config.observability_log_level = LOG_WARNING;
    assert_has(tell_console(watcher, "log level"), "the log level is warning");
    assert_has(tell_console(watcher, "reboot"), "console: restarting");
    assert_int_not_equal(ops.restart_at_ms, 0);
}

MONITOR_TEST(a_flood_of_words_is_cut_to_one_a_second)
{
    struct client *watcher = join_operator(TOPIC_CONSOLE_OUT);
    for (int i = 0; i < 200; i++) {
        send_publish(watcher, QOS0, TOPIC_CONSOLE_IN, "help", 0);
        settle();
    }
    const char *text = heard(watcher);
    assert_int_equal(count_in(text, "says: help"), 10);
    assert_int_equal(count_in(text, "is ignored"), 1);
    assert_hears(watcher, "");
    wait_ms(1000);
    assert_has(tell_console(watcher, "help"), "the words are");
}

MONITOR_TEST(an_operator_may_leave_with_a_question_and_a_replay_open)
{
    struct client *watcher = join_operator("$SYS/#");
    send_publish(watcher, QOS0, TOPIC_QUESTIONS "status", "", 0);
    settle();
    cut(watcher);
    wait_ms(50);
    assert_has(ask_status(join_operator(NULL)), "\"clients/connected\": 1,");
    send_publish(join_operator(NULL), QOS0, TOPIC_QUESTIONS "status", "", 0);
    settle();
}

/* ---- Syslog and statsd on the wire ---- */

static const char *take_datagrams(size_t *count)
{
    static char text[64 << 10];
    struct writer out = writer_of(BUFFER_OF(text));
    net_rig_play(net, frame_of_arp(2, PEER_STATION, PEER_ADDRESS, BROKER_ADDRESS));
    net_rig_play(net, frame_of_arp(2, PEER_STATION, PEER_ADDRESS, BROKER_ADDRESS));
    *count = 0;
    for (const struct frame *frame; (frame = net_rig_take(net)) != NULL;) {
        if (!frame_is_arp(frame)) {
            write_format(&out, "%.*s\n",
                         BYTES_ARG(bytes_after(frame_bytes(frame), FRAME_TRANSPORT + 8)));
            ++*count;
        }
    }
    write_u8(&out, '\0');
    return text;
}

TEST(syslog_and_statsd_follow_the_configuration_in_force)
{
    size_t count;
    start(2, false);
    log_error(&talk.rig.log, "test: before");
    join("d", CLEAN);
    wait_ms(10000);
    assert_string_equal(take_datagrams(&count), "");

    talk.config.observability_syslog_udp = BYTES("\xc0\x00\x02\x01\x02\x02");
    log_warning(&talk.rig.log, "test: after");
    settle();
    assert_string_equal(take_datagrams(&count),
                        "<28>1 2027-01-15T08:00:00.000Z urmqtt urmqtt - - - test: after\n");

    talk.config.observability_metrics_udp = BYTES("\xc0\x00\x02\x01\x1f\xbd");
    join("e", CLEAN);
    wait_ms(10000);
    const char *text = take_datagrams(&count);
    assert_has(text, "\nurmqtt.clients.connected:2|g\n");
    assert_has(text, "\nurmqtt.connections.admitted:1|c\n");
    assert_in_range(count, 2, 4);
    stop();
}
