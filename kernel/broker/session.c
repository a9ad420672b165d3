#include "kernel/broker/session.h"

#include "kernel/broker/absence.h"
#include "kernel/broker/exchange.h"
#include "kernel/broker/outbox.h"
#include "kernel/broker/share.h"

uint64_t session_hash(const struct broker *broker, const struct subject *who)
{
    uint64_t parts[] = {siphash(&broker->common_key, who->names.identity),
                        siphash(&broker->common_key, who->names.client_id), who->proof};
    return siphash(&broker->common_key, BYTES_OF(parts));
}

/* From the bits that the table of sessions does not use. */
unsigned session_home(const struct broker *broker, const struct subject *who)
{
    return (session_hash(broker, who) >> 32) % broker->serving_count;
}

static uint64_t hash_node(const struct table *table, const struct table_node *node)
{
    struct subject who = session_subject(CONTAINER_OF(node, struct session, node));
    return session_hash(CONTAINER_OF(table, struct broker, sessions), &who);
}

struct ending {
    struct table_node node;
    struct receipt receipt;
    uint64_t hash; /* of the session's names */
    uint64_t number;
};

static uint64_t hash_ending(const struct table *table __attribute__((unused)),
                            const struct table_node *node)
{
    return CONTAINER_OF(node, struct ending, node)->hash;
}

void sessions_init(struct broker *broker)
{
    table_init(&broker->sessions, broker->heap, hash_node);
    table_init(&broker->endings, broker->heap, hash_ending);
}

void sessions_destroy(struct broker *broker)
{
    size_t cursor = 0;
    for (struct table_node *node; (node = table_any(&broker->sessions, &cursor)) != NULL;) {
        session_destroy(broker, CONTAINER_OF(node, struct session, node));
    }
}

struct session *session_find(struct broker *broker, const struct subject *who)
{
    struct table_node *node = table_chain(&broker->sessions, session_hash(broker, who));
    for (; node != NULL; node = node->next) {
        struct session *session = CONTAINER_OF(node, struct session, node);
        struct subject own = session_subject(session);
        if (own.proof == who->proof && bytes_equal(own.names.identity, who->names.identity) &&
            bytes_equal(own.names.client_id, who->names.client_id)) {
            return session;
        }
    }
    return NULL;
}

struct session *session_create(struct broker *broker, const struct subject *who)
{
    struct bytes identity = who->names.identity;
    struct bytes client_id =
        bytes_equal(who->names.client_id, identity) ? BYTES("") : who->names.client_id;
    struct session *session =
        heap_allocate(broker->heap, max_of(sizeof *session, offsetof(struct session, names) +
                                                                identity.size + client_id.size));
    if (session != NULL) {
        session->identity_size = identity.size;
        session->client_id_size = client_id.size;
        session->proof = who->proof;
        session->roles = who->roles;
        bytes_copy(session->names, identity);
        bytes_copy(session->names + identity.size, client_id);
    }
    return session;
}

void session_list(struct broker *broker, struct session *session)
{
    table_insert(&broker->sessions, &session->node);
}

void session_count_client(struct broker *broker, struct session *session, bool is_there)
{
    broker->traffic.logins += is_there;
    broker->traffic.clients += is_there - session->is_counted;
    session->is_counted = is_there;
}

static void forget_ending(struct broker *broker, struct receipt *receipt)
{
    struct ending *ending = CONTAINER_OF(receipt, struct ending, receipt);
    table_remove(&broker->endings, &ending->node);
    heap_free(broker->heap, ending);
}

static void record_end(struct broker *broker, const struct session *session)
{
    struct ending *ending = heap_allocate(broker->heap, sizeof *ending);
    struct receipt *receipt = NULL;
    if (ending != NULL) {
        *ending = (struct ending){.receipt = {.settle = forget_ending, .holds = 1},
                                  .hash = hash_node(&broker->sessions, &session->node),
                                  .number = session->number};
        table_insert(&broker->endings, &ending->node);
        receipt = &ending->receipt;
    }
    ledger_note(broker, &(struct change){CHANGE_SESSION_END, .session = session->number},
                LEDGER_ALWAYS, receipt);
    receipt_release(broker, receipt);
}

uint64_t session_ending_number(struct broker *broker, const struct subject *who)
{
    if (broker->endings.count == 0) {
        return 0;
    }
    uint64_t hash = session_hash(broker, who);
    struct table_node *node = table_chain(&broker->endings, hash);
    while (node != NULL && CONTAINER_OF(node, struct ending, node)->hash != hash) {
        node = node->next;
    }
    return node == NULL ? 0 : CONTAINER_OF(node, struct ending, node)->number;
}

void session_destroy(struct broker *broker, struct session *session)
{
    if (session->number != 0) {
        record_end(broker, session);
        session->number = 0;
    }
    while (session->subscriptions != NULL) {
        session_unsubscribe(broker, session, &session->subscriptions);
    }
    while (session->exchanges != NULL) {
        exchange_end(broker, session->exchanges);
    }
    outbox_destroy(broker, session);
    absence_end(broker, session, ABSENCE_OUTLASTED_SESSION);
    table_remove(&broker->sessions, &session->node);
    heap_free(broker->heap, session);
}

void session_set_expiry(const struct broker *broker, struct session *session, uint32_t asked_s)
{
    session->expiry_s =
        session->may_persist ? min_of(asked_s, broker->config->limits_max_session_expiry_s) : 0;
}

void session_record(struct broker *broker, const struct session *session,
                    enum ledger_urgency urgency, struct receipt *receipt)
{
    struct subject who = session_subject(session);
    struct change change = {
        .kind = CHANGE_SESSION,
        .session = session->number,
        .time = session->is_away ? broker->clock->unix_s : 0,
        .expiry_s = session->expiry_s,
        .proof = session->proof,
        .flags = session->may_persist ? CHANGE_MAY_PERSIST : 0,
        .identity = who.names.identity,
        .text = who.names.client_id,
    };
    if (session->number != 0) {
        ledger_note(broker, &change, urgency, receipt);
    }
}

struct subscription *session_subscribe(struct broker *broker, struct session *session,
                                       struct bytes filter, struct share *share)
{
    struct subscription *added =
        share != NULL ? subscriptions_add(&broker->subscriptions, &session->subscriptions, filter,
                                          sizeof(struct share_member))
                      : subscriptions_add_for(&broker->subscriptions, session, filter);
    if (added == NULL) {
        return NULL;
    }
    added->session = session;
    added->is_shared = share != NULL;
    session->subscription_count++;
    if (share != NULL) {
        share_add_member(share, added);
        broker->traffic.shared_subscriptions++;
    } else {
        broker->traffic.subscriptions++;
    }
    return added;
}

void session_unsubscribe(struct broker *broker, struct session *session, struct subscription **link)
{
    if ((*link)->is_shared) {
        share_remove_member(broker, *link);
        broker->traffic.shared_subscriptions--;
    } else {
        struct stem_room room;
        interest_remove(broker, subscription_stem(*link, &room));
        broker->traffic.subscriptions--;
    }
    subscriptions_remove(&broker->subscriptions, link);
    session->subscription_count--;
}
