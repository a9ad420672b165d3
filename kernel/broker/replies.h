/*
 * The packets that the broker owes a client in answer to its own.
 *
 * A PUBACK or PUBREC waits for a receipt. It goes out when that is settled and every earlier one
 * has gone (MQTT 5.0, 4.6). Other replies overtake those, so that a client that is being slowed can
 * still ping.
 */
#pragma once

#include "kernel/broker/broker.h"
#include "kernel/broker/receipt.h"
#include "kernel/mqtt/encode.h"

/* Each queues a packet, and is false without memory. */
bool replies_add(struct broker *broker, struct client *client, struct bytes packet);
bool replies_acknowledge(struct broker *broker, struct client *client, enum mqtt_type type,
                         struct mqtt_acknowledgement acknowledgement);

/* The same for a packet that the caller writes there at once; or NULL. */
uint8_t *replies_reserve(struct broker *broker, struct client *client, size_t size);

/*
 * The receipt for an acknowledgement, with one hold, the caller's; or NULL. It may outlive its
 * client. `cost` is the memory that it stands for while it is held. With packet id 0 that is all it
 * does.
 */
struct receipt *replies_await(struct broker *broker, struct client *client, enum mqtt_type type,
                              uint16_t packet_id, size_t cost);

/*
 * The same for a whole packet that waits for the store alone, and for no other reply. If the
 * receipt fails, the replies are stuck. Nothing is written before a CONNACK.
 */
struct receipt *replies_defer(struct broker *broker, struct client *client, struct bytes packet);
struct receipt *replies_defer_acknowledgement(struct broker *broker, struct client *client,
                                              enum mqtt_type type,
                                              struct mqtt_acknowledgement acknowledgement);

/* Adds to the memory that a receipt stands for, while its client is there. */
void replies_charge(struct receipt *receipt, size_t cost);

/* For MQTT_CONNACK or MQTT_SUBACK. */
bool replies_owe_deferred(const struct client *client, enum mqtt_type type);

/* The reason that this receipt's acknowledgement is to give. */
void replies_refuse(struct receipt *receipt, enum mqtt_reason reason);

/* The exchange is told when the receipt is settled. NULL undoes that. */
struct exchange;
void replies_tie(struct receipt *receipt, struct exchange *exchange);

/* Makes sure that `client` is owed this unsettled receipt's acknowledgement. False if no memory. */
bool replies_adopt(struct broker *broker, struct client *client, struct receipt *receipt);

bool replies_are_held(const struct client *client);

/* A reply has failed, and this client's version has no way to say so. */
bool replies_are_stuck(const struct client *client);

/* The memory that this client's unsent replies stand for. */
size_t replies_cost(const struct client *client);

/* Writes the replies that are ready. If there is room left afterwards, that was all of them. */
void replies_write(struct broker *broker, struct client *client, struct writer *out);

/* Makes sure that no acknowledgement that is still held will be sent. */
void replies_abandon_held(struct broker *broker, struct client *client);
void replies_discard(struct broker *broker, struct client *client);
