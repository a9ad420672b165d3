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

static void take_long(struct broker *broker, struct letter *letter __attribute__((unused)))
{
    broker->watch->stage = WATCH_HURRIED;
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

ONE_CORE_TEST(a_will_whose_timer_is_still_waiting_is_not_cancelled)
{
    struct client *backend = join("backend", CLEAN);
    subscribe_quietly(backend, "devices/#", 0);
    cut(dial5("d", WILL, "11 00000064", "18 0000000a"));
    talk.rig.clock.now_ms += 10000;
    dial5("d", PERSISTENT, "", "");
    assert_hears(backend, "devices/d/status=gone");
}

TEST(a_guest_does_not_time_out_while_its_core_leaves_letters_unopened)
{
    broker_rig_init(&talk, 2);
    struct client *device = join("d", CLEAN);
    if (device->state != CLIENT_RELAYED) {
        device = join("d", CLEAN); /* it comes to the other core */
    }
    unsigned own = broker_of(device)->mesh->index;
    struct broker *home = &talk.cores[1 - own].broker;
    struct letter first;
    post_send(broker_of(device), 1 - own, &first, take_long);
    client_receive(broker_of(device), device, HEX("c000"));
    broker_flush(broker_of(device));
    talk.rig.clock.now_ms += KEEP_ALIVE_S * UINT64_C(1500);
    broker_run(home);
    assert_true(broker_flush(home) <= talk.rig.clock.now_ms);
    assert_hears(device, "d000");
    assert_connected(device);
    broker_rig_destroy(&talk);
}

ONE_CORE_TEST(a_message_drops_only_a_few_expired_ones_from_a_queue)
{
    const struct messages *messages = &talk.cores[0].broker.messages;
    struct client *device = join("d", PERSISTENT);
    subscribe_quietly(device, "devices/d/cmd", 1);
    cut(device);
    struct client *backend = join5("backend", CLEAN, "");
    for (unsigned id = 1; id <= 10; id++) {
        send_publish_with(backend, QOS1, "devices/d/cmd", "old", id, "02 00000005");
    }
    broker_rig_wait(&talk, 5000);
    send_publish(backend, QOS1, "devices/d/cmd", "new", 11);
    assert_int_equal(messages->count, 9);
    talk.config.limits_max_queued_per_offline_session = 3;
    send_publish(backend, QOS1, "devices/d/cmd", "newer", 12);
    assert_int_equal(messages->count, 3);
    assert_hears(dial("d", "d", PERSISTENT),
                 "20020100, devices/d/cmd=new #2, devices/d/cmd=newer #3");
}
