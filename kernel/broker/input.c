#include "kernel/broker/input.h"

#include <assert.h>

#include "kernel/broker/protocol.h"
#include "kernel/broker/relay.h"
#include "kernel/broker/reserve.h"
#include "kernel/broker/session.h"

enum {
    MAX_STRANGERS_CONNECT_SIZE = 16384 /* of a client without a certificate */
};

struct held_input {
    struct bytes rest;
    uint8_t data[];
};

/* True if it has to wait, or was closed. */
static bool throttle_publishing(struct broker *broker, struct client *client)
{
    const struct config_key *key = client->is_plain ? CONFIG_KEY(plaintext_publish_rate)
                                                    : CONFIG_KEY(limits_publish_rate_per_device);
    uint64_t setting = client->is_plain ? broker->config->plaintext_publish_rate
                                        : broker->config->limits_publish_rate_per_device;
    if (setting == 0 || (client->session->roles & ROLE_SERVICE)) {
        return false;
    }
    struct annex *annex = client_provide_annex(broker, client);
    if (annex == NULL) {
        client_expel_for_memory(broker, client);
        return true;
    }
    struct rate rate = {config_rate_count(setting), config_rate_period_ms(setting)};
    uint64_t now_ms = broker->clock->now_ms;
    annex->is_throttled = !budget_spend(&annex->publishing, rate, now_ms);
    if (annex->is_throttled) {
        tally_note(broker, LOG_INFO, client_label(client), key, "its next message has to wait");
        timer_start(&broker->client_timers, &client->timer,
                    budget_allows_at(annex->publishing, rate, now_ms));
    }
    return annex->is_throttled;
}

/* One record can hold hundreds of messages, each for a whole fleet. True if the rest has to wait.
 */
static bool give_way(struct broker *broker, struct client *client)
{
    if (!watch_hurries(broker->watch) || client->state != CLIENT_CONNECTED ||
        client_provide_annex(broker, client) == NULL) {
        return false;
    }
    /* Not now, or it would stand before every other timer for as long as it kept this up. */
    timer_start(&broker->client_timers, &client->timer, broker->clock->now_ms + 1);
    client->annex->is_throttled = true;
    return true;
}

static bool starts_publish(const struct client *client, struct bytes data)
{
    return client->state == CLIENT_CONNECTED && data.size > 0 &&
           data.data[0] >> 4 == MQTT_PUBLISH && framer_is_between_packets(&client->framer);
}

/* False once there is no whole packet left. */
static bool take_packet(struct broker *broker, struct client *client, struct bytes *data)
{
    const struct config_key *key = client->is_plain ? CONFIG_KEY(plaintext_max_packet_size)
                                                    : CONFIG_KEY(limits_max_packet_size);
    struct framer_limits limits = {
        .heap = broker->heap,
        .max_packet_size = client->is_plain ? broker->config->plaintext_max_packet_size
                                            : broker->config->limits_max_packet_size,
        .heap_reserve = reserve_size(broker, RESERVE_FOR_GROWING),
    };
    if (client->state == CLIENT_IDENTIFIED && client->arrival->name_size == 0 &&
        limits.max_packet_size > MAX_STRANGERS_CONNECT_SIZE) {
        limits.max_packet_size = MAX_STRANGERS_CONNECT_SIZE;
        key = NULL;
    }
    struct mqtt_packet packet = {.version = client->version};
    enum framer_status status = framer_next(&client->framer, &limits, data, &packet);
    if (status == FRAMER_PACKET) {
        broker->traffic.received.packets++;
        protocol_handle(broker, client, packet);
    } else if (status == FRAMER_MALFORMED) {
        client_expel(broker, client, MQTT_MALFORMED_PACKET, NULL,
                     "it sent a malformed packet length");
    } else if (status == FRAMER_TOO_LARGE) {
        client_expel(broker, client, MQTT_PACKET_TOO_LARGE, key, "its packet exceeds %zu bytes",
                     limits.max_packet_size);
    } else if (status == FRAMER_OUT_OF_MEMORY) {
        client_expel(broker, client, MQTT_QUOTA_EXCEEDED, CONFIG_KEY(memory_min_free_mb),
                     "no room for its packet");
    }
    return status == FRAMER_PACKET;
}

/* Returns what a pause has left over. */
static struct bytes take(struct broker *broker, struct client *client, struct bytes data)
{
    /* Any byte counts as a sign of life: on a slow line, one packet can outlast the keep-alive. */
    if (client->state == CLIENT_CONNECTED || client->state == CLIENT_RELAYED) {
        client_restart_keep_alive(broker, client);
    }
    if (client->state == CLIENT_RELAYED) {
        if (!relay_send(broker, client->relay, data)) {
            client_expel_for_memory(broker, client);
        }
        return BYTES("");
    }
    while (client->state != CLIENT_CLOSED && !input_is_paused(client) &&
           !(data.size > 0 && give_way(broker, client)) &&
           !(starts_publish(client, data) && throttle_publishing(broker, client)) &&
           take_packet(broker, client, &data)) {
    }
    return input_is_paused(client) ? data : BYTES("");
}

static void hold(struct broker *broker, struct client *client, struct bytes data)
{
    struct held_input *earlier = client->annex->held;
    struct bytes first = earlier != NULL ? earlier->rest : BYTES("");
    struct held_input *held = heap_allocate(broker->heap, sizeof *held + first.size + data.size);
    if (held == NULL) {
        client_expel_for_memory(broker, client);
        return;
    }
    bytes_copy(held->data, first);
    bytes_copy(held->data + first.size, data);
    held->rest = bytes_at(held->data, first.size + data.size);
    heap_free(broker->heap, earlier);
    client->annex->held = held;
}

void client_receive(struct broker *broker, struct client *client, struct bytes data)
{
    assert(client->state != CLIENT_UNKNOWN);
    broker->traffic.received.bytes += client->is_guest ? 0 : data.size;
    if (data.size > 0 && !input_is_paused(client)) {
        data = take(broker, client, data);
    }
    if (data.size > 0) {
        hold(broker, client, data);
    }
}

void input_resume(struct broker *broker, struct client *client)
{
    struct held_input *held = client->annex->held;
    client->annex->held = NULL;
    struct bytes rest = take(broker, client, held != NULL ? held->rest : BYTES(""));
    if (held != NULL && rest.size > 0) {
        held->rest = rest;
        client->annex->held = held;
    } else {
        heap_free(broker->heap, held);
    }
    client_stir(broker, client);
    if (client_annex(client)->has_finished) {
        client_finish(broker, client);
    }
}

void client_finish(struct broker *broker, struct client *client)
{
    if (input_is_paused(client)) {
        client->annex->has_finished = true;
    } else {
        client_close(broker, client);
    }
}
