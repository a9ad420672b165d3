/*
 * SUBSCRIBE and UNSUBSCRIBE: MQTT 5.0, 3.8 to 3.11.
 *
 * A SUBSCRIBE is an errand of three steps, each of which waits for the other cores:
 *
 *   1. Check the filters, and tell every core to send what matches them.
 *   2. Add the subscriptions. Adding them sooner could show a publisher's stream with a gap.
 *   3. Once the keeper has noted which retained messages are older than they are, answer.
 *
 * So whatever is published after the SUBACK arrives, on any core.
 */
#include "kernel/access/topic_limit.h"
#include "kernel/broker/outbox.h"
#include "kernel/broker/protocol.h"
#include "kernel/broker/replay.h"
#include "kernel/broker/replies.h"
#include "kernel/broker/reserve.h"
#include "kernel/broker/route.h"
#include "kernel/broker/share.h"

enum {
    MAX_FILTERS_PER_PACKET = 1024,
    MAX_ANSWER_SIZE = MQTT_MAX_HEADER_SIZE + 3 + MAX_FILTERS_PER_PACKET
};

/* One filter's part. */
struct claim {
    struct share *share;
    uint8_t outcome; /* a QoS or a reason */
    bool needs_checks;
    bool is_new;
};

struct request {
    struct errand errand;
    struct letter letter;
    struct receipt receipt;
    letter_fn *next_step;
    struct mqtt_filters filters; /* in a copy behind the claims */
    struct claim claims[];
};

/* Deposits what the session has for this filter now. */
static void record(struct broker *broker, struct session *session, struct bytes filter,
                   enum ledger_urgency urgency, struct receipt *receipt)
{
    struct subscription **link =
        subscriptions_find(&broker->subscriptions, &session->subscriptions, filter);
    struct change change = {CHANGE_SUBSCRIPTION_END, session->number, .text = filter};
    if (link != NULL) {
        change.kind = CHANGE_SUBSCRIPTION;
        change.subscription_id = (*link)->id;
        change.qos = (*link)->qos;
        change.flags = ((*link)->no_local ? CHANGE_NO_LOCAL : 0) |
                       ((*link)->retain_as_published ? CHANGE_RETAIN_AS_PUBLISHED : 0);
    }
    ledger_note(broker, &change, urgency, receipt);
}

/* `claims` is NULL for an UNSUBSCRIBE. A stored session's answer waits for the store. */
static void answer(struct broker *broker, struct client *client, struct mqtt_filters filters,
                   const struct claim *claims, struct bytes outcomes)
{
    uint8_t room[MAX_ANSWER_SIZE];
    struct writer packet = writer_of(BUFFER_OF(room));
    mqtt_write_outcomes(&packet, client->version, claims != NULL ? MQTT_SUBACK : MQTT_UNSUBACK,
                        filters.packet_id, outcomes);
    uint32_t most = client_annex(client)->max_packet_size;
    if (most != 0 && packet.size > most) {
        client_expel(broker, client, MQTT_PACKET_TOO_LARGE, NULL,
                     "the answer to its filters exceeds the %u bytes that it takes", most);
        return;
    }
    bool is_stored = client->session->number != 0;
    struct receipt *receipt =
        is_stored ? replies_defer(broker, client, writer_bytes(&packet)) : NULL;
    if (is_stored ? receipt == NULL : !replies_add(broker, client, writer_bytes(&packet))) {
        client_expel_for_memory(broker, client);
    }
    if (receipt != NULL) {
        replies_charge(receipt, ledger_cost_of_notes(filters.count, filters.rest.rest.size));
    }
    for (size_t i = 0; receipt != NULL && i < filters.count; i++) {
        struct bytes filter = mqtt_next_filter(&filters).text;
        if (outcomes.data[i] < MQTT_FAILURE) {
            record(broker, client->session, filter,
                   claims != NULL && claims[i].is_new ? LEDGER_IF_ROOM : LEDGER_ALWAYS, receipt);
        }
    }
    receipt_release(broker, receipt);
}

static uint8_t refuse_filter(struct broker *broker, const struct session *session,
                             struct bytes filter, const struct config_key *key,
                             enum mqtt_reason reason)
{
    tally_refusal(broker, session_label(session), key, "may not subscribe to %.*s%s",
                  EXCERPT_ARG(filter), key == NULL ? ", which is not $share/GROUP/FILTER" : "");
    return reason;
}

/* Logs the reason if not. */
static bool has_room_in(struct broker *broker, struct subscriptions *index,
                        const struct session *session, struct bytes filter)
{
    bool has_room = (session->roles & ROLE_SERVICE) || subscriptions_have_room_for(index, filter);
    if (!has_room) {
        tally_refusal(broker, session_label(session), NULL,
                      "may not subscribe to %.*s: too many filters have more than %d of +",
                      EXCERPT_ARG(filter), SUBSCRIPTIONS_FREE_PLUSES);
    }
    return has_room;
}

/* Gives the outcome. Unless that is a failure, the claim must be taken up or given up. */
static uint8_t stake_claim(struct broker *broker, struct request *request, struct claim *claim,
                           struct mqtt_filter filter)
{
    const struct config *config = broker->config;
    const struct session *session = request->errand.client->session;
    struct subject who = session_subject(session);
    bool is_shared = topic_is_shared(filter.text);
    struct bytes topics = is_shared ? topic_shared_filter(filter.text) : filter.text;
    const struct config_key *key = access_topic_limit(config, filter.text);
    if (key != NULL || topics.size == 0) {
        return refuse_filter(broker, session, filter.text, key, MQTT_TOPIC_FILTER_INVALID);
    }
    if (is_shared && !config->mqtt5_shared_subscriptions) {
        return refuse_filter(broker, session, filter.text, CONFIG_KEY(mqtt5_shared_subscriptions),
                             MQTT_SHARED_SUBSCRIPTIONS_NOT_SUPPORTED);
    }
    key = access_bars_subscribing(config, &who, topics, &claim->needs_checks);
    if (key != NULL) {
        return refuse_filter(broker, session, filter.text, key, MQTT_NOT_AUTHORIZED);
    }
    if (is_shared && !has_room_in(broker, &broker->shares, session, topics)) {
        return MQTT_QUOTA_EXCEEDED;
    }
    bool has_memory = reserve_allows(broker, RESERVE_FOR_GROWING);
    if (has_memory && is_shared) {
        claim->share = share_reserve(broker, filter.text, &request->receipt);
        has_memory = claim->share != NULL;
    }
    if (!has_memory) {
        return refuse_filter(broker, session, filter.text, CONFIG_KEY(memory_min_free_mb),
                             MQTT_QUOTA_EXCEEDED);
    }
    if (!is_shared) {
        interest_add(broker, topic_filter_stem(filter.text), &request->receipt);
    }
    return filter.qos;
}

static void give_up(struct broker *broker, const struct claim *claim, struct bytes filter)
{
    if (claim->share != NULL) {
        share_cancel(broker, claim->share);
    } else {
        interest_remove(broker, topic_filter_stem(filter));
    }
}

static void set_options(struct subscription *subscription, const struct request *request,
                        const struct claim *claim, struct mqtt_filter filter)
{
    bool is_bridge = request->errand.client->is_bridge;
    subscription->id = request->filters.subscription_id;
    subscription->qos = filter.qos;
    subscription->needs_checks = claim->needs_checks || subscription->session->has_other_rights;
    subscription->no_local = filter.no_local || is_bridge;
    subscription->retain_as_published = filter.retain_as_published || is_bridge;
    subscription->session->has_used_no_local |= subscription->no_local;
}

/* Takes the claim up or gives it up. Returns the key that stands in the way, or NULL. */
static const struct config_key *subscribe(struct broker *broker, struct request *request,
                                          struct claim *claim, struct mqtt_filter filter)
{
    struct session *session = request->errand.client->session;
    uint64_t most = broker->config->limits_max_subscriptions_per_session;
    struct subscription **existing =
        subscriptions_find(&broker->subscriptions, &session->subscriptions, filter.text);
    bool is_new = claim->is_new = existing == NULL;
    bool is_over_limit = (is_new && session->subscription_count >= most) ||
                         outbox_replay_count(session) >= most + MAX_FILTERS_PER_PACKET;
    struct subscription *subscription = NULL;
    if (!is_over_limit && !request->receipt.has_failed) {
        subscription =
            is_new ? session_subscribe(broker, session, filter.text, claim->share) : *existing;
    }
    if (subscription == NULL || !is_new) {
        give_up(broker, claim, filter.text);
    }
    if (subscription == NULL) {
        return is_over_limit ? CONFIG_KEY(limits_max_subscriptions_per_session)
                             : CONFIG_KEY(memory_min_free_mb);
    }
    set_options(subscription, request, claim, filter);
    bool wants_retained = filter.retain_handling == MQTT_SEND_RETAINED ||
                          (filter.retain_handling == MQTT_SEND_RETAINED_IF_NEW && is_new);
    if (!wants_retained || subscription->is_shared ||
        replay_begin(broker, subscription, filter.text, &request->receipt)) {
        return NULL;
    }
    if (is_new) {
        session_unsubscribe(broker, session, &session->subscriptions);
    }
    return CONFIG_KEY(memory_min_free_mb);
}

static void schedule_next_step(struct broker *broker, struct receipt *receipt)
{
    struct request *request = CONTAINER_OF(receipt, struct request, receipt);
    post_send(broker, broker->mesh->index, &request->letter, request->next_step);
}

static void finish(struct broker *broker, struct letter *letter)
{
    struct request *request = CONTAINER_OF(letter, struct request, letter);
    uint8_t outcomes[MAX_FILTERS_PER_PACKET];
    for (size_t i = 0; i < request->filters.count; i++) {
        outcomes[i] = request->claims[i].outcome;
    }
    if (request->errand.client != NULL) {
        answer(broker, request->errand.client, request->filters, request->claims,
               bytes_at(outcomes, request->filters.count));
    }
    client_end_errand(broker, &request->errand);
    heap_free(broker->heap, request);
}

static void add_subscriptions(struct broker *broker, struct letter *letter)
{
    struct request *request = CONTAINER_OF(letter, struct request, letter);
    const struct client *client = request->errand.client;
    request->next_step = finish;
    receipt_hold(&request->receipt);
    struct mqtt_filters unread = request->filters;
    for (size_t i = 0; i < unread.count; i++) {
        struct mqtt_filter filter = mqtt_next_filter(&unread);
        struct claim *claim = &request->claims[i];
        if (claim->outcome >= MQTT_FAILURE) {
            continue;
        }
        const struct config_key *key = NULL;
        if (client == NULL ||
            !has_room_in(broker, &broker->subscriptions, client->session, filter.text)) {
            give_up(broker, claim, filter.text);
            claim->outcome = MQTT_QUOTA_EXCEEDED;
        } else {
            key = subscribe(broker, request, claim, filter);
        }
        if (key != NULL) {
            claim->outcome =
                refuse_filter(broker, client->session, filter.text, key, MQTT_QUOTA_EXCEEDED);
        }
    }
    receipt_release(broker, &request->receipt);
}

static void begin(struct broker *broker, struct client *client, struct mqtt_filters filters)
{
    struct bytes text = filters.rest.rest;
    struct request *request = heap_allocate(
        broker->heap, sizeof *request + filters.count * sizeof(struct claim) + text.size);
    if (request == NULL || !client_begin_errand(broker, client, &request->errand)) {
        heap_free(broker->heap, request);
        client_expel_for_memory(broker, client);
        return;
    }
    bytes_copy(&request->claims[filters.count], text);
    request->filters = filters;
    request->filters.rest = reader_of(bytes_at(&request->claims[filters.count], text.size));
    request->receipt = (struct receipt){.settle = schedule_next_step, .holds = 1};
    request->next_step = add_subscriptions;
    for (size_t i = 0; i < filters.count; i++) {
        struct claim *claim = &request->claims[i];
        claim->outcome = stake_claim(broker, request, claim, mqtt_next_filter(&filters));
    }
    /* What it has just published is older than the subscription. */
    route_await_line(broker, &request->receipt);
    receipt_release(broker, &request->receipt);
}

/* False unless there are filters to act on. */
static bool parse(struct broker *broker, struct client *client, struct mqtt_packet packet,
                  struct mqtt_filters *filters, enum mqtt_reason *verdict)
{
    *verdict = mqtt_parse_filters(packet, filters);
    if (*verdict == MQTT_SUCCESS && filters->count > MAX_FILTERS_PER_PACKET) {
        client_expel(broker, client, MQTT_QUOTA_EXCEEDED, NULL,
                     "it sent %zu filters in one packet; the most is %d", filters->count,
                     MAX_FILTERS_PER_PACKET);
        return false;
    }
    return *verdict == MQTT_SUCCESS;
}

enum mqtt_reason subscribe_handle(struct broker *broker, struct client *client,
                                  struct mqtt_packet packet)
{
    struct mqtt_filters filters;
    enum mqtt_reason verdict;
    if (parse(broker, client, packet, &filters, &verdict)) {
        begin(broker, client, filters);
    }
    return verdict;
}

enum mqtt_reason unsubscribe_handle(struct broker *broker, struct client *client,
                                    struct mqtt_packet packet)
{
    struct mqtt_filters filters;
    enum mqtt_reason verdict;
    if (!parse(broker, client, packet, &filters, &verdict)) {
        return verdict;
    }
    uint8_t outcomes[MAX_FILTERS_PER_PACKET];
    struct mqtt_filters unread = filters;
    for (size_t i = 0; i < filters.count; i++) {
        struct subscription **link =
            subscriptions_find(&broker->subscriptions, &client->session->subscriptions,
                               mqtt_next_filter(&unread).text);
        outcomes[i] = link != NULL ? MQTT_SUCCESS : MQTT_NO_SUBSCRIPTION_EXISTED;
        if (link != NULL) {
            session_unsubscribe(broker, client->session, link);
        }
    }
    answer(broker, client, filters, NULL, bytes_at(outcomes, filters.count));
    return MQTT_SUCCESS;
}
