#include "kernel/broker/client.h"
#include "kernel/broker/outbox_state.h"
#include "kernel/broker/replay.h"
#include "kernel/broker/replies.h"
#include "kernel/broker/reserve.h"

/*
 * Each connection can put only so much beyond a queue's limits before it is paused, but a publisher
 * can reconnect. So there is a bound for all together: this many times the limit in bytes.
 */
enum {
    OVERFLOW_FACTOR = 4,
    MIN_OVERFLOW_BOUND = 8 << 20
};

enum {
    DROPS_PER_OFFER = 2 /* more than it adds, so the expired ones go in time */
};

struct outbox *outbox_provide(struct broker *broker, struct session *session)
{
    if (session->outbox == NULL) {
        session->outbox = spares_take(broker->heap, sizeof *session->outbox);
    }
    if (session->outbox != NULL) {
        session->outbox->session = session;
    }
    return session->outbox;
}

void outbox_drop(struct broker *broker, struct outbox *outbox, struct delivery *delivery)
{
    if (delivery->pledge != NULL) {
        delivery->pledge->delivery = NULL;
    }
    outbox_record(broker, outbox, delivery, CHANGE_DELIVERED, NULL);
    if (delivery->is_replay) {
        replay_end(broker, delivery->replay);
        outbox->replay_count--;
    } else if (delivery->message != NULL) {
        outbox->bytes -= message_cost(delivery->message);
        message_release(&broker->messages, delivery->message);
    }
    spares_put(broker->heap, delivery);
}

void outbox_admit(struct broker *broker, struct outbox *outbox, struct delivery *delivery)
{
    if (!delivery->is_replay) {
        outbox->count++;
        outbox->bytes += message_cost(delivery->message);
    }
    if (delivery->holds_up_service) {
        outbox->services_held_up--;
        timer_stop(&outbox->timer);
    }
    receipt_release(broker, delivery->receipt);
    delivery->receipt = NULL;
}

static void admit_from_overflow(struct broker *broker, struct outbox *outbox)
{
    struct delivery *first = outbox->overflow;
    outbox->overflow = first->next;
    outbox->overflow_bytes -= first->is_replay ? 0 : message_cost(first->message);
    outbox_admit(broker, outbox, first);
}

static void admit_overflow(struct broker *broker, struct outbox *outbox)
{
    while (outbox->overflow != NULL) {
        admit_from_overflow(broker, outbox);
    }
    timer_stop(&outbox->timer);
}

void outbox_destroy(struct broker *broker, struct session *session)
{
    struct outbox *outbox = session->outbox;
    if (outbox == NULL) {
        return;
    }
    admit_overflow(broker, outbox);
    for (struct delivery *each; (each = queue_take(&outbox->in_flight, NULL)) != NULL ||
                                (each = queue_take(&outbox->waiting, NULL)) != NULL;) {
        outbox_drop(broker, outbox, each);
    }
    message_release(&broker->messages, outbox->writing);
    spares_put(broker->heap, outbox);
    session->outbox = NULL;
}

void outbox_free_if_idle(struct broker *broker, struct session *session)
{
    const struct outbox *outbox = session->outbox;
    if (outbox != NULL && outbox->waiting.first == NULL && outbox->in_flight.first == NULL &&
        outbox->writing == NULL) {
        outbox_destroy(broker, session);
    }
}

struct outbox_size outbox_measure(const struct session *session)
{
    const struct outbox *outbox = session->outbox;
    return outbox == NULL ? (struct outbox_size){0}
                          : (struct outbox_size){outbox->count, outbox->in_flight_count,
                                                 outbox->bytes + outbox->overflow_bytes};
}

/* The key of the limit that leaves no room for this message, or NULL. */
static const struct config_key *exceeded_limit(const struct broker *broker,
                                               const struct outbox *outbox,
                                               const struct message *message)
{
    const struct config *config = broker->config;
    if (outbox->session->is_away) {
        if (outbox->count + outbox->in_flight_count >=
            config->limits_max_queued_per_offline_session) {
            return CONFIG_KEY(limits_max_queued_per_offline_session);
        }
    } else if (outbox->count == 0) {
        return NULL; /* however large it is, or it could never be delivered */
    } else if (outbox->count >= config->limits_max_queued_per_session) {
        return CONFIG_KEY(limits_max_queued_per_session);
    }
    if (outbox->bytes + message_cost(message) > config->limits_max_queued_bytes_per_session) {
        return CONFIG_KEY(limits_max_queued_bytes_per_session);
    }
    return reserve_allows(broker, RESERVE_FOR_STORING) ? NULL : CONFIG_KEY(memory_min_free_mb);
}

bool outbox_has_room(const struct broker *broker, const struct session *session,
                     const struct message *message)
{
    const struct outbox *outbox = session->outbox;
    return outbox == NULL ||
           (outbox->overflow == NULL && exceeded_limit(broker, outbox, message) == NULL);
}

static void start_stall_timer(struct broker *broker, struct outbox *outbox)
{
    timer_start(&broker->stall_timers, &outbox->timer,
                broker->clock->now_ms + broker->config->limits_slow_subscriber_timeout_s * 1000);
}

/*
 * A service's PUBACKs for the whole fleet wait behind any one that is held. So while a device holds
 * one, only letting one go is progress: else it could stall them all behind messages of its own.
 */
void outbox_note_progress(struct broker *broker, struct outbox *outbox)
{
    for (struct delivery *next; (next = outbox->overflow) != NULL;) {
        if (!next->is_replay && exceeded_limit(broker, outbox, next->message) != NULL) {
            if (outbox->services_held_up == 0 || !timer_is_running(&outbox->timer)) {
                start_stall_timer(broker, outbox);
            }
            return;
        }
        admit_from_overflow(broker, outbox);
    }
    timer_stop(&outbox->timer);
}

static void add_to_overflow(struct outbox *outbox, struct delivery *delivery,
                            struct receipt *receipt)
{
    outbox->overflow = outbox->overflow != NULL ? outbox->overflow : delivery;
    outbox->overflow_bytes += message_cost(delivery->message);
    delivery->receipt = receipt_hold(receipt);
    delivery->holds_up_service =
        receipt != NULL && receipt->is_from_service && !(outbox->session->roles & ROLE_SERVICE);
    outbox->services_held_up += delivery->holds_up_service;
}

/*
 * 3.3.4: overlapping subscriptions get one copy, at the highest of their QoS. But a copy has room
 * for one subscription identifier, and 4.8.2 gives a shared subscription a copy of its own.
 */
static bool merge(struct delivery *last, const struct delivery *next)
{
    if (last == NULL || last->is_replay || last->message != next->message || last->is_shared ||
        next->is_shared ||
        (last->subscription_id != 0 && next->subscription_id != 0 &&
         last->subscription_id != next->subscription_id)) {
        return false;
    }
    last->qos = max_of(last->qos, next->qos);
    last->retain |= next->retain;
    last->subscription_id = max_of(last->subscription_id, next->subscription_id);
    return true;
}

static bool front_has_expired(const struct broker *broker, const struct outbox *outbox)
{
    const struct delivery *first = outbox->waiting.first;
    return first != NULL && !first->is_replay && first->pledge == NULL &&
           delivery_is_void(broker, first);
}

/*
 * So that an absent client's queue is not kept full by what it will never get. It drops a few, or
 * what makes room: one broadcast must not have to empty the queues of a whole fleet.
 */
static void drop_expired_from_front(struct broker *broker, struct outbox *outbox,
                                    const struct message *next)
{
    for (unsigned count = 0;
         front_has_expired(broker, outbox) &&
         (count < DROPS_PER_OFFER || exceeded_limit(broker, outbox, next) != NULL);
         count++) {
        outbox->count--;
        outbox_drop(broker, outbox, queue_take(&outbox->waiting, NULL));
    }
}

static bool enqueue(struct broker *broker, struct outbox *outbox, struct delivery wanted,
                    struct carrier *carrier)
{
    bool is_away = outbox->session->is_away;
    const struct config_key *limit = exceeded_limit(broker, outbox, wanted.message);
    bool is_full = limit != NULL || outbox->overflow != NULL;
    if (is_full && !is_away && !timer_is_running(&outbox->timer)) {
        start_stall_timer(broker, outbox);
    }
    if (is_full && (is_away || wanted.qos == 0)) {
        tally_refusal(broker, session_label(outbox->session),
                      limit != NULL ? limit : CONFIG_KEY(limits_max_queued_bytes_per_session),
                      "its queue is full, so %.*s is dropped",
                      EXCERPT_ARG(message_topic(wanted.message)));
        return true;
    }
    uint64_t bound = OVERFLOW_FACTOR * broker->config->limits_max_queued_bytes_per_session;
    if (outbox->overflow_bytes > max_of(bound, MIN_OVERFLOW_BOUND)) {
        tally_refusal(broker, session_label(outbox->session),
                      CONFIG_KEY(limits_max_queued_bytes_per_session),
                      "too much waits for its queue, so %.*s is refused",
                      EXCERPT_ARG(message_topic(wanted.message)));
        receipt_fail(carrier->receipt);
        return true;
    }
    struct delivery *delivery = is_full && !reserve_allows(broker, RESERVE_FOR_GROWING)
                                    ? NULL
                                    : spares_take(broker->heap, sizeof *delivery);
    if (delivery == NULL) {
        return false;
    }
    *delivery = wanted;
    if (!outbox_pledge(broker, outbox->session, delivery, carrier)) {
        spares_put(broker->heap, delivery);
        return false;
    }
    message_share(delivery->message);
    queue_append(&outbox->waiting, delivery);
    if (is_full) {
        add_to_overflow(outbox, delivery, carrier->receipt);
    } else {
        outbox_admit(broker, outbox, delivery);
    }
    return true;
}

bool outbox_offer(struct broker *broker, const struct subscription *subscription,
                  struct message *message, struct carrier *carrier)
{
    struct session *session = subscription->session;
    struct delivery wanted = {
        .message = message,
        .subscription_id = subscription->id,
        .qos = min_of(message->qos, subscription->qos),
        .retain = message->retain && subscription->retain_as_published,
        .is_shared = subscription->is_shared,
    };
    if (session->is_away && wanted.qos == 0) {
        return true;
    }
    struct outbox *outbox = outbox_provide(broker, session);
    if (outbox == NULL) {
        return false;
    }
    if (session->is_away) {
        drop_expired_from_front(broker, outbox, message);
        if (outbox->may_have_cancelled && exceeded_limit(broker, outbox, message) != NULL) {
            outbox_drop_cancelled(broker, outbox);
        }
    } else {
        client_stir(broker, session->client);
    }
    struct delivery *last = outbox->waiting.last;
    if (!merge(last, &wanted)) {
        return enqueue(broker, outbox, wanted, carrier);
    }
    last->is_cancelled |= !outbox_pledge(broker, session, last, carrier);
    return !last->is_cancelled;
}

bool outbox_add_replay(struct broker *broker, struct session *session, struct replay *replay)
{
    struct outbox *outbox = outbox_provide(broker, session);
    struct delivery *delivery = outbox != NULL ? spares_take(broker->heap, sizeof *delivery) : NULL;
    if (delivery == NULL) {
        return false;
    }
    *delivery = (struct delivery){.replay = replay, .is_replay = true};
    queue_append(&outbox->waiting, delivery);
    outbox->replay_count++;
    return true;
}

size_t outbox_replay_count(const struct session *session)
{
    return session->outbox == NULL ? 0 : session->outbox->replay_count;
}

bool outbox_awaits_acknowledgement(const struct session *session)
{
    const struct outbox *outbox = session->outbox;
    return outbox != NULL && outbox->overflow != NULL && outbox->in_flight_count > 0;
}

void outbox_suspend(struct broker *broker, struct session *session)
{
    struct outbox *outbox = session->outbox;
    if (outbox == NULL) {
        return;
    }
    admit_overflow(broker, outbox); /* its publishers have nobody left to wait for */
    outbox->resend_count = 0;
    for (struct delivery *each = outbox->in_flight.first; each != NULL; each = each->next) {
        each->is_to_resend = each->message != NULL;
        outbox->resend_count += each->is_to_resend;
    }
    struct queue unsent = outbox->waiting;
    outbox->waiting = (struct queue){0};
    for (struct delivery *each; (each = queue_take(&unsent, NULL)) != NULL;) {
        if (each->is_replay || each->qos > 0) {
            queue_append(&outbox->waiting, each);
        } else {
            outbox->count--;
            outbox_drop(broker, outbox, each);
        }
    }
    message_release(&broker->messages, outbox->writing);
    outbox->writing = NULL;
    outbox_free_if_idle(broker, session);
}

struct session *outbox_next_stalled(struct broker *broker)
{
    for (struct timer *timer;
         (timer = timer_next_expired(&broker->stall_timers, broker->clock->now_ms));) {
        struct outbox *outbox = CONTAINER_OF(timer, struct outbox, timer);
        const struct client *client = outbox->session->client;
        if (!replies_owe_deferred(client, MQTT_CONNACK) && !client_may_be_unheard(broker, client) &&
            (outbox->waiting.first == NULL || outbox->waiting.first->pledge == NULL)) {
            return outbox->session;
        }
        start_stall_timer(broker, outbox); /* it is the store or this core that is slow */
    }
    return NULL;
}
