#include "kernel/broker/protocol.h"

#include "kernel/broker/outbox.h"
#include "kernel/broker/replies.h"

static enum mqtt_reason handle_acknowledgement(struct broker *broker, struct client *client,
                                               struct mqtt_packet packet)
{
    struct mqtt_acknowledgement acknowledgement;
    enum mqtt_reason verdict = mqtt_parse_acknowledgement(packet, &acknowledgement);
    if (verdict == MQTT_SUCCESS &&
        !outbox_acknowledge(broker, client->session, packet.type, acknowledgement)) {
        client_expel_for_memory(broker, client);
    }
    return verdict;
}

static enum mqtt_reason handle_ping(struct broker *broker, struct client *client,
                                    struct mqtt_packet packet)
{
    static const uint8_t response[] = {MQTT_PINGRESP << 4, 0};
    enum mqtt_reason verdict = mqtt_parse_ping(packet);
    if (verdict == MQTT_SUCCESS && !replies_add(broker, client, BYTES_OF(response))) {
        client_expel_for_memory(broker, client);
    }
    return verdict;
}

/* 3.14.2.2.2 and 3.14.4 */
static enum mqtt_reason handle_disconnect(struct broker *broker, struct client *client,
                                          struct mqtt_packet packet)
{
    struct mqtt_disconnect disconnect;
    enum mqtt_reason verdict = mqtt_parse_disconnect(packet, &disconnect);
    if (verdict != MQTT_SUCCESS) {
        return verdict;
    }
    struct session *session = client->session;
    uint32_t expiry_s =
        mqtt_property_or(&disconnect.properties, MQTT_SESSION_EXPIRY, session->expiry_s);
    if (expiry_s > 0 && !session->asked_to_persist) {
        return MQTT_PROTOCOL_ERROR;
    }
    session_set_expiry(broker, session, expiry_s);
    if (disconnect.reason == MQTT_SUCCESS && client->annex != NULL) {
        message_release(&broker->messages, client->annex->will);
        client->annex->will = NULL;
    }
    client_close(broker, client);
    return MQTT_SUCCESS;
}

static const struct {
    const char *name;
    packet_handler *handle;
} handlers[16] = {
    [MQTT_CONNECT] = {"CONNECT", connect_handle},
    [MQTT_PUBLISH] = {"PUBLISH", publish_handle},
    [MQTT_PUBACK] = {"PUBACK", handle_acknowledgement},
    [MQTT_PUBREC] = {"PUBREC", handle_acknowledgement},
    [MQTT_PUBREL] = {"PUBREL", publish_handle_release},
    [MQTT_PUBCOMP] = {"PUBCOMP", handle_acknowledgement},
    [MQTT_SUBSCRIBE] = {"SUBSCRIBE", subscribe_handle},
    [MQTT_UNSUBSCRIBE] = {"UNSUBSCRIBE", unsubscribe_handle},
    [MQTT_PINGREQ] = {"PINGREQ", handle_ping},
    [MQTT_DISCONNECT] = {"DISCONNECT", handle_disconnect},
};

void protocol_handle(struct broker *broker, struct client *client, struct mqtt_packet packet)
{
    const char *name = handlers[packet.type].name;
    bool is_connected = client->state == CLIENT_CONNECTED;
    if (name == NULL) {
        client_expel(broker, client, MQTT_PROTOCOL_ERROR, NULL,
                     "it sent an unexpected packet of type %u", packet.type);
        return;
    }
    if (is_connected == (packet.type == MQTT_CONNECT)) {
        client_expel(broker, client, MQTT_PROTOCOL_ERROR, NULL, "it sent %s %s CONNECT", name,
                     is_connected ? "after" : "before");
        return;
    }
    enum mqtt_reason verdict = handlers[packet.type].handle(broker, client, packet);
    if (verdict != MQTT_SUCCESS) {
        client_expel(broker, client, verdict, NULL, "it sent %s %s",
                     verdict == MQTT_MALFORMED_PACKET ? "a malformed" : "an invalid", name);
    }
}
