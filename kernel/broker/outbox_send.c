#include "kernel/broker/client.h"
#include "kernel/broker/journey.h"
#include "kernel/broker/notices.h"
#include "kernel/broker/outbox_state.h"
#include "kernel/broker/replay.h"
#include "kernel/broker/replies.h"

/* The delivery in flight with this id, or NULL; and the one before it. */
static struct delivery *find_in_flight(const struct outbox *outbox, uint16_t packet_id,
                                       struct delivery **previous)
{
    struct delivery *each = outbox->in_flight.first;
    for (*previous = NULL; each != NULL && each->packet_id != packet_id; each = each->next) {
        *previous = each;
    }
    return each;
}

static bool is_in_flight(const struct outbox *outbox, uint16_t packet_id)
{
    struct delivery *previous;
    return packet_id != 0 && find_in_flight(outbox, packet_id, &previous) != NULL;
}

static void stop_resending(struct outbox *outbox, struct delivery *delivery)
{
    outbox->resend_count -= delivery->is_to_resend;
    delivery->is_to_resend = false;
}

static void complete(struct broker *broker, struct outbox *outbox, struct delivery *previous)
{
    struct delivery *delivery = queue_take(&outbox->in_flight, previous);
    stop_resending(outbox, delivery);
    outbox->in_flight_count--;
    outbox_drop(broker, outbox, delivery);
}

/* Makes it the packet to write. False if the client takes none so large: 3.1.2.11.4. */
static bool start_packet(struct broker *broker, struct outbox *outbox,
                         const struct delivery *delivery, bool is_repeat)
{
    const struct client *client = outbox->session->client;
    struct message *message = delivery->message;
    outbox->packet = (struct mqtt_delivery){
        .version = client->version,
        .publish = {.topic = message_topic(message),
                    .payload = message_payload(message),
                    .properties.all = message_properties(message),
                    .packet_id = delivery->packet_id,
                    .qos = delivery->qos,
                    .retain = delivery->retain,
                    .duplicate = is_repeat},
        .subscription_id = delivery->subscription_id,
        .expires = message->expires,
        .expiry_s = message->expires ? message_seconds_left(message, broker->clock->now_ms) : 0,
    };
    uint32_t most = client_annex(client)->max_packet_size;
    most = most != 0 ? most : MQTT_MAX_PACKET_SIZE;
    if (message_cost(message) > most && mqtt_delivery_size(&outbox->packet) > most) {
        if (message_is_log_line(message)) {
            broker->traffic.lines_dropped++;
        } else {
            broker->traffic.oversized_messages++;
            tally_refusal(broker, client_label(client), NULL,
                          "%.*s is dropped, as it takes no packet over %u bytes",
                          EXCERPT_ARG(message_topic(message)), most);
        }
        return false;
    }
    outbox->writing = message_share(message);
    outbox->written = 0;
    return true;
}

static void start_resending(struct broker *broker, struct outbox *outbox)
{
    struct delivery *previous = NULL;
    struct delivery *delivery = outbox->in_flight.first;
    for (; !delivery->is_to_resend; delivery = delivery->next) {
        previous = delivery;
    }
    stop_resending(outbox, delivery);
    if (!start_packet(broker, outbox, delivery, true)) {
        complete(broker, outbox, previous);
    }
}

static void start_sending(struct broker *broker, struct outbox *outbox)
{
    struct delivery *delivery = queue_take(&outbox->waiting, NULL);
    outbox->count--;
    while (delivery->qos > 0 &&
           (delivery->packet_id == 0 || is_in_flight(outbox, delivery->packet_id))) {
        delivery->packet_id = outbox_next_packet_id(outbox->session);
    }
    if (!delivery_is_void(broker, delivery) && start_packet(broker, outbox, delivery, false) &&
        delivery->qos > 0) {
        queue_append(&outbox->in_flight, delivery);
        outbox->in_flight_count++;
    } else {
        outbox_drop(broker, outbox, delivery);
    }
}

/* A retained message is not worth storing again, but the packet id of a QoS 2 delivery is. */
static bool store_replayed(struct broker *broker, struct session *session,
                           struct delivery *delivery)
{
    if (session->number == 0 || delivery->qos < 2) {
        return true;
    }
    struct journey *journey = journey_begin(broker, delivery->message, NULL, false);
    bool is_pledged =
        journey != NULL && outbox_pledge(broker, session, delivery, &journey->carrier);
    if (journey != NULL) {
        journey_depart(broker, journey);
        journey_report(broker, journey);
    }
    return is_pledged;
}

/* Puts the replay's next message in front of it, or removes it at its end. */
static enum replay_status unfold_replay(struct broker *broker, struct outbox *outbox)
{
    struct delivery *source = outbox->waiting.first;
    struct replayed next;
    if (replies_owe_deferred(outbox->session->client, MQTT_SUBACK)) {
        return REPLAY_PENDING;
    }
    enum replay_status status = replay_next(broker, source->replay, &next);
    if (status == REPLAY_ENDED) {
        outbox_drop(broker, outbox, queue_take(&outbox->waiting, NULL));
    } else if (status == REPLAY_FOUND) {
        struct delivery *delivery = spares_take(broker->heap, sizeof *delivery);
        if (delivery == NULL) {
            message_release(&broker->messages, next.message);
            return REPLAY_OUT_OF_MEMORY;
        }
        *delivery = (struct delivery){.next = source,
                                      .message = next.message,
                                      .subscription_id = next.subscription_id,
                                      .qos = next.qos,
                                      .retain = true};
        outbox->waiting.first = delivery;
        outbox_admit(broker, outbox, delivery);
        return store_replayed(broker, outbox->session, delivery) ? status : REPLAY_OUT_OF_MEMORY;
    }
    return status;
}

/* 4.9 */
static bool has_quota(const struct broker *broker, const struct outbox *outbox)
{
    const struct session *session = outbox->session;
    unsigned asked = session->takes_boot_inflight ? broker->boot_inflight
                                                  : client_annex(session->client)->receive_maximum;
    unsigned unacknowledged = outbox->in_flight_count - outbox->resend_count;
    return unacknowledged < broker->config->limits_max_inflight_qos1 &&
           (asked == 0 || unacknowledged < asked);
}

/* A stored packet id is fixed, so it may have to wait for the message that had it 65,535 before. */
static bool may_send(const struct broker *broker, const struct outbox *outbox,
                     const struct delivery *delivery)
{
    return delivery->qos == 0 || (delivery->pledge == NULL && has_quota(broker, outbox) &&
                                  !is_in_flight(outbox, delivery->packet_id));
}

bool outbox_is_mid_packet(const struct session *session)
{
    return session->outbox != NULL && session->outbox->writing != NULL;
}

void outbox_finish_packet(struct broker *broker, struct session *session, struct writer *out)
{
    if (!outbox_is_mid_packet(session) || writer_room(out) == 0) {
        return;
    }
    struct outbox *outbox = session->outbox;
    if (mqtt_write_delivery(out, &outbox->packet, &outbox->written)) {
        broker->traffic.sent.packets++;
        broker->traffic.sent.messages++;
        broker->traffic.sent.payload_bytes += outbox->writing->payload_size;
        message_release(&broker->messages, outbox->writing);
        outbox->writing = NULL;
    }
    outbox_note_progress(broker, outbox);
}

void outbox_write(struct broker *broker, struct session *session, struct writer *out)
{
    struct outbox *outbox = session->outbox;
    enum replay_status status = REPLAY_FOUND;
    while (outbox != NULL && writer_room(out) > 0 && status != REPLAY_PENDING) {
        const struct delivery *next = outbox->waiting.first;
        if (outbox->resend_count > 0) {
            if (!has_quota(broker, outbox)) {
                break;
            }
            start_resending(broker, outbox);
        } else if (next != NULL && next->is_replay) {
            status = unfold_replay(broker, outbox);
        } else if (next != NULL && may_send(broker, outbox, next)) {
            start_sending(broker, outbox);
        } else {
            break;
        }
        if (status == REPLAY_OUT_OF_MEMORY) {
            client_expel_for_memory(broker, session->client);
            return;
        }
        if (outbox->writing != NULL) {
            outbox_finish_packet(broker, session, out);
        } else {
            outbox_note_progress(broker, outbox); /* any wait is ours, not the client's */
        }
    }
    outbox_free_if_idle(broker, session);
}

static bool release(struct broker *broker, struct session *session, uint16_t packet_id,
                    enum mqtt_reason reason)
{
    return replies_acknowledge(broker, session->client, MQTT_PUBREL,
                               (struct mqtt_acknowledgement){packet_id, reason});
}

/* After a PUBREL the client forgets the packet id, so the store must know not to send it again. */
static bool release_stored(struct broker *broker, struct session *session,
                           const struct delivery *delivery)
{
    struct receipt *receipt = replies_defer_acknowledgement(
        broker, session->client, MQTT_PUBREL,
        (struct mqtt_acknowledgement){.packet_id = delivery->packet_id});
    outbox_record(broker, session->outbox, delivery, CHANGE_RECEIVED, receipt);
    receipt_release(broker, receipt);
    return receipt != NULL;
}

static enum mqtt_type awaited_type(const struct delivery *delivery)
{
    if (delivery->qos == 1) {
        return MQTT_PUBACK;
    }
    return delivery->message != NULL ? MQTT_PUBREC : MQTT_PUBCOMP;
}

/* 4.3.2 and 4.3.3. An acknowledgement that comes twice, or too late, does no harm. */
bool outbox_acknowledge(struct broker *broker, struct session *session, enum mqtt_type type,
                        struct mqtt_acknowledgement acknowledgement)
{
    struct outbox *outbox = session->outbox;
    uint16_t packet_id = acknowledgement.packet_id;
    bool wants_release = type == MQTT_PUBREC && acknowledgement.reason < MQTT_FAILURE;
    struct delivery *previous;
    struct delivery *delivery =
        outbox != NULL ? find_in_flight(outbox, packet_id, &previous) : NULL;
    if (delivery != NULL && awaited_type(delivery) == type) {
        if (wants_release) {
            stop_resending(outbox, delivery);
            outbox->bytes -= message_cost(delivery->message);
            message_release(&broker->messages, delivery->message);
            delivery->message = NULL;
        } else {
            complete(broker, outbox, previous);
        }
        outbox_note_progress(broker, outbox);
        client_stir(broker, session->client);
    }
    if (wants_release && delivery != NULL && delivery->sequence != 0 && delivery->qos == 2) {
        return release_stored(broker, session, delivery);
    }
    return !wants_release || release(broker, session, packet_id,
                                     delivery != NULL ? MQTT_SUCCESS : MQTT_PACKET_ID_NOT_FOUND);
}

/* 4.4 */
bool outbox_resume(struct broker *broker, struct session *session)
{
    const struct delivery *each = session->outbox != NULL ? session->outbox->in_flight.first : NULL;
    for (; each != NULL; each = each->next) {
        if (each->message == NULL && !release(broker, session, each->packet_id, MQTT_SUCCESS)) {
            return false;
        }
    }
    return true;
}
