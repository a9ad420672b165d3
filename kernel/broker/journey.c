#include "kernel/broker/journey.h"

#include "kernel/broker/notices.h"

enum {
    ROW_COST = 64 /* about what the store needs for a use of a message */
};

struct journey *journey_begin(struct broker *broker, struct message *message,
                              struct receipt *receipt, bool has_author)
{
    struct journey *journey =
        spares_take(broker->heap, sizeof *journey + has_author * sizeof(struct author));
    if (journey != NULL) {
        journey->message = message != NULL ? message_share(message) : NULL;
        journey->carrier.receipt = receipt_hold(receipt);
        journey->unreported = 1;
        journey->may_go_on = true;
    }
    return journey;
}

void journey_fail(struct broker *broker, const struct message *message, struct receipt *receipt)
{
    receipt_fail(receipt);
    if (message_is_log_line(message)) {
        broker->traffic.lines_dropped++;
        return;
    }
    tally_refusal(broker, (struct label){.name = BYTES("the broker")},
                  CONFIG_KEY(memory_min_free_mb), "there is no memory to pass on %.*s",
                  EXCERPT_ARG(message_topic(message)));
}

/* ---- Couriers ---- */

static struct courier *courier_of(struct letter *letter)
{
    return CONTAINER_OF(letter, struct courier, letter);
}

static void dismiss_courier(struct broker *broker, struct letter *letter)
{
    receipt_release(broker, courier_of(letter)->at_home);
    spares_put(broker->heap, courier_of(letter));
}

static void on_room_abroad(struct broker *broker, struct receipt *receipt)
{
    post_return(broker, &CONTAINER_OF(receipt, struct courier, abroad)->letter, dismiss_courier);
}

static void on_second_visit(struct broker *broker, struct letter *letter)
{
    struct courier *courier = courier_of(letter);
    outbox_redeem(broker, &courier->carrier, courier->outcome);
    receipt_release(broker, &courier->abroad);
}

struct courier *courier_create(struct broker *broker, struct journey *journey, unsigned core,
                               size_t size)
{
    struct receipt *receipt = journey->carrier.receipt;
    struct courier *courier = spares_take(broker->heap, size);
    if (courier == NULL) {
        journey_fail(broker, journey->message, receipt);
        return NULL;
    }
    journey->unreported++;
    courier->journey = journey;
    courier->core = core;
    courier->at_home = receipt_hold(receipt);
    courier->abroad =
        (struct receipt){.settle = on_room_abroad,
                         .holds = 1,
                         .is_from_service = receipt != NULL && receipt->is_from_service};
    courier->carrier.receipt = &courier->abroad;
    return courier;
}

void courier_report(struct broker *broker, struct courier *courier, letter_fn *on_return)
{
    courier->must_come_again = courier->carrier.pledges != NULL || courier->abroad.holds > 1;
    post_return(broker, &courier->letter, on_return);
}

void courier_on_return(struct broker *broker, struct letter *letter)
{
    struct courier *courier = courier_of(letter);
    struct journey *journey = courier->journey;
    if (courier->abroad.has_failed) {
        receipt_fail(courier->at_home);
    }
    if (courier->carrier.pledges != NULL) {
        courier->next = journey->waiting;
        journey->waiting = courier;
    } else if (courier->must_come_again) {
        post_send(broker, courier->core, letter, on_second_visit);
    } else {
        dismiss_courier(broker, letter);
    }
    journey_report(broker, journey);
}

/* ---- The deposit ---- */

/* With no sink, it only counts them. */
static size_t write_pledges(const struct journey *journey, struct change_sink *sink)
{
    size_t count = 0;
    const struct carrier *carrier = &journey->carrier;
    for (const struct courier *next = journey->waiting;; next = next->next) {
        for (const struct pledge *each = carrier->pledges; each != NULL;
             each = each->next, count++) {
            if (sink != NULL) {
                sink->put(sink, &(struct change){
                                    CHANGE_QUEUED, each->session_number, each->sequence,
                                    .subscription_id = each->subscription_id, .qos = each->qos,
                                    .flags = each->retain ? CHANGE_RETAIN : 0});
            }
        }
        if (next == NULL) {
            return count;
        }
        carrier = &next->carrier;
    }
}

static void write_message(const struct journey *journey, struct change_sink *sink)
{
    const struct message *message = journey->message;
    sink->put(sink, &(struct change){
                        .kind = CHANGE_MESSAGE,
                        .time = journey->deposit.unix_ms / 1000,
                        .expiry_s = message->expiry_s,
                        .topic_size = message->topic_size,
                        .properties_size = message->properties_size,
                        .payload_size = message->payload_size,
                        .qos = message->qos,
                        .flags = (message->retain ? CHANGE_RETAIN : 0) |
                                 (message->expires ? CHANGE_EXPIRES : 0),
                    });
    struct bytes text = bytes_at(message->text, message_text_size(message));
    for (; text.size > 0; text = bytes_after(text, CHANGE_MAX_TEXT_SIZE)) {
        sink->put(sink,
                  &(struct change){CHANGE_TEXT, .text = bytes_head(text, CHANGE_MAX_TEXT_SIZE)});
    }
}

static bool stores_message(const struct journey *journey)
{
    return journey->carrier.pledges != NULL || journey->waiting != NULL ||
           (journey->deposit.retained_version != 0 && journey->is_retained);
}

static void write_effects(const struct deposit *deposit, struct change_sink *sink)
{
    const struct journey *journey = CONTAINER_OF(deposit, struct journey, deposit);
    if (stores_message(journey)) {
        write_message(journey, sink);
        write_pledges(journey, sink);
    }
    if (deposit->retained_version != 0) {
        const struct author *author = journey->author;
        sink->put(sink, &(struct change){
                            .kind = journey->is_retained ? CHANGE_RETAINED : CHANGE_RETAINED_END,
                            .text = message_topic(journey->message),
                            .proof = author->identity[0],
                            .identity = bytes_at(author->identity + 1, author->size - 1),
                            .flags = author->is_exempt ? CHANGE_EXEMPT : 0,
                        });
    }
    if (journey->exchange_session != 0) {
        sink->put(sink, &(struct change){CHANGE_EXCHANGE, journey->exchange_session,
                                         .packet_id = journey->exchange_id});
    }
}

static void end(struct broker *broker, struct journey *journey)
{
    receipt_release(broker, journey->carrier.receipt);
    message_release(&broker->messages, journey->message);
    spares_put(broker->heap, journey);
}

static void on_deposit_back(struct broker *broker, struct letter *letter)
{
    struct journey *journey = CONTAINER_OF(letter, struct journey, deposit.letter);
    enum pledge_outcome outcome = PLEDGE_STORED;
    if (!journey->deposit.was_stored) {
        receipt_fail(journey->carrier.receipt);
        outcome = journey->carrier.receipt != NULL ? PLEDGE_CANCELLED : PLEDGE_UNSTORED;
        tally_refusal(broker, (struct label){.name = BYTES("the broker")}, CONFIG_KEY(storage_mode),
                      "the store did not take %.*s", EXCERPT_ARG(message_topic(journey->message)));
    }
    outbox_redeem(broker, &journey->carrier, outcome);
    for (struct courier *courier; (courier = journey->waiting) != NULL;) {
        journey->waiting = courier->next;
        courier->outcome = outcome;
        post_send(broker, courier->core, &courier->letter, on_second_visit);
    }
    end(broker, journey);
}

static bool has_changes(const struct journey *journey)
{
    return stores_message(journey) || journey->deposit.retained_version != 0 ||
           journey->exchange_session != 0;
}

static void make_deposit(struct broker *broker, struct journey *journey)
{
    const struct clock *clock = broker->clock;
    const struct message *message = journey->message;
    struct deposit *deposit = &journey->deposit;
    size_t rows = write_pledges(journey, NULL) + (journey->exchange_session != 0);
    deposit->on_return = on_deposit_back;
    deposit->write = has_changes(journey) ? write_effects : NULL;
    deposit->growth = (stores_message(journey) ? message_cost(message) : 0) + rows * ROW_COST;
    deposit->cost = sizeof *journey + message_cost(message);
    deposit->unix_ms = clock_unix_ms(clock) -
                       (int64_t)(clock->now_ms - min_of(clock->now_ms, message->published_ms));
    deposit->is_awaited = message->qos > 0;
    ledger_deposit(broker, deposit);
}

void journey_depart(struct broker *broker, struct journey *journey)
{
    list_append(&broker->ledger.journeys, &journey->node);
}

/* In order, so that a power cut cannot keep a publisher's message without the one before it. */
void journey_report(struct broker *broker, struct journey *journey)
{
    if (--journey->unreported > 0) {
        return;
    }
    const struct receipt *receipt = journey->carrier.receipt;
    if (receipt == NULL || receipt->has_failed) {
        journey->exchange_session = 0; /* its repeat will be a new message */
    }
    if (!has_changes(journey) && journey->deposit.telemetry == NULL) {
        list_remove(&journey->node);
        end(broker, journey);
    }
    struct list *journeys = &broker->ledger.journeys;
    while (!list_is_empty(journeys) &&
           CONTAINER_OF(journeys->next, struct journey, node)->unreported == 0) {
        make_deposit(broker, CONTAINER_OF(list_pop(journeys), struct journey, node));
    }
}
