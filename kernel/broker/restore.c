#include "kernel/broker/restore.h"

#include "cfgformat/topic.h"
#include "kernel/broker/absence.h"
#include "kernel/broker/exchange.h"
#include "kernel/broker/outbox.h"
#include "kernel/broker/route.h"
#include "kernel/broker/share.h"

/* Numbers must leave room to count on, and a packet id beside them. */
#define MAX_NUMBER (UINT64_C(1) << 46)

struct known_session {
    struct table_node node;
    struct session *session;
    struct broker *home;
    int64_t last_seen_s; /* no later message can have been sent to it */
};

struct restore {
    struct broker *const *brokers;
    struct broker *first;
    struct table sessions;
    struct receipt announcements; /* never settled */
    uint64_t last_number;
    int64_t now_s;

    struct message *copies[MESH_MAX_CORES]; /* of the present message; core 0's is the original */
    size_t text_size;                       /* that has come */
    int64_t published_s;
    bool has_expired;

    size_t queued_count;
    size_t retained_count;
    const char *fault;
};

static const char corrupt[] = "is corrupt";
static const char too_large[] = "does not fit the memory; give the machine more";

static uint64_t hash_number(const struct restore *restore, uint64_t number)
{
    return siphash(&restore->first->common_key, bytes_at(&number, sizeof number));
}

static uint64_t hash_known(const struct table *table, const struct table_node *node)
{
    return hash_number(CONTAINER_OF(table, struct restore, sessions),
                       CONTAINER_OF(node, struct known_session, node)->session->number);
}

static struct known_session *find(struct restore *restore, uint64_t number)
{
    struct table_node *node = table_chain(&restore->sessions, hash_number(restore, number));
    while (node != NULL &&
           CONTAINER_OF(node, struct known_session, node)->session->number != number) {
        node = node->next;
    }
    return node == NULL ? NULL : CONTAINER_OF(node, struct known_session, node);
}

struct restore *restore_begin(struct broker *const *brokers)
{
    struct restore *restore = heap_allocate(brokers[0]->heap, sizeof *restore);
    if (restore != NULL) {
        restore->brokers = brokers;
        restore->announcements.holds = 1;
        restore->first = brokers[0];
        restore->now_s = brokers[0]->clock->unix_s;
        table_init(&restore->sessions, brokers[0]->heap, hash_known);
    }
    return restore;
}

static bool is_string(struct bytes text)
{
    return utf8_is_valid(text) && !bytes_contain(text, '\0');
}

static uint64_t seconds_since(const struct restore *restore, int64_t time)
{
    return restore->now_s > time ? restore->now_s - time : 0;
}

/* Each of these returns the fault, or NULL. */

/* It comes first, so all that follows is judged by a date that it may have raised. */
static const char *take_clock(struct restore *restore, const struct change *change)
{
    struct ledger *ledger = &restore->first->ledger;
    ledger->clock_floor = change->time > 0 ? change->time : 0;
    if (ledger->floor_listener != NULL) {
        ledger->floor_listener->hear(ledger->floor_listener);
    }
    restore->now_s = restore->first->clock->unix_s;
    return NULL;
}

/* Two have the same names if there was no memory to record the end of the older. */
static bool outranks(struct restore *restore, struct broker *home, struct session *rival,
                     uint64_t number)
{
    if (rival->number > number) {
        ledger_note(home, &(struct change){CHANGE_SESSION_END, .session = number}, LEDGER_ALWAYS,
                    NULL);
        return false;
    }
    struct known_session *known = find(restore, rival->number);
    table_remove(&restore->sessions, &known->node);
    heap_free(restore->first->heap, known);
    session_destroy(home, rival);
    return true;
}

static const char *take_session(struct restore *restore, const struct change *change)
{
    struct subject who = {{change->identity, change->text}, .proof = change->proof};
    if (change->session == 0 || change->session > MAX_NUMBER || change->proof > PROOF_PLAIN ||
        change->identity.size == 0 || !text_is_printable(change->identity) ||
        change->text.size == 0 || !is_string(change->text) || find(restore, change->session)) {
        return corrupt;
    }
    restore->last_number = max_of(restore->last_number, change->session);
    who.roles = access_roles(restore->first->config, change->identity, who.proof);
    struct broker *home = restore->brokers[session_home(restore->first, &who)];
    struct session *rival = session_find(home, &who);
    if (rival != NULL && !outranks(restore, home, rival, change->session)) {
        return NULL;
    }
    struct known_session *known = heap_allocate(restore->first->heap, sizeof *known);
    struct session *session = session_create(home, &who);
    bool was_connected = change->time == 0;
    if (known == NULL || session == NULL) {
        heap_free(restore->first->heap, known);
        heap_free(home->heap, session);
        return too_large;
    }
    session->number = change->session;
    session->may_persist = change->flags & CHANGE_MAY_PERSIST;
    session_set_expiry(home, session, change->expiry_s);
    session_list(home, session);
    *known = (struct known_session){
        .session = session, .home = home, .last_seen_s = was_connected ? INT64_MAX : change->time};
    table_insert(&restore->sessions, &known->node);
    if (!absence_restore(home, session, was_connected ? 0 : seconds_since(restore, change->time))) {
        return too_large;
    }
    if (was_connected) {
        session_record(home, session, LEDGER_ALWAYS, NULL);
    }
    return NULL;
}

/* One that is forbidden now is kept, and delivers only what the session may read. */
static const char *take_subscription(struct restore *restore, const struct known_session *known,
                                     const struct change *change)
{
    struct broker *home = known->home;
    struct session *session = known->session;
    struct bytes filter = change->text;
    bool is_shared = topic_is_shared(filter);
    struct bytes topics = is_shared ? topic_shared_filter(filter) : filter;
    if (!is_string(filter) || !topic_filter_is_valid(filter) || topics.size == 0 ||
        change->qos > 2 || change->subscription_id > MQTT_MAX_SUBSCRIPTION_ID ||
        topic_count_levels(filter) > CONFIG_KEY(limits_max_topic_levels)->maximum ||
        session->subscription_count == UINT16_MAX) {
        return corrupt;
    }
    struct share *share = is_shared ? share_reserve(home, filter, &restore->announcements) : NULL;
    if (!is_shared) {
        interest_add(home, topic_filter_stem(filter), &restore->announcements);
    }
    struct subscription *added =
        is_shared && share == NULL ? NULL : session_subscribe(home, session, filter, share);
    if (added == NULL) {
        return too_large;
    }
    struct subject who = session_subject(session);
    bool needs_checks = false;
    bool is_barred = access_bars_subscribing(home->config, &who, topics, &needs_checks) != NULL;
    added->needs_checks = needs_checks || is_barred;
    added->id = change->subscription_id;
    added->qos = change->qos;
    added->no_local = change->flags & CHANGE_NO_LOCAL;
    added->retain_as_published = change->flags & CHANGE_RETAIN_AS_PUBLISHED;
    session->has_used_no_local |= added->no_local;
    return NULL;
}

static const char *take_exchange(const struct known_session *known, const struct change *change)
{
    if (change->packet_id == 0 || exchange_find(known->home, known->session, change->packet_id)) {
        return corrupt;
    }
    return exchange_begin(known->home, known->session, change->packet_id, NULL) ? NULL : too_large;
}

static void drop_message(struct restore *restore)
{
    for (unsigned core = 0; core < restore->first->mesh->count; core++) {
        message_release(&restore->brokers[core]->messages, restore->copies[core]);
        restore->copies[core] = NULL;
    }
}

static const char *take_message(struct restore *restore, const struct change *change)
{
    drop_message(restore);
    uint64_t size = (uint64_t)change->topic_size + change->properties_size + change->payload_size;
    if (change->qos > 2 || size > MQTT_MAX_PACKET_SIZE || change->topic_size == 0) {
        return corrupt;
    }
    struct message *message =
        message_allocate(&restore->first->messages, size, change->payload_size);
    if (message == NULL) {
        return too_large;
    }
    uint64_t waited_s = seconds_since(restore, change->time);
    *message = (struct message){
        .references = 1,
        .expiry_s = change->expiry_s - min_of(change->expiry_s, waited_s),
        .published_ms = restore->first->clock->now_ms,
        .properties_size = change->properties_size,
        .payload_size = change->payload_size,
        .topic_size = change->topic_size,
        .qos = change->qos,
        .retain = change->flags & CHANGE_RETAIN,
        .expires = change->flags & CHANGE_EXPIRES,
    };
    restore->copies[0] = message;
    restore->text_size = 0;
    restore->published_s = change->time;
    restore->has_expired = message->expires && message->expiry_s == 0;
    return NULL;
}

static const char *take_text(struct restore *restore, const struct change *change)
{
    struct message *message = restore->copies[0];
    if (message == NULL || change->text.size > message_text_size(message) - restore->text_size) {
        return corrupt;
    }
    bytes_copy(message->text + restore->text_size, change->text);
    restore->text_size += change->text.size;
    struct bytes topic = message_topic(message);
    bool is_valid = restore->text_size < message_text_size(message) ||
                    (is_string(topic) && topic_name_is_valid(topic) && !filter_is_reserved(topic) &&
                     mqtt_is_passed_on(message_properties(message)));
    return is_valid ? NULL : corrupt;
}

/* That core's copy of the present message; or NULL, and then the fault is set. */
static struct message *message_for(struct restore *restore, struct broker *broker)
{
    const struct message *original = restore->copies[0];
    struct message **copy = &restore->copies[broker->mesh->index];
    if (original == NULL || restore->text_size < message_text_size(original)) {
        restore->fault = corrupt;
        return NULL;
    }
    if (*copy == NULL) {
        *copy = message_copy(&broker->messages, original);
        restore->fault = *copy == NULL ? too_large : NULL;
    }
    return *copy;
}

static const char *take_retained(struct restore *restore, const struct change *change)
{
    struct broker *keeper = restore->brokers[route_keeper(restore->first)];
    struct message *message = message_for(restore, keeper);
    if (message == NULL || restore->has_expired) {
        return restore->fault;
    }
    uint8_t room[1 + CONFIG_MAX_IDENTITY_SIZE];
    struct writer owner = writer_of(BUFFER_OF(room));
    if (!(change->flags & CHANGE_EXEMPT)) {
        write_u8(&owner, change->proof);
        write_bytes(&owner, change->identity);
    }
    restore->retained_count++;
    return retained_store(&keeper->retained, message, writer_bytes(&owner)) ? NULL : too_large;
}

static const char *take_queued(struct restore *restore, const struct known_session *known,
                               const struct change *change)
{
    bool has_message = change->kind == CHANGE_QUEUED;
    struct restored_delivery delivery = {
        .message = has_message ? message_for(restore, known->home) : NULL,
        .sequence = change->sequence,
        .subscription_id = change->subscription_id,
        .qos = has_message ? change->qos : 2,
        .retain = change->flags & CHANGE_RETAIN,
        .may_have_been_sent = !has_message || restore->published_s <= known->last_seen_s,
    };
    uint64_t number = change->sequence >> SEQUENCE_ID_BITS;
    if (restore->fault != NULL) {
        return restore->fault;
    }
    if (delivery.qos == 0 || delivery.qos > 2 || (uint16_t)change->sequence == 0 ||
        number > MAX_NUMBER || change->subscription_id > MQTT_MAX_SUBSCRIPTION_ID) {
        return corrupt;
    }
    restore->last_number = max_of(restore->last_number, number);
    /* A QoS 2 message that the client may have must be seen through, or its id stays in use. */
    bool is_outdated = restore->has_expired && !(delivery.qos == 2 && delivery.may_have_been_sent);
    delivery.is_cancelled =
        has_message && (is_outdated || !session_may_read(known->home, known->session,
                                                         message_topic(delivery.message)));
    restore->queued_count += !delivery.is_cancelled;
    return outbox_restore(known->home, known->session, &delivery) ? NULL : too_large;
}

static const char *take(struct restore *restore, const struct change *change)
{
    const struct known_session *known = find(restore, change->session);
    switch (change->kind) {
    case CHANGE_CLOCK:
        return take_clock(restore, change);
    case CHANGE_SESSION:
        return take_session(restore, change);
    case CHANGE_MESSAGE:
        return take_message(restore, change);
    case CHANGE_TEXT:
        return take_text(restore, change);
    case CHANGE_RETAINED:
        return take_retained(restore, change);
    case CHANGE_SUBSCRIPTION:
        return known != NULL ? take_subscription(restore, known, change) : NULL;
    case CHANGE_EXCHANGE:
        return known != NULL ? take_exchange(known, change) : NULL;
    case CHANGE_QUEUED:
    case CHANGE_RECEIVED:
        return known != NULL ? take_queued(restore, known, change) : NULL;
    default:
        return corrupt;
    }
}

/* So that the cores' announcements to each other do not pile up. */
static void carry_mail(struct restore *restore)
{
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (unsigned core = 0; core < restore->first->mesh->count; core++) {
            is_busy |= post_receive(restore->brokers[core]);
            is_busy |= restore->brokers[core]->post.waiting != 0;
            post_flush(restore->brokers[core]);
        }
    }
}

void restore_take(struct restore *restore, struct bytes changes)
{
    for (struct reader in = reader_of(changes); restore->fault == NULL && reader_more(&in);) {
        struct change change = change_read(&in);
        restore->fault = reader_ok(&in) ? take(restore, &change) : corrupt;
    }
    carry_mail(restore);
}

bool restore_end(struct restore *restore, struct writer *why)
{
    struct broker *first = restore->first;
    size_t session_count = restore->sessions.count;
    size_t cursor = 0;
    for (struct table_node *node; (node = table_any(&restore->sessions, &cursor)) != NULL;) {
        struct known_session *known = CONTAINER_OF(node, struct known_session, node);
        table_remove(&restore->sessions, node);
        outbox_finish_restoring(known->home, known->session);
        heap_free(first->heap, known);
    }
    drop_message(restore);
    const char *fault = restore->announcements.has_failed ? too_large : restore->fault;
    for (unsigned core = 0; core < first->mesh->count; core++) {
        restore->brokers[core]->ledger.last_number = restore->last_number;
    }
    if (fault == NULL) {
        log_info(first->log, "store: %zu sessions with %zu queued messages, and %zu retained ones",
                 session_count, restore->queued_count, restore->retained_count);
    }
    heap_free(first->heap, restore);
    return fault == NULL || refuse(why, "what the database holds %s", fault);
}
