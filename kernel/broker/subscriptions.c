#include "kernel/broker/subscriptions.h"

#include "cfgformat/topic.h"
#include "kernel/access/filter.h"
#include "kernel/broker/loners.h"
#include "kernel/broker/session.h"

/* A subscription that is on an edge. */
struct listing {
    struct listing *next;
    struct listing **link; /* what points at this one */
    struct edge *edge;
    struct subscription subscription; /* last, for it may be the start of something larger */
};

struct edge {
    struct table_node node;
    struct edge *parent;
    struct listing *listings;
    uint32_t child_count;
    struct edge_hints hints;
    uint16_t literal_size;
    uint8_t ending;
    bool has_levels; /* an empty literal is either no level or one empty level */
    uint8_t literal[];
};

static struct listing *listing_of(const struct subscription *subscription)
{
    return CONTAINER_OF(subscription, struct listing, subscription);
}

static uint64_t hash_key(const struct subscriptions *index, const struct edge_key *key)
{
    uint64_t scattered_parent = (uintptr_t)key->parent * 0x9e3779b97f4a7c15 >> 32;
    return siphash(&index->key, key->literal) + scattered_parent + key->ending;
}

static uint64_t hash_edge(const struct table *table, const struct table_node *node)
{
    const struct edge *edge = CONTAINER_OF(node, struct edge, node);
    struct edge_key key = {.parent = edge->parent, .ending = edge->ending};
    key.literal = bytes_at(edge->literal, edge->literal_size);
    return hash_key(CONTAINER_OF(table, struct subscriptions, edges), &key);
}

void subscriptions_init(struct subscriptions *index, struct heap *heap, struct siphash_key key)
{
    *index = (struct subscriptions){.key = key};
    table_init(&index->edges, heap, hash_edge);
    loners_init(index, heap);
}

static uint16_t *hints_for(struct subscriptions *index, const struct edge_key *key)
{
    return &(key->parent == NULL ? &index->from_root : &key->parent->hints)->depths[key->ending];
}

static struct edge *find_edge(struct subscriptions *index, const struct edge_key *key)
{
    if (!(*hints_for(index, key) & edge_hint_bit(key))) {
        return NULL;
    }
    struct table_node *node = table_chain(&index->edges, hash_key(index, key));
    for (; node != NULL; node = node->next) {
        struct edge *edge = CONTAINER_OF(node, struct edge, node);
        if (edge->parent == key->parent && edge->ending == key->ending &&
            edge->has_levels == (key->depth > 0) &&
            bytes_equal(bytes_at(edge->literal, edge->literal_size), key->literal)) {
            return edge;
        }
    }
    return NULL;
}

static bool is_deep(const struct edge *parent, enum edge_ending ending)
{
    unsigned pluses_before = 0;
    for (; parent != NULL && pluses_before < SUBSCRIPTIONS_FREE_PLUSES; parent = parent->parent) {
        pluses_before++;
    }
    return ending == EDGE_PLUS && pluses_before == SUBSCRIPTIONS_FREE_PLUSES;
}

static struct edge *add_edge(struct subscriptions *index, const struct edge_key *key)
{
    struct edge *edge = heap_allocate(index->edges.heap, sizeof *edge + key->literal.size);
    if (edge == NULL) {
        return NULL;
    }
    edge->parent = key->parent;
    edge->ending = key->ending;
    edge->has_levels = key->depth > 0;
    edge->literal_size = key->literal.size;
    bytes_copy(edge->literal, key->literal);
    table_insert(&index->edges, &edge->node);
    *hints_for(index, key) |= edge_hint_bit(key);
    index->deep_edge_count += is_deep(key->parent, key->ending);
    if (key->parent != NULL) {
        key->parent->child_count++;
    }
    return edge;
}

/* Removes the edge if nothing needs it, and so on towards the root. */
static void prune(struct subscriptions *index, struct edge *edge)
{
    while (edge != NULL && edge->listings == NULL && edge->child_count == 0) {
        struct edge *parent = edge->parent;
        index->deep_edge_count -= is_deep(parent, edge->ending);
        table_remove(&index->edges, &edge->node);
        heap_free(index->edges.heap, edge);
        if (parent != NULL) {
            parent->child_count--;
        }
        edge = parent;
    }
}

/* `level` is the one that follows the key's literal, in the same text. */
static void extend_literal(struct edge_key *key, struct bytes level)
{
    key->literal =
        key->depth == 0 ? level : bytes_at(key->literal.data, key->literal.size + 1 + level.size);
    key->depth++;
}

static struct edge_key next_key(struct edge *parent, struct topic_levels *levels)
{
    struct edge_key key = {.parent = parent, .ending = EDGE_END};
    while (levels->more && key.ending == EDGE_END) {
        struct bytes level = topic_next_level(levels);
        if (topic_has_wildcard(level)) {
            key.ending = topic_level_is(level, '+') ? EDGE_PLUS : EDGE_HASH;
        } else {
            extend_literal(&key, level);
        }
    }
    return key;
}

/* The last edge of the filter's path, or NULL. */
static struct edge *follow(struct subscriptions *index, struct bytes filter, bool create)
{
    struct edge *edge = NULL;
    for (struct topic_levels levels = topic_levels_of(filter); levels.more;) {
        struct edge_key key = next_key(edge, &levels);
        edge = find_edge(index, &key);
        if (edge == NULL && create) {
            edge = add_edge(index, &key);
        }
        if (edge == NULL) {
            prune(index, key.parent);
            return NULL;
        }
    }
    return edge;
}

bool subscriptions_have_room_for(struct subscriptions *index, struct bytes filter)
{
    if (index->deep_edge_count < SUBSCRIPTIONS_MAX_DEEP_EDGES) {
        return true;
    }
    struct edge *edge = NULL;
    bool exists = true;
    unsigned pluses = 0;
    for (struct topic_levels levels = topic_levels_of(filter); levels.more;) {
        struct edge_key key = next_key(edge, &levels);
        if (key.ending == EDGE_PLUS) {
            pluses++;
            edge = exists ? find_edge(index, &key) : NULL;
            exists = edge != NULL;
        }
    }
    return exists || pluses <= SUBSCRIPTIONS_FREE_PLUSES;
}

/* Gives the key of the filter's first edge, which is the whole filter unless it has a +. */
static bool lacks_plus(struct bytes filter, struct edge_key *key)
{
    struct topic_levels levels = topic_levels_of(filter);
    *key = next_key(NULL, &levels);
    return key->ending != EDGE_PLUS;
}

struct subscription **subscriptions_find(struct subscriptions *index, struct subscription **list,
                                         struct bytes filter)
{
    struct edge_key key;
    const struct subscription *loner = lacks_plus(filter, &key) ? loners_find(index, &key) : NULL;
    const struct edge *edge = follow(index, filter, false);
    for (; (loner != NULL || edge != NULL) && *list != NULL; list = &(*list)->next_of_session) {
        if ((*list)->is_loner ? *list == loner : listing_of(*list)->edge == edge) {
            return list;
        }
    }
    return NULL;
}

static struct subscription *prepend(struct subscription **list, struct subscription *added)
{
    added->next_of_session = *list;
    *list = added;
    return added;
}

struct subscription *subscriptions_add(struct subscriptions *index, struct subscription **list,
                                       struct bytes filter, size_t size)
{
    struct edge *edge = follow(index, filter, true);
    size += offsetof(struct listing, subscription);
    struct listing *added = edge == NULL ? NULL : heap_allocate(index->edges.heap, size);
    if (added == NULL) {
        prune(index, edge);
        return NULL;
    }
    added->edge = edge;
    added->next = edge->listings;
    added->link = &edge->listings;
    if (added->next != NULL) {
        added->next->link = &added->next;
    }
    edge->listings = added;
    return prepend(list, &added->subscription);
}

struct subscription *subscriptions_add_for(struct subscriptions *index, struct session *session,
                                           struct bytes filter)
{
    struct edge_key key;
    struct subscription *added = lacks_plus(filter, &key) ? loners_add(index, &key, session) : NULL;
    if (added != NULL) {
        return prepend(&session->subscriptions, added);
    }
    added = subscriptions_add(index, &session->subscriptions, filter, sizeof *added);
    if (added != NULL) {
        added->session = session;
    }
    return added;
}

struct bytes subscription_stem(const struct subscription *subscription, struct stem_room *room)
{
    if (subscription->is_loner) {
        return loner_literal(subscription, room);
    }
    const struct edge *edge = listing_of(subscription)->edge;
    while (edge->parent != NULL) {
        edge = edge->parent;
    }
    return bytes_at(edge->literal, edge->literal_size);
}

void subscriptions_remove(struct subscriptions *index, struct subscription **link)
{
    struct subscription *subscription = *link;
    *link = subscription->next_of_session;
    if (subscription->is_loner) {
        loners_remove(index, subscription);
        return;
    }
    struct listing *removed = listing_of(subscription);
    *removed->link = removed->next;
    if (removed->next != NULL) {
        removed->next->link = removed->link;
    }
    prune(index, removed->edge);
    heap_free(index->edges.heap, removed);
}

struct match {
    struct subscriptions *index;
    subscription_fn *visit;
    void *context;
    bool hidden;
};

static bool is_hidden_from(const struct match *match, const struct edge_key *key)
{
    return match->hidden && key->parent == NULL && key->depth == 0;
}

static struct edge *find_plus(const struct match *match, struct edge_key key)
{
    key.ending = EDGE_PLUS;
    return is_hidden_from(match, &key) ? NULL : find_edge(match->index, &key);
}

static void visit_edge(const struct match *match, const struct edge *edge)
{
    const struct listing *each = edge == NULL ? NULL : edge->listings;
    for (; each != NULL; each = each->next) {
        match->visit(match->context, &each->subscription);
    }
}

static void visit_ending(const struct match *match, struct edge_key key, enum edge_ending ending)
{
    key.ending = ending;
    if (is_hidden_from(match, &key)) {
        return;
    }
    const struct subscription *loner = key.parent == NULL ? loners_find(match->index, &key) : NULL;
    if (loner != NULL) {
        match->visit(match->context, loner);
    }
    visit_edge(match, find_edge(match->index, &key));
}

/* It recurses once for each +, so no deeper than limits.max_topic_levels. */
static void match_from(const struct match *match, struct edge *parent, struct topic_levels levels)
{
    struct edge_key key = {.parent = parent};
    visit_ending(match, key, EDGE_HASH);
    while (levels.more) {
        struct bytes level = topic_next_level(&levels);
        struct edge *plus = find_plus(match, key);
        if (plus != NULL && !levels.more) {
            visit_edge(match, plus);
        }
        if (plus != NULL && plus->child_count > 0) {
            match_from(match, plus, levels);
        }
        extend_literal(&key, level);
        visit_ending(match, key, EDGE_HASH);
    }
    visit_ending(match, key, EDGE_END);
}

void subscriptions_match(struct subscriptions *index, struct bytes topic, subscription_fn *visit,
                         void *context)
{
    struct match match = {index, visit, context, topic_is_hidden(topic)};
    match_from(&match, NULL, topic_levels_of(topic));
}
