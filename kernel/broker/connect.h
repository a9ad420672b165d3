/*
 * From a CONNECT to a session: MQTT 5.0, 3.1.4. connect.c decides who the client is, on the core of
 * its connection. welcome.c gives it its session, on the core of that.
 */
#pragma once

#include "kernel/broker/client.h"

/* A client that has been admitted. */
struct admitted {
    struct mqtt_connect connect;
    struct subject who;
    bool has_assigned_id;
    const struct login *login; /* that it has passed, or NULL */
};

/* Sends the CONNACK. If that is a refusal, for its will or for lack of memory, closes the client.
 */
void welcome(struct broker *broker, struct client *client, const struct admitted *admitted);

/* Sends a CONNACK that refuses, and closes the client. */
void connect_refuse(struct broker *broker, struct client *client, enum mqtt_reason reason);

#define connect_turn_away(broker, client, label, reason, key, ...) \
    (tally_refusal(broker, label, key, "refused: " __VA_ARGS__),   \
     connect_refuse(broker, client, reason))
