/* Each limit, and what happens when memory runs out. */
#include <stdio.h>

#include "tests/unit/broker_talk.h"

static const char *filler(size_t size)
{
    static char text[600000];
    memset(text, 'x', size);
    text[size] = '\0';
    return text;
}

static bool admits(uint32_t address)
{
    return broker_admits(&talk.cores[0].broker, address, false);
}

static size_t count_of(const char *text, char mark)
{
    size_t count = 0;
    for (; *text != '\0'; text++) {
        count += *text == mark;
    }
    return count;
}

ONE_CORE_TEST(the_packet_size_limit_is_exact_and_costs_no_memory)
{
    talk.config.limits_max_packet_size = 1000;
    struct client *device = join("d", CLEAN);
    send_publish(device, QOS1, "devices/d", filler(1000 - 16), 1);
    assert_hears(device, "40020001");
    size_t before = talk.rig.heap.used;
    say(device, "32 e507");
    assert_true(talk.rig.heap.used < before + 64);
    assert_connected(device);

    device = join("d", CLEAN);
    say(device, "32 e607");
    assert_closed(device);
    assert_logged("exceeds 1000 bytes (limits.max_packet_size)");
}

static const char *subscribe_deeply(struct client *client, const char *prefix, unsigned number)
{
    char filter[64];
    snprintf(filter, sizeof filter, "%sdevices/d/cmd/+/+/+/%u/+", prefix, number);
    send_subscribe(client, filter, 0);
    return heard(client);
}

ONE_CORE_TEST(filters_with_many_wildcards_are_bounded_for_all_but_services)
{
    talk.config.limits_max_subscriptions_per_session = UINT16_MAX;
    struct client *backend = join("backend", CLEAN);
    static const char *const prefixes[] = {"", "$share/g/"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        struct client *device = join("d", CLEAN);
        for (unsigned number = 0; number < SUBSCRIPTIONS_MAX_DEEP_EDGES; number++) {
            assert_string_equal(subscribe_deeply(device, prefixes[i], number), "9003000100");
        }
        assert_string_equal(subscribe_deeply(device, prefixes[i], 9999), "9003000180");
        assert_logged("too many filters have more than 3 of +");
        assert_string_equal(subscribe_deeply(device, prefixes[i], 7), "9003000100");
        subscribe_quietly(device, "devices/d/cmd/+/+/new/+/#", 0);
        assert_string_equal(subscribe_deeply(backend, prefixes[i], 9999), "9003000100");
        backend = join("backend", CLEAN);
    }
}

BROKER_TEST(topics_and_subscriptions_are_bounded)
{
    talk.config.limits_max_topic_len = 16;
    talk.config.limits_max_topic_levels = 3;
    talk.config.limits_max_subscriptions_per_session = 1;
    struct client *backend = join("backend", CLEAN);
    send_subscribe(backend, "fleet/0123456789a", 0);
    assert_logged("limits.max_topic_len");
    send_subscribe(backend, "fleet/a/b/c", 0);
    assert_logged("limits.max_topic_levels");
    assert_hears(backend, "9003000180, 9003000180");
    subscribe_quietly(backend, "fleet/a/b", 0);
    subscribe_quietly(backend, "fleet/a/b", 1);
    send_subscribe(backend, "fleet/b", 0);
    assert_hears(backend, "9003000180");
    assert_logged("limits.max_subscriptions_per_session");
    send_publish(backend, QOS0, "fleet///", "", 0);
    assert_closed(backend);
    assert_hears(dial("d-with-long-name", "", CLEAN | WILL), "20020005");
}

ONE_CORE_TEST(admission_stops_at_each_limit)
{
    talk.config.limits_max_handshakes_in_flight_per_core = 1;
    talk.config.limits_max_connections_per_core = 3;
    join("a", CLEAN);
    assert_true(admits(RIG_ADDRESS));
    struct client *slow = broker_rig_open(&talk, "b");
    assert_false(admits(RIG_ADDRESS));
    assert_logged("limits.max_handshakes_in_flight_per_core");

    broker_rig_wait(&talk, 29999);
    say(slow, "10");
    broker_rig_wait(&talk, 1);
    assert_closed(slow);
    assert_logged("limits.connect_timeout_s");
    assert_true(admits(RIG_ADDRESS));

    talk.rig.heap.limit = talk.rig.heap.used + 200000;
    assert_false(admits(RIG_ADDRESS));
    assert_logged("memory.min_free_mb");
    join("c", CLEAN);
    assert_false(admits(RIG_ADDRESS));
    assert_logged("limits.max_connections_per_core");
}

BROKER_TEST(a_full_queue_drops_qos_0_and_delays_the_acknowledgement_of_qos_1)
{
    talk.config.limits_max_inflight_qos1 = 1;
    talk.config.limits_max_queued_per_session = 1;
    struct client *backend = join("backend", CLEAN);
    struct client *device = join("d", CLEAN);
    subscribe_quietly(backend, "devices/d/a", 1);
    send_publish(device, QOS1, "devices/d/a", "1", 1);
    assert_hears(backend, "devices/d/a=1 #1");
    send_publish(device, QOS1, "devices/d/a", "2", 2);
    send_publish(device, QOS0, "devices/d/a", "lost", 0);
    assert_logged("backend: its queue is full, so devices/d/a is dropped (limits.max_queued_per_s");
    send_publish(device, QOS1, "devices/d/a", "3", 3);
    send_publish(device, QOS1, "devices/d/unread", "", 4);
    say(device, "c000");
    assert_hears(device, "40020001, 40020002, d000");

    send_puback(backend, 1);
    assert_hears(backend, "devices/d/a=2 #2");
    assert_hears(device, "40020003, 40020004");
    send_puback(backend, 2);
    assert_hears(backend, "devices/d/a=3 #3");
}

ONE_CORE_TEST(a_publisher_that_does_not_wait_is_congested_until_the_stalled_subscriber_goes)
{
    talk.config.limits_max_queued_bytes_per_session = 100000;
    talk.config.limits_slow_subscriber_timeout_s = 100;
    struct client *backend = join("backend", PERSISTENT);
    struct client *device = join("d", CLEAN);
    subscribe_quietly(backend, "devices/#", 1);
    unsigned sent = 0;
    while (!is_congested(device)) {
        send_publish(device, QOS1, "devices/d", filler(40000), ++sent);
    }
    assert_int_equal(sent, 9);
    assert_hears(device, "40020001, 40020002");
    broker_rig_wait(&talk, 50000);
    say(backend, "c000");
    broker_rig_wait(&talk, 49999);
    assert_connected(device);
    assert_connected(backend);

    broker_rig_wait(&talk, 1);
    assert_closed(backend);
    assert_logged("limits.slow_subscriber_timeout_s");
    assert_int_equal(count_of(heard(device), ',') + 1, sent - 2);
    assert_false(is_congested(device));
    assert_int_equal(count_of(heard(dial("backend", "backend", PERSISTENT)), '='), sent);
}

BROKER_TEST(a_device_may_be_slow_but_not_hold_up_a_service_behind_its_own_messages)
{
    talk.config.limits_max_inflight_qos1 = 1;
    talk.config.limits_max_queued_per_session = 1;
    struct client *backend = join("backend", CLEAN);
    struct client *device = join("d", CLEAN);
    subscribe_quietly(device, "devices/d/cmd", 1);
    for (unsigned id = 1; id <= 20; id++) {
        send_publish(id <= 6 ? backend : device, QOS1, "devices/d/cmd", "", id);
        heard(device);
    }
    for (unsigned id = 1; id <= 8; id++) {
        broker_rig_wait(&talk, 4000);
        send_puback(device, id);
        heard(device);
    }
    assert_connected(device);
    assert_int_equal(count_of(heard(backend), ','), 5);

    send_publish(backend, QOS1, "devices/d/cmd", "", 7);
    broker_rig_wait(&talk, 4000);
    send_puback(device, 9);
    heard(device);
    assert_hears(backend, "");
    broker_rig_wait(&talk, 1000);
    assert_closed(device);
    assert_hears(backend, "40020007");
}

BROKER_TEST(reconnecting_does_not_let_a_publisher_grow_a_full_queue_for_ever)
{
    talk.config.limits_max_queued_bytes_per_session = 1024;
    talk.config.limits_max_inflight_qos1 = 1;
    struct client *backend = join("backend", CLEAN);
    subscribe_quietly(backend, "devices/#", 1);
    unsigned sent = 0;
    for (bool is_refused = false; !is_refused; sent++) {
        struct client *device = join5("d", CLEAN, "");
        send_publish(device, QOS1, "devices/d", filler(500000), 1);
        is_refused = strcmp(heard(device), "4003000197") == 0;
    }
    assert_in_range(sent, 19, 20);
    assert_logged("backend: too much waits for its queue, so devices/d is refused");
}

ONE_CORE_TEST(a_client_that_floods_itself_is_still_read_but_not_for_ever)
{
    talk.config.limits_max_queued_bytes_per_session = 1 << 20;
    struct client *backend = join("backend", CLEAN);
    subscribe_quietly(backend, "fleet", 1);
    unsigned sent = 0;
    while (!is_congested(backend)) {
        send_publish(backend, QOS1, "fleet", filler(100000), ++sent);
        heard(backend);
    }
    /* Twenty in flight, one waiting, and 1.25 MiB unacknowledged. */
    assert_int_equal(sent, 20 + 1 + 14);
}

ONE_CORE_TEST(a_client_that_reads_no_replies_is_congested)
{
    struct client *device = join("d", CLEAN);
    size_t before = talk.rig.heap.used;
    while (!is_congested(device)) {
        client_receive(broker_of(device), device, BYTES("\xc0\0"));
        assert_true(talk.rig.heap.used < before + (1 << 20));
    }
    broker_rig_wait(&talk, KEEP_ALIVE_S * 1500);
    assert_closed(device);
}

BROKER_TEST(an_absent_session_is_bounded_by_count_bytes_and_time)
{
    talk.config.limits_max_queued_per_offline_session = 2;
    talk.config.limits_max_queued_bytes_per_session = 1024;
    struct client *backend = join("backend", CLEAN);
    struct client *device = join("d", PERSISTENT);
    subscribe_quietly(device, "devices/d/cmd", 1);
    cut(device);
    send_publish(backend, QOS1, "devices/d/cmd", "1", 1);
    send_publish(backend, QOS1, "devices/d/cmd", filler(1000), 2);
    assert_logged("limits.max_queued_bytes_per_session");
    send_publish(backend, QOS1, "devices/d/cmd", "2", 3);
    send_publish(backend, QOS1, "devices/d/cmd", "3", 4);
    assert_logged("limits.max_queued_per_offline_session");

    broker_rig_wait(&talk, 2592000 * UINT64_C(1000) - 1);
    device = dial("d", "d", PERSISTENT);
    assert_hears(device, "20020100, devices/d/cmd=1 #1, devices/d/cmd=2 #2");
    cut(device);
    broker_rig_wait(&talk, 2592000 * UINT64_C(1000));
    assert_logged("d: its session has expired");
    join("d", PERSISTENT);
}

BROKER_TEST(retained_messages_are_bounded_and_what_does_not_fit_is_not_acknowledged)
{
    talk.config.limits_max_retained_per_device = 2;
    talk.config.limits_max_retained_bytes_per_device = 1000;
    talk.config.limits_max_retained_bytes = 5000;
    struct client *backend = join("backend", CLEAN);
    struct client *device = join("d", CLEAN);
    send_publish(device, RETAIN, "devices/d/a", "stale", 0);
    send_publish(device, RETAIN, "devices/d/b", "1", 0);
    send_publish(device, RETAIN, "devices/d/b", "2", 0);
    send_publish(device, RETAIN, "devices/d/c", "3", 0);
    assert_logged("devices/d/c (limits.max_retained_per_device)");
    send_publish(device, RETAIN, "devices/d/a", filler(1000), 0);
    assert_logged("devices/d/a (limits.max_retained_bytes_per_device)");
    send_publish(device, RETAIN | QOS1, "devices/d/b", filler(1000), 1);
    assert_hears(device, "");
    assert_closed(device);

    send_publish(backend, RETAIN | QOS1, "fleet/a", filler(3000), 1);
    send_publish(backend, RETAIN, "fleet/b", filler(3000), 0);
    assert_logged("fleet/b (limits.max_retained_bytes)");
    send_subscribe(backend, "devices/#", 0);
    assert_hears(backend, "40020001, 9003000100, devices/d/b=2 retained");
}

BROKER_TEST(one_wildcard_gets_all_of_12500_retained_messages_without_queueing_them)
{
    struct client *backend = join("backend", CLEAN);
    for (unsigned i = 0; i < 25000; i++) {
        char topic[32];
        snprintf(topic, sizeof topic, "fleet/%u/%s", i, i % 2 ? "state" : "other");
        send_publish(backend, RETAIN, topic, "on", 0);
    }
    size_t before = talk.rig.heap.used;
    send_subscribe(backend, "fleet/+/state", 0);
    assert_true(talk.rig.heap.used < before + 65536);
    assert_int_equal(count_of(heard(backend), '='), 12500);
    subscribe_quietly(backend, "fleet/+/none", 0);
}

ONE_CORE_TEST(stored_messages_leave_room_for_their_owner_to_collect_them)
{
    talk.rig.heap.limit = 3 << 20;
    struct client *backend = join("backend", CLEAN);
    struct client *device = join("d", PERSISTENT);
    subscribe_quietly(device, "devices/d/cmd", 1);
    cut(device);
    for (unsigned id = 1; id <= 40; id++) {
        send_publish(backend, QOS1, "devices/d/cmd", filler(120000), id);
    }
    assert_logged("is dropped (memory.min_free_mb)");
    broker_rig_wait(&talk, 1000);
    send_publish(backend, RETAIN, "fleet/a", filler(120000), 0);
    assert_logged("no room to retain fleet/a (memory.min_free_mb)");
    talk.rig.heap.limit = talk.rig.heap.used + 900000;
    say(backend, "30 808024");
    client_receive(broker_of(backend), backend, bytes_of_string(filler(300000)));
    assert_logged("no room for its packet (memory.min_free_mb)");
    assert_true(admits(RIG_ADDRESS));
    assert_in_range(count_of(heard(dial("d", "d", PERSISTENT)), '='), 15, 20);
}

ONE_CORE_TEST(an_idle_client_holds_only_its_session_and_subscription)
{
    size_t before = talk.rig.heap.blocks;
    struct client *device = join("d", CLEAN);
    subscribe_quietly(device, "devices/d/cmd/#", 1);
    send_publish(device, QOS1, "devices/d/cmd", "x", 1);
    assert_hears(device, "40020001, devices/d/cmd=x #1");
    send_puback(device, 1);
    assert_hears(device, "");
    assert_int_equal(talk.rig.heap.blocks - before, 2);
}

/* Whichever allocation fails, nothing leaks, and an acknowledged message is not lost. */
TEST(memory_may_run_out_at_any_point)
{
    bool complete = false;
    for (size_t room = 0; !complete; room += 16) {
        broker_rig_init(&talk, 1);
        talk.config.memory_min_free_mb = 0;
        struct client *backend = join("backend", PERSISTENT);
        subscribe_quietly(backend, "devices/+/a/+", 1);
        size_t limit = talk.rig.heap.limit;
        talk.rig.heap.limit = talk.rig.heap.used + room;
        struct client *device = dial("d", "d", PERSISTENT | WILL);
        send_publish(device, QOS1 | RETAIN, "devices/d/a/1", "kept", 7);
        send_subscribe(device, "devices/d/cmd/+/+/x", 1);
        say(device, "c000");
        const char *answers = heard(device);
        bool acknowledged = strstr(answers, "40020007") != NULL;
        complete = strcmp(answers, "20020000, 40020007, 9003000101, d000") == 0;
        cut(device);

        talk.rig.heap.limit = limit;
        if (acknowledged) {
            send_subscribe(backend, "devices/d/a/1", 0);
            assert_hears(backend, "9003000100, devices/d/a/1=kept #1, devices/d/a/1=kept retained");
        }
        broker_rig_destroy(&talk);
    }
}
