/* The tree is a treap. Its priorities are keyed hashes, so no choice of topics can unbalance it. */
#include "kernel/broker/retained.h"

#include "cfgformat/topic.h"
#include "kernel/access/filter.h"

struct retained_owner {
    struct table_node node;
    uint64_t count;
    uint64_t bytes;
    uint16_t name_size;
    uint8_t name[];
};

struct retained_entry {
    struct retained_entry *before;
    struct retained_entry *after;
    struct message *message;
    struct retained_owner *owner;
    uint64_t priority;
    uint64_t version;
    struct timer expiry;
};

static struct bytes name_of(const struct retained_owner *owner)
{
    return bytes_at(owner->name, owner->name_size);
}

static uint64_t hash_owner(const struct table *table, const struct table_node *node)
{
    return siphash(&CONTAINER_OF(table, struct retained, owners)->key,
                   name_of(CONTAINER_OF(node, struct retained_owner, node)));
}

static struct retained_owner *find_owner(struct retained *store, struct bytes name)
{
    struct table_node *node = table_chain(&store->owners, siphash(&store->key, name));
    for (; node != NULL; node = node->next) {
        struct retained_owner *owner = CONTAINER_OF(node, struct retained_owner, node);
        if (bytes_equal(name_of(owner), name)) {
            return owner;
        }
    }
    return NULL;
}

static bool charge(struct retained *store, struct retained_entry *entry, struct bytes name)
{
    entry->owner = find_owner(store, name);
    if (entry->owner == NULL) {
        entry->owner = heap_allocate(store->owners.heap, sizeof *entry->owner + name.size);
        if (entry->owner == NULL) {
            return false;
        }
        entry->owner->name_size = name.size;
        bytes_copy(entry->owner->name, name);
        table_insert(&store->owners, &entry->owner->node);
    }
    entry->owner->count++;
    entry->owner->bytes += message_cost(entry->message);
    store->count++;
    store->bytes += message_cost(entry->message);
    return true;
}

static void refund(struct retained *store, const struct retained_entry *entry)
{
    store->count--;
    store->bytes -= message_cost(entry->message);
    entry->owner->bytes -= message_cost(entry->message);
    if (--entry->owner->count == 0) {
        table_remove(&store->owners, &entry->owner->node);
        heap_free(store->owners.heap, entry->owner);
    }
}

static int compare(struct bytes topic, const struct retained_entry *entry)
{
    struct bytes other = message_topic(entry->message);
    size_t common = min_of(topic.size, other.size);
    int order = common == 0 ? 0 : memcmp(topic.data, other.data, common);
    return order != 0 ? order : (int)topic.size - (int)other.size;
}

/* The link that points at the topic's entry, or at nothing. */
static struct retained_entry **find_link(struct retained *store, struct bytes topic)
{
    struct retained_entry **link = &store->root;
    for (int order; *link != NULL && (order = compare(topic, *link)) != 0;) {
        link = order < 0 ? &(*link)->before : &(*link)->after;
    }
    return link;
}

static struct retained_entry *first_after(struct retained *store, struct bytes topic, bool or_equal)
{
    struct retained_entry *best = NULL;
    for (struct retained_entry *entry = store->root; entry != NULL;) {
        int order = compare(topic, entry);
        if (order < 0 || (order == 0 && or_equal)) {
            best = entry;
            entry = entry->before;
        } else {
            entry = entry->after;
        }
    }
    return best;
}

/* Goes down to where its priority belongs, and splits what hangs there into its two sides. */
static void insert(struct retained *store, struct retained_entry *entry)
{
    struct bytes topic = message_topic(entry->message);
    struct retained_entry **link = &store->root;
    while (*link != NULL && (*link)->priority > entry->priority) {
        link = compare(topic, *link) < 0 ? &(*link)->before : &(*link)->after;
    }
    struct retained_entry **before = &entry->before;
    struct retained_entry **after = &entry->after;
    for (struct retained_entry *rest = *link; rest != NULL;) {
        if (compare(topic, rest) < 0) {
            *after = rest;
            after = &rest->before;
            rest = rest->before;
        } else {
            *before = rest;
            before = &rest->after;
            rest = rest->after;
        }
    }
    *before = NULL;
    *after = NULL;
    *link = entry;
}

/* Zips the entry's two sides together in its place. */
static void remove_at(struct retained *store, struct retained_entry **link)
{
    struct retained_entry *entry = *link;
    struct retained_entry *before = entry->before;
    struct retained_entry *after = entry->after;
    while (before != NULL && after != NULL) {
        if (before->priority > after->priority) {
            *link = before;
            link = &before->after;
            before = before->after;
        } else {
            *link = after;
            link = &after->before;
            after = after->before;
        }
    }
    *link = before != NULL ? before : after;
    refund(store, entry);
    timer_stop(&entry->expiry);
    message_release(store->messages, entry->message);
    heap_free(store->owners.heap, entry);
}

void retained_init(struct retained *store, struct messages *messages, struct siphash_key key,
                   uint64_t now_ms)
{
    *store = (struct retained){.messages = messages, .key = key};
    timer_wheel_init(&store->expiries, now_ms);
    table_init(&store->owners, messages->heap, hash_owner);
}

void retained_destroy(struct retained *store)
{
    while (store->root != NULL) {
        remove_at(store, &store->root);
    }
}

const struct config_key *retained_exceeded_limit(struct retained *store,
                                                 const struct config *config,
                                                 const struct message *message, struct bytes owner)
{
    const struct retained_entry *old = *find_link(store, message_topic(message));
    uint64_t old_cost = old == NULL ? 0 : message_cost(old->message);
    uint64_t cost = message_cost(message);
    if (store->bytes - old_cost + cost > config->limits_max_retained_bytes) {
        return CONFIG_KEY(limits_max_retained_bytes);
    }
    if (cost > old_cost && heap_available(store->owners.heap) < config->memory_min_free_mb << 20) {
        return CONFIG_KEY(memory_min_free_mb);
    }
    if (owner.size == 0) {
        return NULL;
    }
    const struct retained_owner *share = find_owner(store, owner);
    bool replaces_own = old != NULL && old->owner == share;
    uint64_t other_count = share == NULL ? 0 : share->count - replaces_own;
    uint64_t other_bytes = share == NULL ? 0 : share->bytes - (replaces_own ? old_cost : 0);
    if (other_bytes + cost > config->limits_max_retained_bytes_per_device) {
        return CONFIG_KEY(limits_max_retained_bytes_per_device);
    }
    uint64_t most = config->limits_max_retained_per_device;
    return most > 0 && other_count >= most ? CONFIG_KEY(limits_max_retained_per_device) : NULL;
}

bool retained_store(struct retained *store, struct message *message, struct bytes owner)
{
    struct retained_entry *entry = heap_allocate(store->owners.heap, sizeof *entry);
    if (entry == NULL) {
        return false;
    }
    entry->message = message;
    if (!charge(store, entry, owner)) {
        heap_free(store->owners.heap, entry);
        return false;
    }
    message_share(message);
    entry->priority = siphash(&store->key, message_topic(message));
    entry->version = ++store->version;
    retained_remove(store, message_topic(message));
    insert(store, entry);
    if (message->expires) {
        timer_start(&store->expiries, &entry->expiry, message_end_ms(message));
    }
    return true;
}

void retained_remove(struct retained *store, struct bytes topic)
{
    struct retained_entry **link = find_link(store, topic);
    if (*link != NULL) {
        remove_at(store, link);
    }
}

bool retained_expire_one(struct retained *store, uint64_t now_ms)
{
    struct timer *timer = timer_next_expired(&store->expiries, now_ms);
    if (timer != NULL) {
        retained_remove(store,
                        message_topic(CONTAINER_OF(timer, struct retained_entry, expiry)->message));
    }
    return timer != NULL;
}

bool retained_may_match(struct retained *store, struct bytes filter)
{
    struct bytes stem = topic_filter_stem(filter);
    const struct retained_entry *first = first_after(store, stem, true);
    return first != NULL && bytes_start_with(message_topic(first->message), stem);
}

struct retained_walk retained_walk_begin(const struct retained *store)
{
    return (struct retained_walk){.version = store->version};
}

void retained_walk_end(struct retained *store, struct retained_walk *walk)
{
    message_release(store->messages, walk->reached);
    walk->reached = NULL;
}

/* All that a/b/# can match is a/b itself, and the topics that start with a/b/. */
bool retained_walk_step(struct retained *store, struct retained_walk *walk, struct bytes filter,
                        struct message **found)
{
    struct bytes prefix =
        bytes_head(filter, min_of(bytes_find(filter, '+'), bytes_find(filter, '#')));
    bool has_wildcard = prefix.size < filter.size;
    const struct retained_entry *entry;
    if (!walk->begun) {
        walk->begun = true;
        entry = *find_link(store, has_wildcard ? bytes_head(prefix, prefix.size - 1) : filter);
    } else {
        entry = walk->reached == NULL ? first_after(store, prefix, true)
                                      : first_after(store, message_topic(walk->reached), false);
        if (!has_wildcard || entry == NULL ||
            !bytes_start_with(message_topic(entry->message), prefix)) {
            return false;
        }
        message_release(store->messages, walk->reached);
        walk->reached = message_share(entry->message);
    }
    bool wanted = entry != NULL && entry->version <= walk->version &&
                  filter_covers(filter, message_topic(entry->message), NULL);
    *found = wanted ? entry->message : NULL;
    return true;
}
