#include "kernel/broker/fan_out.h"

#include "kernel/broker/notices.h"
#include "kernel/broker/outbox.h"
#include "kernel/broker/route.h"
#include "kernel/broker/share.h"

enum {
    NO_PUBLISHER = 0
};

/* One core's look through its subscriptions. */
struct round {
    struct broker *broker;
    unsigned origin;
    struct message *lent;
    struct message *own; /* made for the first subscriber */
    uint64_t publisher;
    struct carrier *carrier;
};

uint64_t fan_out_mark(const struct broker *broker, const struct session *publisher)
{
    struct subject who = session_subject(publisher);
    return publisher->has_used_no_local ? session_hash(broker, &who) | 1 : NO_PUBLISHER;
}

static bool offer_line(struct broker *broker, const struct subscription *subscription,
                       struct message *line, struct carrier *carrier)
{
    return subscription->session->is_away ||
           (line != NULL && outbox_has_room(broker, subscription->session, line) &&
            outbox_offer(broker, subscription, line, carrier));
}

void fan_out_to(struct broker *broker, const struct subscription *subscription,
                const struct message *original, struct message *message, struct carrier *carrier)
{
    if (message_is_log_line(original)) {
        broker->traffic.lines_dropped += !offer_line(broker, subscription, message, carrier);
    } else if (message == NULL || !outbox_offer(broker, subscription, message, carrier)) {
        receipt_fail(carrier->receipt);
        tally_refusal(broker, session_label(subscription->session), CONFIG_KEY(memory_min_free_mb),
                      "there is no memory to queue a message for it");
    }
}

static void deliver(void *context, const struct subscription *subscription)
{
    struct round *round = context;
    struct broker *broker = round->broker;
    const struct session *session = subscription->session;
    if (subscription->is_shared ||
        (subscription->no_local && round->publisher != NO_PUBLISHER &&
         round->publisher == fan_out_mark(broker, session)) ||
        (subscription->needs_checks &&
         !session_may_read(broker, session, message_topic(round->lent)))) {
        return;
    }
    if (round->own == NULL) {
        round->own = route_adopt(broker, round->origin, round->lent);
    }
    fan_out_to(broker, subscription, round->lent, round->own, round->carrier);
}

static void make_round(struct round round)
{
    subscriptions_match(&round.broker->subscriptions, message_topic(round.lent), deliver, &round);
    message_release(&round.broker->messages, round.own);
}

static void on_courier(struct broker *broker, struct letter *letter)
{
    struct courier *courier = CONTAINER_OF(letter, struct courier, letter);
    broker->traffic.lines_heard += message_is_log_line(courier->journey->message);
    make_round((struct round){broker, letter->sender, courier->journey->message,
                              .carrier = &courier->carrier});
    courier_report(broker, courier, courier_on_return);
}

void fan_out(struct broker *broker, struct journey *journey)
{
    struct message *message = journey->message;
    for (uint64_t cores = interest_in(broker, message_topic(message)); cores != 0;) {
        unsigned core = take_lowest_core(&cores);
        struct courier *courier = courier_create(broker, journey, core, sizeof *courier);
        if (courier != NULL) {
            post_send(broker, core, &courier->letter, on_courier);
        }
    }
    make_round((struct round){broker, broker->mesh->index, message, NULL, journey->publisher,
                              &journey->carrier});
    shares_offer(broker, journey);
}
