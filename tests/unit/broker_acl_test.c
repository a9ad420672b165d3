/* Who may connect as whom, publish where and read what. */
#include "tests/unit/broker_talk.h"

#define LIST(item) ((struct config_list){&BYTES(item), 1})

static bool may_subscribe(struct client *client, const char *filter)
{
    send_subscribe(client, filter, 0);
    return strncmp(heard(client), "9003000100", 10) == 0;
}

static bool may_publish(const char *identity, const char *topic)
{
    struct client *client = join(identity, CLEAN);
    send_publish(client, QOS1, topic, "", 1);
    bool acknowledged = strcmp(heard(client), "40020001") == 0;
    assert_int_equal(client->state == CLIENT_CLOSED, !acknowledged);
    return acknowledged;
}

BROKER_TEST(a_device_has_its_own_topics_only)
{
    assert_true(may_publish("d", "devices/d"));
    assert_true(may_publish("d", "devices/d/telemetry/t"));
    assert_false(may_publish("d", "devices/e/telemetry"));
    assert_logged("d: may not publish to devices/e/telemetry (acl.device_publish)");
    assert_false(may_publish("d", "devices/dd"));
    assert_false(may_publish("d", "devices/{id}/x"));
    assert_false(may_publish("d", "fleet/x"));

    struct client *device = join("d", CLEAN);
    assert_true(may_subscribe(device, "devices/d/cmd/+/x"));
    assert_false(may_subscribe(device, "devices/+/cmd/#"));
    assert_false(may_subscribe(device, "devices/d/#"));
    assert_false(may_subscribe(device, "#"));
    assert_false(may_subscribe(device, "$SYS/#"));
    assert_logged("d: may not subscribe to $SYS/# (acl.operator_ids)");
}

BROKER_TEST(an_identity_is_never_a_wildcard_or_two_levels)
{
    assert_false(may_subscribe(join("+", CLEAN), "devices/+/cmd/#"));
    talk.config.acl_device_subscribe = LIST("devices/{id}");
    assert_false(may_subscribe(join("#", CLEAN), "devices/#"));
    assert_false(may_publish("d/cmd", "devices/d/cmd/x"));
}

BROKER_TEST(services_are_named_exactly_or_by_prefix)
{
    assert_true(may_publish("backend", "devices/d/cmd/reboot"));
    assert_false(may_publish("backend", "devices/d/telemetry"));
    assert_false(may_publish("backend2", "fleet/x"));
    talk.config.acl_service_ids = LIST("svc-*");
    talk.config.acl_service_publish = LIST("orders/{id}");
    talk.config.acl_service_subscribe = LIST("stock/+");
    assert_true(may_publish("svc-1", "orders/svc-1"));
    assert_false(may_publish("svc", "orders/svc"));
    assert_false(may_publish("backend", "orders/backend"));
    assert_true(may_subscribe(join("svc-2", CLEAN), "stock/+"));
    assert_false(may_subscribe(join("svc-2", CLEAN), "stock/#"));
}

BROKER_TEST(only_operators_read_the_brokers_own_topics_and_nobody_writes_them)
{
    struct client *watcher = join("operator", CLEAN);
    subscribe_quietly(watcher, "$SYS/#", 0);
    talk.config.acl_operator_ids = LIST("ops*");
    assert_true(may_subscribe(join("ops-1", CLEAN), "$SYS/broker/+"));
    assert_false(may_subscribe(join("operator", CLEAN), "$SYS/broker/+"));

    talk.config.acl_device_publish = talk.config.acl_device_subscribe = LIST("{id}/#");
    assert_false(may_publish("$SYS", "$SYS/broker/version"));
    assert_false(may_publish("$urmqtt", "$urmqtt/control"));
    assert_false(may_subscribe(join("$SYS", CLEAN), "$SYS/#"));
    assert_true(may_publish("$aws", "$aws/things"));
    talk.config.acl_device_subscribe = LIST("#");
    struct client *device = join("d", CLEAN);
    subscribe_quietly(device, "#", 0);
}

BROKER_TEST(the_client_id_must_be_the_identity_or_empty)
{
    struct client *victim = join("victim", CLEAN);
    struct client *thief = dial("thief", "victim", CLEAN);
    assert_hears(thief, "20020002");
    assert_closed(thief);
    assert_logged(
        "thief at 10.0.0.1: refused: the client id victim is not its identity (acl.client_id)");
    struct client *first = dial("victim", "", CLEAN);
    struct client *second = dial("victim", "", CLEAN);
    assert_connected(victim);
    assert_connected(first);
    assert_connected(second);
    assert_hears(dial("victim", "", PERSISTENT), "20020002");
}

BROKER_TEST(with_any_client_id_each_identity_has_its_own_sessions)
{
    talk.config.acl_client_id = CONFIG_CLIENT_ID_ANY;
    talk.config.acl_device_subscribe = LIST("in/{id}/{client}");
    struct client *one = dial("ab", "c", PERSISTENT);
    assert_hears(one, "20020000");
    assert_hears(dial("a", "c", PERSISTENT), "20020000");
    assert_hears(dial("a", "bc", PERSISTENT), "20020000");
    assert_true(may_subscribe(one, "in/ab/c"));
    assert_false(may_subscribe(one, "in/ab/ab"));
}

BROKER_TEST(a_forbidden_will_is_refused_before_any_takeover)
{
    struct client *device = join("d", CLEAN);
    talk.config.acl_device_publish = LIST("elsewhere");
    assert_hears(dial("d", "d", CLEAN | WILL), "20020005");
    assert_connected(device);
}

BROKER_TEST(a_forbidden_message_reaches_nobody)
{
    struct client *backend = join("backend", CLEAN);
    subscribe_quietly(backend, "devices/#", 0);
    struct client *device = join("d", CLEAN);
    send_publish(device, RETAIN, "devices/e/x", "refused", 0);
    talk.config.acl_denied_publish = CONFIG_DENIED_PUBLISH_DROP;
    send_publish(device, RETAIN | QOS1, "devices/e/x", "dropped", 1);
    assert_hears(device, "40020001");
    assert_connected(device);
    talk.config.acl_device_publish = LIST("elsewhere");
    cut(join("e", CLEAN | WILL));
    subscribe_quietly(backend, "devices/#", 0);
}

ONE_CORE_TEST(a_filtered_subscription_gets_only_what_may_be_read)
{
    talk.config.acl_denied_subscribe = CONFIG_DENIED_SUBSCRIBE_FILTER;
    struct client *backend = join("backend", CLEAN);
    send_publish(backend, RETAIN, "devices/d/cmd", "mine", 0);
    send_publish(backend, RETAIN, "devices/e/cmd", "other", 0);
    struct client *device = join("d", CLEAN);
    subscribe_quietly(device, "$SYS/#", 0);
    send_subscribe(device, "#", 0);
    send_publish(backend, QOS0, "fleet/x", "other", 0);
    send_publish(backend, QOS0, "devices/d/cmd/x", "mine", 0);
    assert_hears(device, "9003000100, devices/d/cmd=mine retained, devices/d/cmd/x=mine");
}

BROKER_TEST(a_topic_cannot_forge_a_log_line)
{
    may_publish("d", "x\nURMQTT READY\x1b[2J");
    assert_logged("x\\x0aURMQTT READY\\x1b[2J");
}
