/* The part of a queue that is on the disk too: a stored session's QoS 1 and 2 messages. */
#include "kernel/broker/outbox_state.h"

bool outbox_pledge(struct broker *broker, struct session *session, struct delivery *delivery,
                   struct carrier *carrier)
{
    if (session->number == 0 || delivery->qos == 0) {
        return true;
    }
    struct pledge *pledge = delivery->pledge;
    if (pledge == NULL) {
        pledge = spares_take(broker->heap, sizeof *pledge);
        if (pledge == NULL) {
            return false;
        }
        delivery->packet_id = outbox_next_packet_id(session);
        delivery->sequence = ledger_new_place(broker) << SEQUENCE_ID_BITS | delivery->packet_id;
        delivery->pledge = pledge;
        pledge->next = carrier->pledges;
        carrier->pledges = pledge;
    }
    *pledge = (struct pledge){pledge->next,    delivery,           session,
                              session->number, delivery->sequence, delivery->subscription_id,
                              delivery->qos,   delivery->retain};
    return true;
}

void outbox_redeem(struct broker *broker, struct carrier *carrier, enum pledge_outcome outcome)
{
    for (struct pledge *pledge; (pledge = carrier->pledges) != NULL;) {
        struct delivery *delivery = pledge->delivery;
        if (delivery != NULL) {
            delivery->pledge = NULL;
            delivery->sequence = outcome == PLEDGE_STORED ? delivery->sequence : 0;
            delivery->is_cancelled |= outcome == PLEDGE_CANCELLED;
            pledge->session->outbox->may_have_cancelled |= delivery->is_cancelled;
            if (!pledge->session->is_away) {
                client_stir(broker, pledge->session->client);
            }
        }
        carrier->pledges = pledge->next;
        spares_put(broker->heap, pledge);
    }
}

void outbox_drop_cancelled(struct broker *broker, struct outbox *outbox)
{
    struct queue all = outbox->waiting;
    outbox->waiting = (struct queue){0};
    outbox->may_have_cancelled = false;
    for (struct delivery *each; (each = queue_take(&all, NULL)) != NULL;) {
        if (each->is_cancelled) {
            outbox->count--;
            outbox_drop(broker, outbox, each);
        } else {
            queue_append(&outbox->waiting, each);
        }
    }
}

void outbox_record(struct broker *broker, const struct outbox *outbox,
                   const struct delivery *delivery, enum change_kind kind, struct receipt *receipt)
{
    uint64_t number = outbox->session->number;
    if (delivery->sequence != 0 && number != 0) {
        ledger_note(broker, &(struct change){kind, number, .sequence = delivery->sequence},
                    LEDGER_ALWAYS, receipt);
    }
}

bool outbox_restore(struct broker *broker, struct session *session,
                    const struct restored_delivery *restored)
{
    struct outbox *outbox = outbox_provide(broker, session);
    struct delivery *delivery = outbox != NULL ? spares_take(broker->heap, sizeof *delivery) : NULL;
    if (delivery == NULL) {
        return false;
    }
    *delivery = (struct delivery){
        .message = restored->message != NULL ? message_share(restored->message) : NULL,
        .sequence = restored->sequence,
        .subscription_id = restored->subscription_id,
        .packet_id = (uint16_t)restored->sequence,
        .qos = restored->qos,
        .retain = restored->retain,
        .is_cancelled = restored->is_cancelled,
        .is_to_resend = restored->may_have_been_sent,
    };
    queue_append(&outbox->waiting, delivery);
    outbox->count++;
    outbox->bytes += delivery->message != NULL ? message_cost(delivery->message) : 0;
    return true;
}

/* Takes the first `count` off the list, and gives them back sorted. It recurses log(count) deep. */
static struct queue take_sorted(struct queue *from, size_t count)
{
    struct queue merged = {0};
    if (count == 1) {
        queue_append(&merged, queue_take(from, NULL));
        return merged;
    }
    struct queue a = take_sorted(from, count / 2);
    struct queue b = take_sorted(from, count - count / 2);
    while (a.first != NULL || b.first != NULL) {
        bool is_a_next =
            b.first == NULL || (a.first != NULL && a.first->sequence < b.first->sequence);
        queue_append(&merged, queue_take(is_a_next ? &a : &b, NULL));
    }
    return merged;
}

/*
 * The disk does not say what was in flight, but that can only have been the oldest. Whatever has
 * had its PUBREC was.
 */
void outbox_finish_restoring(struct broker *broker, struct session *session)
{
    struct outbox *outbox = session->outbox;
    if (outbox == NULL || outbox->count == 0) {
        outbox_free_if_idle(broker, session);
        return;
    }
    struct queue sorted = take_sorted(&outbox->waiting, outbox->count);
    for (struct delivery *each; (each = queue_take(&sorted, NULL)) != NULL;) {
        session->last_packet_id = each->packet_id;
        bool is_released = each->message == NULL;
        bool was_sent =
            is_released || (each->is_to_resend && outbox->waiting.first == NULL &&
                            outbox->in_flight_count < broker->config->limits_max_inflight_qos1);
        each->is_to_resend = was_sent && !is_released;
        outbox->count -= was_sent || each->is_cancelled;
        if (each->is_cancelled || (was_sent && outbox->in_flight_count == UINT16_MAX / 2)) {
            outbox_drop(broker, outbox, each);
        } else if (was_sent) {
            queue_append(&outbox->in_flight, each);
            outbox->in_flight_count++;
            outbox->resend_count += each->is_to_resend;
        } else {
            queue_append(&outbox->waiting, each);
        }
    }
    outbox_free_if_idle(broker, session);
}
