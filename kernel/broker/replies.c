#include "kernel/broker/replies.h"

#include "kernel/broker/exchange.h"
#include "kernel/broker/session.h"

struct reply {
    struct list node;
    uint32_t cost;
    uint32_t size;
    uint32_t sent;
    uint8_t *packet;
};

/* A reply that waits for a receipt. */
struct answer {
    struct reply reply; /* first, so that freeing either is the same */
    struct receipt receipt;
    struct client *client; /* NULL once it is abandoned */
    struct exchange *exchange;
    struct mqtt_acknowledgement acknowledgement;
    uint8_t type;
    bool is_deferred;
    uint8_t packet[];
};

struct replies {
    struct list ready;
    struct list held;  /* answers, behind one that is not settled */
    struct list loose; /* those that wait for no other: deferred, or to QoS 0 */
    size_t cost;
    uint32_t deferred_subacks;
    bool has_deferred_connack;
    bool has_failed;
};

static struct reply *first_of(const struct list *list)
{
    return list_is_empty(list) ? NULL : CONTAINER_OF(list->next, struct reply, node);
}

static struct answer *first_answer(const struct list *list)
{
    return list_is_empty(list) ? NULL : CONTAINER_OF(list->next, struct answer, reply.node);
}

static struct answer *answer_of(struct receipt *receipt)
{
    return CONTAINER_OF(receipt, struct answer, receipt);
}

static struct replies *provide_replies(struct broker *broker, struct client *client)
{
    if (client->replies == NULL) {
        client->replies = spares_take(broker->heap, sizeof *client->replies);
        if (client->replies != NULL) {
            list_init(&client->replies->ready);
            list_init(&client->replies->held);
            list_init(&client->replies->loose);
        }
    }
    return client->replies;
}

static void free_if_empty(struct broker *broker, struct client *client)
{
    if (client->replies != NULL && client->replies->cost == 0 && !client->replies->has_failed) {
        spares_put(broker->heap, client->replies);
        client->replies = NULL;
    }
}

static void enter(struct replies *replies, struct list *list, struct reply *reply)
{
    list_append(list, &reply->node);
    replies->cost += reply->cost;
}

static void withdraw(struct replies *replies, struct reply *reply)
{
    list_remove(&reply->node);
    replies->cost -= reply->cost;
}

uint8_t *replies_reserve(struct broker *broker, struct client *client, size_t size)
{
    struct reply *reply = spares_take(broker->heap, sizeof *reply + size);
    if (reply == NULL || provide_replies(broker, client) == NULL) {
        spares_put(broker->heap, reply);
        return NULL;
    }
    reply->cost = sizeof *reply + size;
    reply->size = size;
    reply->packet = (uint8_t *)(reply + 1);
    enter(client->replies, &client->replies->ready, reply);
    client_stir(broker, client);
    return reply->packet;
}

bool replies_add(struct broker *broker, struct client *client, struct bytes packet)
{
    uint8_t *room = replies_reserve(broker, client, packet.size);
    if (room != NULL) {
        bytes_copy(room, packet);
    }
    return room != NULL;
}

bool replies_acknowledge(struct broker *broker, struct client *client, enum mqtt_type type,
                         struct mqtt_acknowledgement acknowledgement)
{
    uint8_t room[MQTT_MAX_ACKNOWLEDGEMENT_SIZE];
    struct writer packet = writer_of(BUFFER_OF(room));
    mqtt_write_acknowledgement(&packet, client->version, type, acknowledgement);
    return replies_add(broker, client, writer_bytes(&packet));
}

static bool is_loose(const struct answer *answer)
{
    return answer->acknowledgement.packet_id == 0;
}

static bool is_inexpressible(const struct answer *answer)
{
    return answer->acknowledgement.reason != MQTT_SUCCESS && answer->client->version != MQTT_5;
}

static void make_ready(struct answer *answer)
{
    struct replies *replies = answer->client->replies;
    size_t size = answer->reply.size;
    if (!answer->is_deferred) {
        struct writer packet =
            writer_of((struct buffer){answer->packet, MQTT_MAX_ACKNOWLEDGEMENT_SIZE});
        mqtt_write_acknowledgement(&packet, answer->client->version, answer->type,
                                   answer->acknowledgement);
        size = packet.size;
    }
    withdraw(replies, &answer->reply);
    answer->reply =
        (struct reply){.cost = sizeof *answer + size, .size = size, .packet = answer->packet};
    /* A CONNACK goes before the replies to what the client sent without waiting for it. */
    enter(replies, answer->type == MQTT_CONNACK ? replies->ready.next : &replies->ready,
          &answer->reply);
}

static void settle_loose(struct broker *broker, struct answer *answer)
{
    struct client *client = answer->client;
    struct replies *replies = client->replies;
    if (answer->is_deferred && !answer->receipt.has_failed) {
        replies->deferred_subacks -= answer->type == MQTT_SUBACK;
        replies->has_deferred_connack &= answer->type != MQTT_CONNACK;
        make_ready(answer);
        return;
    }
    replies->has_failed |= answer->is_deferred;
    withdraw(replies, &answer->reply);
    spares_put(broker->heap, answer);
    free_if_empty(broker, client);
}

static void settle(struct broker *broker, struct receipt *receipt)
{
    struct answer *answer = answer_of(receipt);
    struct client *client = answer->client;
    if (receipt->has_failed) {
        answer->acknowledgement.reason = MQTT_QUOTA_EXCEEDED;
    }
    if (answer->exchange != NULL) {
        exchange_settle(broker, answer->exchange, !receipt->has_failed);
    }
    if (client == NULL) {
        spares_put(broker->heap, answer);
        return;
    }
    client_stir(broker, client);
    if (is_loose(answer)) {
        settle_loose(broker, answer);
        return;
    }
    while ((answer = first_answer(&client->replies->held)) != NULL && answer->receipt.holds == 0 &&
           !is_inexpressible(answer)) {
        make_ready(answer);
    }
}

bool replies_adopt(struct broker *broker, struct client *client, struct receipt *receipt)
{
    struct answer *answer = answer_of(receipt);
    struct replies *replies = provide_replies(broker, client);
    if (replies != NULL && answer->client == NULL) {
        answer->client = client;
        enter(replies, is_loose(answer) ? &replies->loose : &replies->held, &answer->reply);
    }
    return replies != NULL;
}

static struct answer *create_answer(struct broker *broker, struct client *client,
                                    enum mqtt_type type, uint16_t packet_id, size_t packet_size,
                                    size_t cost)
{
    struct answer *answer = spares_take(broker->heap, sizeof *answer + packet_size);
    if (answer == NULL) {
        return NULL;
    }
    answer->reply.cost = sizeof *answer + cost;
    answer->receipt = (struct receipt){
        .settle = settle, .holds = 1, .is_from_service = client->session->roles & ROLE_SERVICE};
    answer->acknowledgement.packet_id = packet_id;
    answer->type = type;
    if (!replies_adopt(broker, client, &answer->receipt)) {
        spares_put(broker->heap, answer);
        return NULL;
    }
    return answer;
}

struct receipt *replies_await(struct broker *broker, struct client *client, enum mqtt_type type,
                              uint16_t packet_id, size_t cost)
{
    struct answer *answer =
        create_answer(broker, client, type, packet_id, MQTT_MAX_ACKNOWLEDGEMENT_SIZE, cost);
    return answer != NULL ? &answer->receipt : NULL;
}

struct receipt *replies_defer(struct broker *broker, struct client *client, struct bytes packet)
{
    struct answer *answer =
        create_answer(broker, client, packet.data[0] >> 4, 0, packet.size, packet.size);
    if (answer == NULL) {
        return NULL;
    }
    answer->is_deferred = true;
    answer->reply.size = packet.size;
    bytes_copy(answer->packet, packet);
    client->replies->deferred_subacks += answer->type == MQTT_SUBACK;
    client->replies->has_deferred_connack |= answer->type == MQTT_CONNACK;
    return &answer->receipt;
}

struct receipt *replies_defer_acknowledgement(struct broker *broker, struct client *client,
                                              enum mqtt_type type,
                                              struct mqtt_acknowledgement acknowledgement)
{
    uint8_t room[MQTT_MAX_ACKNOWLEDGEMENT_SIZE];
    struct writer packet = writer_of(BUFFER_OF(room));
    mqtt_write_acknowledgement(&packet, client->version, type, acknowledgement);
    return replies_defer(broker, client, writer_bytes(&packet));
}

void replies_charge(struct receipt *receipt, size_t cost)
{
    struct answer *answer = answer_of(receipt);
    answer->reply.cost += cost;
    answer->client->replies->cost += cost;
}

bool replies_owe_deferred(const struct client *client, enum mqtt_type type)
{
    const struct replies *replies = client->replies;
    return replies != NULL &&
           (type == MQTT_CONNACK ? replies->has_deferred_connack : replies->deferred_subacks > 0);
}

void replies_refuse(struct receipt *receipt, enum mqtt_reason reason)
{
    answer_of(receipt)->acknowledgement.reason = reason;
}

void replies_tie(struct receipt *receipt, struct exchange *exchange)
{
    answer_of(receipt)->exchange = exchange;
}

bool replies_are_held(const struct client *client)
{
    const struct replies *replies = client->replies;
    return replies != NULL && !(list_is_empty(&replies->held) && list_is_empty(&replies->loose));
}

bool replies_are_stuck(const struct client *client)
{
    const struct answer *first =
        client->replies != NULL ? first_answer(&client->replies->held) : NULL;
    return (client->replies != NULL && client->replies->has_failed) ||
           (first != NULL && first->receipt.holds == 0);
}

size_t replies_cost(const struct client *client)
{
    return client->replies == NULL ? 0 : client->replies->cost;
}

void replies_write(struct broker *broker, struct client *client, struct writer *out)
{
    if (client->replies == NULL) {
        return;
    }
    for (struct reply *reply;
         writer_room(out) > 0 && (reply = first_of(&client->replies->ready));) {
        struct bytes unsent = bytes_after(bytes_at(reply->packet, reply->size), reply->sent);
        struct bytes fitting = bytes_head(unsent, writer_room(out));
        write_bytes(out, fitting);
        reply->sent += fitting.size;
        if (reply->sent == reply->size) {
            broker->traffic.sent.packets++;
            withdraw(client->replies, reply);
            spares_put(broker->heap, reply);
        }
    }
    free_if_empty(broker, client);
}

void replies_abandon_held(struct broker *broker, struct client *client)
{
    struct replies *replies = client->replies;
    for (struct answer *answer; replies != NULL && ((answer = first_answer(&replies->held)) ||
                                                    (answer = first_answer(&replies->loose)));) {
        withdraw(replies, &answer->reply);
        answer->client = NULL;
        if (answer->receipt.holds == 0) {
            spares_put(broker->heap, answer);
        }
    }
    if (replies != NULL) {
        replies->has_failed = replies->has_deferred_connack = false;
    }
    free_if_empty(broker, client);
}

void replies_discard(struct broker *broker, struct client *client)
{
    replies_abandon_held(broker, client);
    struct replies *replies = client->replies;
    for (struct reply *reply; replies != NULL && (reply = first_of(&replies->ready)) != NULL;) {
        withdraw(replies, reply);
        spares_put(broker->heap, reply);
    }
    free_if_empty(broker, client);
}
