/* Takes in a client's messages: MQTT 5.0, 3.3 and 4.3. */
#include "kernel/broker/publish.h"

#include "kernel/access/topic_limit.h"
#include "kernel/broker/alias.h"
#include "kernel/broker/exchange.h"
#include "kernel/broker/inquiry.h"
#include "kernel/broker/protocol.h"
#include "kernel/broker/replies.h"
#include "kernel/broker/reserve.h"
#include "kernel/broker/route.h"

bool publish_is_allowed(struct broker *broker, const struct session *session, struct bytes topic)
{
    struct subject who = session_subject(session);
    const struct config_key *key = access_bars_publishing(broker->config, &who, topic);
    if (key != NULL) {
        tally_refusal(broker, session_label(session), key, "may not publish to %.*s",
                      EXCERPT_ARG(topic));
    }
    return key == NULL;
}

bool publish_check_retain(struct broker *broker, const struct session *session,
                          enum mqtt_version version, struct mqtt_publish *publish)
{
    if (!publish->retain || session->proof != PROOF_PLAIN || broker->config->plaintext_retain) {
        return true;
    }
    tally_refusal(broker, session_label(session), CONFIG_KEY(plaintext_retain),
                  "may not retain %.*s", EXCERPT_ARG(publish->topic));
    publish->retain = false;
    return version != MQTT_5;
}

static enum mqtt_type answer_type(const struct mqtt_publish *publish)
{
    return publish->qos == 2 ? MQTT_PUBREC : MQTT_PUBACK;
}

/* Routes it, and sees to its acknowledgement. False without memory. */
static bool take(struct broker *broker, struct client *client, const struct mqtt_publish *publish)
{
    struct message *message = message_create(&broker->messages, publish, broker->clock->now_ms);
    if (message == NULL) {
        return false;
    }
    /* Even QoS 0 must count against its publisher while another core or the store has it. */
    bool needs_receipt = publish->qos > 0 || broker->mesh->count > 1 || broker->ledger.has_database;
    struct receipt *receipt = needs_receipt
                                  ? replies_await(broker, client, answer_type(publish),
                                                  publish->packet_id, message_cost(message))
                                  : NULL;
    bool is_ready =
        needs_receipt == (receipt != NULL) &&
        (publish->qos < 2 || exchange_begin(broker, client->session, publish->packet_id, receipt));
    if (is_ready && filter_is_reserved(publish->topic)) {
        is_ready = inquiry_begin(broker, client, message);
    } else if (is_ready) {
        route_message(broker, client->session, message, publish->qos == 2 ? publish->packet_id : 0,
                      receipt);
    }
    if (!is_ready) {
        receipt_fail(receipt);
    }
    receipt_release(broker, receipt);
    message_release(&broker->messages, message);
    return is_ready;
}

/* Behind the acknowledgements that are still held. False without memory. */
static bool answer_in_turn(struct broker *broker, struct client *client, enum mqtt_type type,
                           uint16_t packet_id, enum mqtt_reason reason)
{
    struct receipt *receipt = replies_await(broker, client, type, packet_id, 0);
    if (receipt != NULL) {
        replies_refuse(receipt, reason);
        receipt_release(broker, receipt);
    }
    return receipt != NULL;
}

/* False without memory. */
static bool turn_down(struct broker *broker, struct client *client,
                      const struct mqtt_publish *publish)
{
    bool pretends = broker->config->acl_denied_publish == CONFIG_DENIED_PUBLISH_DROP;
    if (publish->qos == 0) {
        return true;
    }
    if (!pretends && client->version != MQTT_5) {
        client_close(broker, client);
        return true;
    }
    return answer_in_turn(broker, client, answer_type(publish), publish->packet_id,
                          pretends ? MQTT_SUCCESS : MQTT_NOT_AUTHORIZED);
}

/*
 * 4.9. Only QoS 2 is held to the receive maximum, as only it takes memory that pausing the client
 * would not bound. False without memory.
 */
static bool take_once(struct broker *broker, struct client *client,
                      const struct mqtt_publish *publish)
{
    const struct session *session = client->session;
    const struct exchange *known = exchange_find(broker, session, publish->packet_id);
    if (known != NULL) {
        return known->receipt != NULL
                   ? replies_adopt(broker, client, known->receipt)
                   : answer_in_turn(broker, client, MQTT_PUBREC, publish->packet_id, MQTT_SUCCESS);
    }
    if (client->version == MQTT_5 &&
        session->exchange_count >= broker->config->mqtt5_receive_maximum) {
        client_expel(broker, client, MQTT_RECEIVE_MAXIMUM_EXCEEDED,
                     CONFIG_KEY(mqtt5_receive_maximum), "it has %u QoS 2 messages unreleased",
                     session->exchange_count);
        return true;
    }
    return (session->exchange_count == 0 || reserve_allows(broker, RESERVE_FOR_GROWING)) &&
           take(broker, client, publish);
}

enum mqtt_reason publish_handle(struct broker *broker, struct client *client,
                                struct mqtt_packet packet)
{
    struct mqtt_publish publish;
    enum mqtt_reason verdict = mqtt_parse_publish(packet, &publish);
    if (verdict != MQTT_SUCCESS || !alias_resolve(broker, client, &publish)) {
        return verdict;
    }
    broker->traffic.received.messages++;
    broker->traffic.received.payload_bytes += publish.payload.size;
    bool had_memory = true;
    const struct config_key *limit = access_topic_limit(broker->config, publish.topic);
    if (limit != NULL) {
        client_expel(broker, client, MQTT_TOPIC_NAME_INVALID, limit, "the topic %.*s is too long",
                     EXCERPT_ARG(publish.topic));
    } else if (!publish_check_retain(broker, client->session, client->version, &publish)) {
        client_dismiss(broker, client, MQTT_RETAIN_NOT_SUPPORTED);
    } else if (!publish_is_allowed(broker, client->session, publish.topic)) {
        had_memory = turn_down(broker, client, &publish);
    } else {
        had_memory = (publish.qos == 2 ? take_once : take)(broker, client, &publish);
    }
    if (!had_memory) {
        client_expel_for_memory(broker, client);
    }
    return MQTT_SUCCESS;
}

/* For a stored session it waits for the store: the client may use the packet id again after it. */
static bool complete(struct broker *broker, struct client *client,
                     struct mqtt_acknowledgement release)
{
    uint64_t number = client->session->number;
    if (number == 0) {
        return replies_acknowledge(broker, client, MQTT_PUBCOMP, release);
    }
    struct receipt *receipt = replies_defer_acknowledgement(broker, client, MQTT_PUBCOMP, release);
    ledger_note(broker,
                &(struct change){CHANGE_EXCHANGE_END, number, .packet_id = release.packet_id},
                LEDGER_ALWAYS, receipt);
    receipt_release(broker, receipt);
    return receipt != NULL;
}

enum mqtt_reason publish_handle_release(struct broker *broker, struct client *client,
                                        struct mqtt_packet packet)
{
    struct mqtt_acknowledgement release;
    enum mqtt_reason verdict = mqtt_parse_acknowledgement(packet, &release);
    if (verdict != MQTT_SUCCESS) {
        return verdict;
    }
    struct exchange *exchange = exchange_find(broker, client->session, release.packet_id);
    bool is_before_pubrec = exchange != NULL && exchange->receipt != NULL;
    if (is_before_pubrec && client->session->number != 0) {
        return MQTT_PROTOCOL_ERROR; /* its end would overtake its beginning on the way to the store
                                     */
    }
    release.reason = exchange != NULL ? MQTT_SUCCESS : MQTT_PACKET_ID_NOT_FOUND;
    if (exchange != NULL) {
        exchange_end(broker, exchange);
    }
    if (!(is_before_pubrec
              ? answer_in_turn(broker, client, MQTT_PUBCOMP, release.packet_id, MQTT_SUCCESS)
              : complete(broker, client, release))) {
        client_expel_for_memory(broker, client);
    }
    return MQTT_SUCCESS;
}
