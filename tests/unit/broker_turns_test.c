/* A run of work gives way when the watchdog hurries it, and nothing is lost or reordered by that.
 */
#include "tests/unit/broker_talk.h"

#define PUBLISH(digit) "300c 0009 646576696365732f64 3" #digit /* to devices/d */

static void (*keep_line)(struct log *log, struct bytes line);

static void hurry_all_cores(void)
{
    for (unsigned core = 0; core < talk.core_count; core++) {
        talk.cores[core].watch.stage = WATCH_HURRIED;
    }
}

static void write_slowly(struct log *log, struct bytes line)
{
    keep_line(log, line);
    hurry_all_cores();
}

ONE_CORE_TEST(input_waits_for_a_later_round_and_leaves_no_memory_behind)
{
    struct client *backend = join("backend", CLEAN);
    subscribe_quietly(backend, "devices/#", 0);
    struct client *device = join("d", CLEAN);
    hurry_all_cores();
    say(device, PUBLISH(1) PUBLISH(2));
    say(device, PUBLISH(3));
    assert_true(is_congested(device));
    assert_hears(backend, "");
    broker_rig_wait(&talk, 1);
    assert_hears(backend, "devices/d=1, devices/d=2, devices/d=3");
    assert_false(is_congested(device));
    assert_null(device->annex);

    broker_rig_wait(&talk, KEEP_ALIVE_S * UINT64_C(1500));
    assert_closed(device);
}

ONE_CORE_TEST(what_a_client_sent_before_its_end_is_still_handled)
{
    struct client *backend = join("backend", CLEAN);
    subscribe_quietly(backend, "devices/#", 0);
    struct client *device = join("d", CLEAN | WILL);
    hurry_all_cores();
    say(device, PUBLISH(1) "e000");
    client_finish(broker_of(device), device);
    broker_rig_wait(&talk, 1);
    assert_hears(backend, "devices/d=1");
    assert_closed(device);
}

BROKER_TEST(letters_and_the_line_behind_a_retained_message_keep_their_order)
{
    struct client *backend = join("backend", CLEAN);
    subscribe_quietly(backend, "devices/#", 0);
    struct client *device = join("d", CLEAN);
    talk.hurry_percent = 60;
    say(device, "310c 0009 646576696365732f64 30" PUBLISH(1) PUBLISH(2) PUBLISH(3));
    for (int round = 0; round < 100; round++) {
        broker_rig_wait(&talk, 1);
    }
    assert_hears(backend, "devices/d=0, devices/d=1, devices/d=2, devices/d=3");
}

ONE_CORE_TEST(sessions_expire_a_few_in_a_round_and_none_is_resumed_meanwhile)
{
    struct broker *broker = &talk.cores[0].broker;
    talk.config.limits_default_session_expiry_s = 10;
    cut(join("a", PERSISTENT));
    cut(join("b", PERSISTENT));
    cut(join("c", PERSISTENT));
    keep_line = talk.rig.log.sink;
    talk.rig.log.sink = write_slowly;
    talk.rig.clock.now_ms += 10000;
    broker_run(broker);
    assert_int_equal(broker->sessions.count, 2);
    assert_true(broker_flush(broker) <= talk.rig.clock.now_ms);

    assert_hears(dial("c", "c", PERSISTENT), "20020000");
    broker_rig_wait(&talk, 0);
    assert_int_equal(broker->sessions.count, 1);
    assert_int_equal(broker->traffic.expired_sessions, 3);
}
