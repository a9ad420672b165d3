#include "kernel/broker/loners.h"

#include "kernel/broker/session.h"

struct loner {
    struct table_node node;
    struct subscription subscription;
    uint8_t
        mark; /* of its hash: the others in a chain are passed without a look at their sessions */
    uint8_t ending : 2;
    bool has_levels : 1; /* an empty literal is either no level or one empty level */
    bool omits_identity : 1;
    uint8_t head_size; /* of the text before the identity */
    uint8_t text_size;
    uint8_t text[];
};

/* A literal is these three, one after the other. */
struct pieces {
    struct bytes head;
    struct bytes identity;
    struct bytes tail;
};

static struct bytes identity_of(const struct session *session)
{
    return session_subject(session).names.identity;
}

static struct pieces pieces_of(const struct loner *loner)
{
    struct bytes text = bytes_at(loner->text, loner->text_size);
    return (struct pieces){
        bytes_head(text, loner->head_size),
        loner->omits_identity ? identity_of(loner->subscription.session) : BYTES(""),
        bytes_after(text, loner->head_size),
    };
}

static struct pieces cut_out(struct bytes literal, struct bytes identity)
{
    for (size_t at = 0; at + identity.size <= literal.size; at++) {
        if (bytes_start_with(bytes_after(literal, at), identity)) {
            return (struct pieces){bytes_head(literal, at), identity,
                                   bytes_after(literal, at + identity.size)};
        }
    }
    return (struct pieces){literal, BYTES(""), BYTES("")};
}

static bool spell(struct pieces pieces, struct bytes literal)
{
    struct reader in = reader_of(literal);
    return read_if(&in, pieces.head) && read_if(&in, pieces.identity) &&
           bytes_equal(read_rest(&in), pieces.tail);
}

struct bytes loner_literal(const struct subscription *subscription, struct stem_room *room)
{
    struct pieces pieces = pieces_of(CONTAINER_OF(subscription, struct loner, subscription));
    struct writer out = writer_of(BUFFER_OF(room->bytes));
    write_bytes(&out, pieces.head);
    write_bytes(&out, pieces.identity);
    write_bytes(&out, pieces.tail);
    return writer_bytes(&out);
}

static uint64_t hash_literal(const struct subscriptions *index, struct bytes literal,
                             unsigned ending)
{
    return siphash(&index->key, literal) + ending;
}

/* From bits that the table does not use. */
static uint8_t mark_of(uint64_t hash)
{
    return hash >> 56;
}

static uint64_t hash_loner(const struct table *table, const struct table_node *node)
{
    const struct loner *loner = CONTAINER_OF(node, struct loner, node);
    struct stem_room room;
    return hash_literal(CONTAINER_OF(table, struct subscriptions, loners),
                        loner_literal(&loner->subscription, &room), loner->ending);
}

void loners_init(struct subscriptions *index, struct heap *heap)
{
    table_init(&index->loners, heap, hash_loner);
}

static struct subscription *find(struct subscriptions *index, const struct edge_key *key,
                                 uint64_t hash)
{
    for (struct table_node *node = table_chain(&index->loners, hash); node; node = node->next) {
        struct loner *loner = CONTAINER_OF(node, struct loner, node);
        if (loner->mark == mark_of(hash) && loner->ending == key->ending &&
            loner->has_levels == (key->depth > 0) && spell(pieces_of(loner), key->literal)) {
            return &loner->subscription;
        }
    }
    return NULL;
}

struct subscription *loners_find(struct subscriptions *index, const struct edge_key *key)
{
    bool may_exist = index->of_loners.depths[key->ending] & edge_hint_bit(key);
    return may_exist ? find(index, key, hash_literal(index, key->literal, key->ending)) : NULL;
}

struct subscription *loners_add(struct subscriptions *index, const struct edge_key *key,
                                struct session *session)
{
    uint64_t hash = hash_literal(index, key->literal, key->ending);
    if (key->literal.size > sizeof(struct stem_room) || find(index, key, hash) != NULL) {
        return NULL;
    }
    struct pieces pieces = cut_out(key->literal, identity_of(session));
    size_t text_size = pieces.head.size + pieces.tail.size;
    struct loner *loner = heap_allocate(
        index->loners.heap, max_of(sizeof *loner, offsetof(struct loner, text) + text_size));
    if (loner == NULL) {
        return NULL;
    }
    loner->subscription = (struct subscription){.session = session, .is_loner = true};
    loner->mark = mark_of(hash);
    loner->ending = key->ending;
    loner->has_levels = key->depth > 0;
    loner->omits_identity = pieces.identity.size > 0;
    loner->head_size = pieces.head.size;
    loner->text_size = text_size;
    bytes_copy(loner->text, pieces.head);
    bytes_copy(loner->text + pieces.head.size, pieces.tail);
    table_insert(&index->loners, &loner->node);
    index->of_loners.depths[key->ending] |= edge_hint_bit(key);
    return &loner->subscription;
}

void loners_remove(struct subscriptions *index, struct subscription *subscription)
{
    struct loner *loner = CONTAINER_OF(subscription, struct loner, subscription);
    table_remove(&index->loners, &loner->node);
    heap_free(index->loners.heap, loner);
}
