#include "kernel/broker/route.h"

#include "kernel/broker/fan_out.h"

static void name_author(const struct session *publisher, struct author *out)
{
    struct bytes name = session_label(publisher).name;
    out->size = 1 + name.size;
    out->is_exempt = publisher->roles & ROLE_SERVICE;
    out->identity[0] = publisher->proof;
    bytes_copy(out->identity + 1, name);
}

/* The key of what stands in the way, or NULL. */
static const struct config_key *store(struct broker *broker, unsigned from, struct message *lent,
                                      struct bytes owner)
{
    const struct config_key *limit =
        retained_exceeded_limit(&broker->retained, broker->config, lent, owner);
    struct message *own = limit == NULL ? route_adopt(broker, from, lent) : NULL;
    if (limit == NULL && (own == NULL || !retained_store(&broker->retained, own, owner))) {
        limit = CONFIG_KEY(memory_min_free_mb);
    }
    message_release(&broker->messages, own);
    return limit;
}

/* On the keeper: MQTT 5.0, 3.3.1.3. */
static void keep(struct broker *broker, unsigned from, struct journey *journey)
{
    struct message *lent = journey->message;
    const struct author *author = journey->author;
    struct bytes identity = bytes_at(author->identity, author->size);
    const struct config_key *limit = NULL;
    if (lent->payload_size > 0) {
        limit = store(broker, from, lent, author->is_exempt ? BYTES("") : identity);
        journey->is_retained = limit == NULL;
    }
    if (limit != NULL) {
        struct label who = {bytes_after(identity, 1), .proof = author->identity[0]};
        tally_refusal(broker, who, limit, "there is no room to retain %.*s",
                      EXCERPT_ARG(message_topic(lent)));
        /* If nobody will send it again, it goes on, and must not leave an outdated value behind. */
        journey->may_go_on = journey->carrier.receipt == NULL || lent->qos == 0;
    }
    if (journey->may_go_on && !journey->is_retained) {
        retained_remove(&broker->retained, message_topic(lent));
    }
    if (journey->may_go_on && broker->ledger.has_database) {
        journey->deposit.retained_version = ++broker->ledger.retained_version;
    }
}

static bool is_telemetry(const struct broker *broker, struct bytes topic)
{
    struct config_list filters = broker->config->storage_telemetry_topics;
    for (size_t i = 0; broker->ledger.has_journal && i < filters.count; i++) {
        if (filter_covers(filters.items[i], topic, NULL)) {
            return true;
        }
    }
    return false;
}

static void depart(struct broker *broker, struct journey *journey)
{
    struct message *message = journey->message;
    journey_depart(broker, journey);
    if (!journey->may_go_on) {
        receipt_fail(journey->carrier.receipt);
    } else if (message != NULL) {
        journey->deposit.telemetry = is_telemetry(broker, message_topic(message)) ? message : NULL;
        fan_out(broker, journey);
    }
    journey_report(broker, journey);
}

/* The first in line, if it need not wait; or NULL. */
static struct journey *next_departure(const struct broker *broker)
{
    if (list_is_empty(&broker->departures)) {
        return NULL;
    }
    struct journey *first = CONTAINER_OF(broker->departures.next, struct journey, node);
    return first->is_with_keeper ? NULL : first;
}

static void on_answer(struct broker *broker, struct letter *letter)
{
    CONTAINER_OF(letter, struct journey, letter)->is_with_keeper = false;
    struct journey *next = next_departure(broker);
    while (next != NULL) {
        list_remove(&next->node);
        depart(broker, next);
        next = next_departure(broker);
        if (next != NULL && watch_hurries(broker->watch)) {
            next->is_with_keeper = true; /* as it were: the line goes on with its answer */
            post_send(broker, broker->mesh->index, &next->letter, on_answer);
            return;
        }
    }
}

static void on_message_to_keep(struct broker *broker, struct letter *letter)
{
    keep(broker, letter->sender, CONTAINER_OF(letter, struct journey, letter));
    post_return(broker, letter, on_answer);
}

void route_message(struct broker *broker, const struct session *publisher, struct message *message,
                   uint16_t exchange_id, struct receipt *receipt)
{
    struct journey *journey = journey_begin(broker, message, receipt, message->retain);
    if (journey == NULL) {
        journey_fail(broker, message, receipt);
        return;
    }
    journey->publisher = fan_out_mark(broker, publisher);
    journey->exchange_id = exchange_id;
    journey->exchange_session = exchange_id != 0 ? publisher->number : 0;
    if (message->retain) {
        name_author(publisher, journey->author);
        journey->is_with_keeper = !route_is_keeper(broker);
    }
    if (journey->is_with_keeper) {
        post_send(broker, route_keeper(broker), &journey->letter, on_message_to_keep);
    } else if (message->retain) {
        keep(broker, broker->mesh->index, journey);
    }
    if (journey->is_with_keeper || !list_is_empty(&broker->departures)) {
        list_append(&broker->departures, &journey->node);
    } else {
        depart(broker, journey);
    }
}

void route_await_line(struct broker *broker, struct receipt *receipt)
{
    if (list_is_empty(&broker->departures)) {
        return;
    }
    struct journey *place = journey_begin(broker, NULL, receipt, false);
    if (place != NULL) {
        list_append(&broker->departures, &place->node);
    } else {
        receipt_fail(receipt);
    }
}
