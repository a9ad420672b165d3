#include "kernel/broker/exchange.h"

#include "kernel/broker/replies.h"

static uint64_t hash_key(const struct broker *broker, const struct session *session,
                         uint16_t packet_id)
{
    uint64_t key[] = {(uintptr_t)session, packet_id};
    return siphash(&broker->common_key, BYTES_OF(key));
}

static uint64_t hash_exchange(const struct table *table, const struct table_node *node)
{
    const struct exchange *exchange = CONTAINER_OF(node, struct exchange, node);
    return hash_key(CONTAINER_OF(table, struct broker, exchanges), exchange->session,
                    exchange->packet_id);
}

void exchanges_init(struct broker *broker)
{
    table_init(&broker->exchanges, broker->heap, hash_exchange);
}

struct exchange *exchange_find(struct broker *broker, const struct session *session,
                               uint16_t packet_id)
{
    struct table_node *node = table_chain(&broker->exchanges, hash_key(broker, session, packet_id));
    for (; node != NULL; node = node->next) {
        struct exchange *exchange = CONTAINER_OF(node, struct exchange, node);
        if (exchange->session == session && exchange->packet_id == packet_id) {
            return exchange;
        }
    }
    return NULL;
}

bool exchange_begin(struct broker *broker, struct session *session, uint16_t packet_id,
                    struct receipt *receipt)
{
    struct exchange *exchange = spares_take(broker->heap, sizeof *exchange);
    if (exchange == NULL) {
        return false;
    }
    *exchange = (struct exchange){
        .next_of_session = session->exchanges,
        .link_of_session = &session->exchanges,
        .session = session,
        .receipt = receipt,
        .packet_id = packet_id,
    };
    if (session->exchanges != NULL) {
        session->exchanges->link_of_session = &exchange->next_of_session;
    }
    session->exchanges = exchange;
    session->exchange_count++;
    table_insert(&broker->exchanges, &exchange->node);
    if (receipt != NULL) {
        replies_tie(receipt, exchange);
    }
    return true;
}

void exchange_settle(struct broker *broker, struct exchange *exchange, bool was_accepted)
{
    replies_tie(exchange->receipt, NULL);
    exchange->receipt = NULL;
    if (!was_accepted) {
        exchange_end(broker, exchange);
    }
}

void exchange_end(struct broker *broker, struct exchange *exchange)
{
    if (exchange->receipt != NULL) {
        replies_tie(exchange->receipt, NULL);
    }
    *exchange->link_of_session = exchange->next_of_session;
    if (exchange->next_of_session != NULL) {
        exchange->next_of_session->link_of_session = exchange->link_of_session;
    }
    exchange->session->exchange_count--;
    table_remove(&broker->exchanges, &exchange->node);
    spares_put(broker->heap, exchange);
}
