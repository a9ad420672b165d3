#include "kernel/broker/share.h"

#include "cfgformat/topic.h"
#include "kernel/broker/announce.h"
#include "kernel/broker/fan_out.h"
#include "kernel/broker/outbox.h"
#include "kernel/broker/route.h"

struct share {
    struct table_node node;
    struct subscription *entry; /* its filter, in broker.shares */
    struct list members;        /* on this core; whose turn it is comes first */
    struct bytes name;          /* behind the counts */
    uint64_t turn;
    uint32_t offers;   /* under way from this core */
    uint32_t total;    /* of the counts */
    uint32_t counts[]; /* of members and reserved places, by core */
};

/* Whom an offer will settle for. It gets less choosy after each round of the cores. */
enum standard {
    CONNECTED_WITH_ROOM,
    CONNECTED,
    ANY_MEMBER,
    STANDARDS
};

/* How far the search for a member has got. */
struct search {
    struct share *share;
    uint64_t tried; /* the cores, at this standard */
    uint8_t standard;
};

struct offer {
    struct courier courier;
    struct search search;
    bool was_taken;
    bool is_unknown_there;
};

static uint64_t hash_share(const struct table *table, const struct table_node *node)
{
    return siphash(&CONTAINER_OF(table, struct broker, shares_by_name)->common_key,
                   CONTAINER_OF(node, struct share, node)->name);
}

void shares_init(struct broker *broker)
{
    table_init(&broker->shares_by_name, broker->heap, hash_share);
}

static struct share *find(struct broker *broker, struct bytes name)
{
    struct table_node *node =
        table_chain(&broker->shares_by_name, siphash(&broker->common_key, name));
    while (node != NULL && !bytes_equal(CONTAINER_OF(node, struct share, node)->name, name)) {
        node = node->next;
    }
    return node == NULL ? NULL : CONTAINER_OF(node, struct share, node);
}

static struct share *provide(struct broker *broker, struct bytes name)
{
    struct share *share = find(broker, name);
    if (share != NULL) {
        return share;
    }
    unsigned cores = broker->mesh->count;
    share = heap_allocate(broker->heap, sizeof *share + cores * sizeof *share->counts + name.size);
    if (share == NULL ||
        subscriptions_add(&broker->shares, &share->entry, topic_shared_filter(name),
                          sizeof *share->entry) == NULL) {
        heap_free(broker->heap, share);
        return NULL;
    }
    bytes_copy(&share->counts[cores], name);
    share->name = bytes_at(&share->counts[cores], name.size);
    share->entry->share = share;
    list_init(&share->members);
    table_insert(&broker->shares_by_name, &share->node);
    return share;
}

static void destroy(struct broker *broker, struct share *share)
{
    subscriptions_remove(&broker->shares, &share->entry);
    table_remove(&broker->shares_by_name, &share->node);
    heap_free(broker->heap, share);
}

void shares_destroy(struct broker *broker)
{
    size_t cursor = 0;
    for (struct table_node *node; (node = table_any(&broker->shares_by_name, &cursor)) != NULL;) {
        destroy(broker, CONTAINER_OF(node, struct share, node));
    }
}

static void destroy_if_unused(struct broker *broker, struct share *share)
{
    if (share->total == 0 && share->offers == 0) {
        destroy(broker, share);
    }
}

static void set_count(struct share *share, unsigned core, uint32_t count)
{
    share->total += count - share->counts[core];
    share->counts[core] = count;
}

static bool hear_count(struct broker *broker, unsigned sender, struct bytes name, uint32_t count)
{
    struct share *share = count > 0 ? provide(broker, name) : find(broker, name);
    if (share != NULL) {
        set_count(share, sender, count);
        destroy_if_unused(broker, share);
    }
    return share != NULL || count == 0;
}

static void change_own_count(struct broker *broker, struct share *share, int change,
                             struct receipt *receipt)
{
    unsigned own = broker->mesh->index;
    set_count(share, own, share->counts[own] + change);
    announce(broker, hear_count, share->name, share->counts[own], receipt);
}

struct share *share_reserve(struct broker *broker, struct bytes name, struct receipt *receipt)
{
    struct share *share = provide(broker, name);
    if (share != NULL) {
        change_own_count(broker, share, 1, receipt);
    }
    return share;
}

void share_cancel(struct broker *broker, struct share *share)
{
    change_own_count(broker, share, -1, NULL);
    destroy_if_unused(broker, share);
}

void share_add_member(struct share *share, struct subscription *subscription)
{
    struct share_member *member = CONTAINER_OF(subscription, struct share_member, subscription);
    member->share = share;
    list_append(&share->members, &member->node);
}

void share_remove_member(struct broker *broker, struct subscription *subscription)
{
    struct share_member *member = CONTAINER_OF(subscription, struct share_member, subscription);
    list_remove(&member->node);
    share_cancel(broker, member->share);
}

static bool fits(const struct broker *broker, const struct subscription *subscription,
                 const struct message *message, enum standard standard)
{
    const struct session *session = subscription->session;
    return (standard == ANY_MEMBER || !session->is_away) &&
           (standard != CONNECTED_WITH_ROOM || outbox_has_room(broker, session, message)) &&
           (!subscription->needs_checks ||
            session_may_read(broker, session, message_topic(message)));
}

/* False if no member on this core fits. */
static bool give_to_member(struct broker *broker, struct share *share, unsigned origin,
                           struct message *lent, enum standard standard, struct carrier *carrier)
{
    LIST_FOR_EACH (node, &share->members) {
        const struct share_member *member = CONTAINER_OF(node, struct share_member, node);
        if (fits(broker, &member->subscription, lent, standard)) {
            struct message *own = route_adopt(broker, origin, lent);
            fan_out_to(broker, &member->subscription, lent, own, carrier);
            message_release(&broker->messages, own);
            list_remove(node);
            list_append(&share->members, node);
            return true;
        }
    }
    return false;
}

/* The core whose turn it is, or the next that has members and was not tried. False if none is. */
static bool pick_core(const struct broker *broker, struct search *search, unsigned *out)
{
    struct share *share = search->share;
    unsigned cores = broker->mesh->count;
    unsigned first = 0;
    if (share->total == 0) {
        return false;
    }
    for (uint64_t place = share->turn++ % share->total; place >= share->counts[first]; first++) {
        place -= share->counts[first];
    }
    for (; search->standard < STANDARDS; search->standard++, search->tried = 0) {
        for (unsigned i = 0; i < cores; i++) {
            *out = (first + i) % cores;
            if (share->counts[*out] > 0 && !(search->tried & core_bit(*out))) {
                search->tried |= core_bit(*out);
                return true;
            }
        }
    }
    return false;
}

static letter_fn on_offer;

/* Tries this core for as long as it is the one picked. */
static void place(struct broker *broker, struct journey *journey, struct search search)
{
    unsigned own = broker->mesh->index;
    unsigned core;
    do {
        if (!pick_core(broker, &search, &core)) {
            return;
        }
    } while (core == own && !give_to_member(broker, search.share, own, journey->message,
                                            search.standard, &journey->carrier));
    struct courier *courier =
        core != own ? courier_create(broker, journey, core, sizeof(struct offer)) : NULL;
    if (courier != NULL) {
        CONTAINER_OF(courier, struct offer, courier)->search = search;
        search.share->offers++;
        post_send(broker, core, &courier->letter, on_offer);
    }
}

static void on_offer_back(struct broker *broker, struct letter *letter)
{
    const struct offer *offer = CONTAINER_OF(letter, struct offer, courier.letter);
    struct share *share = offer->search.share;
    if (offer->is_unknown_there) {
        set_count(share, letter->sender, 0); /* in case there was no memory to tell us */
    }
    if (!offer->was_taken) {
        place(broker, offer->courier.journey, offer->search);
    }
    share->offers--;
    destroy_if_unused(broker, share);
    courier_on_return(broker, letter);
}

static void on_offer(struct broker *broker, struct letter *letter)
{
    struct offer *offer = CONTAINER_OF(letter, struct offer, courier.letter);
    struct share *share = find(broker, offer->search.share->name);
    offer->is_unknown_there = share == NULL || share->counts[broker->mesh->index] == 0;
    offer->was_taken =
        share != NULL &&
        give_to_member(broker, share, letter->sender, offer->courier.journey->message,
                       offer->search.standard, &offer->courier.carrier);
    courier_report(broker, &offer->courier, on_offer_back);
}

struct matching {
    struct broker *broker;
    struct journey *journey;
};

static void on_match(void *context, const struct subscription *entry)
{
    const struct matching *matching = context;
    place(matching->broker, matching->journey, (struct search){.share = entry->share});
}

void shares_offer(struct broker *broker, struct journey *journey)
{
    if (broker->shares_by_name.count > 0) {
        subscriptions_match(&broker->shares, message_topic(journey->message), on_match,
                            &(struct matching){broker, journey});
    }
}
