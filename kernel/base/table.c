#include "kernel/base/table.h"

#include <assert.h>

/* The highest power of two that is not above `value`. */
static size_t top_bit(size_t value)
{
    return (size_t)1 << (63 - __builtin_clzll(value));
}

static struct table_node **bucket_at(struct table *table, size_t index)
{
    if (index < TABLE_FIRST_BUCKETS) {
        return &table->first_buckets[index];
    }
    size_t further = index - TABLE_FIRST_BUCKETS;
    return &table->pages[further / TABLE_PAGE_BUCKETS][further % TABLE_PAGE_BUCKETS];
}

/* A bucket that does not exist yet is still part of the one that it will be split from. */
static struct table_node **bucket_of(struct table *table, uint64_t hash)
{
    size_t half = top_bit(table->bucket_count);
    size_t index = hash & (2 * half - 1);
    return bucket_at(table, index < table->bucket_count ? index : index - half);
}

static void link_node(struct table *table, struct table_node *node)
{
    struct table_node **bucket = bucket_of(table, table->hash(table, node));
    node->next = *bucket;
    *bucket = node;
}

static void redistribute(struct table *table, struct table_node **bucket)
{
    struct table_node *node = *bucket;
    *bucket = NULL;
    while (node != NULL) {
        struct table_node *next = node->next;
        link_node(table, node);
        node = next;
    }
}

/* The list of pages is short: for a million nodes it has 8 KiB. */
static bool make_room_for_page(struct table *table, size_t number)
{
    if (number < table->page_capacity) {
        return true;
    }
    size_t capacity = max_of(2 * number, 2);
    struct table_node ***pages = heap_allocate(table->heap, capacity * sizeof *pages);
    if (pages != NULL) {
        bytes_copy(pages, bytes_at(table->pages, number * sizeof *pages));
        heap_free(table->heap, table->pages);
        table->pages = pages;
        table->page_capacity = capacity;
    }
    return pages != NULL;
}

static bool add_page(struct table *table, size_t number)
{
    struct table_node **page = heap_allocate(table->heap, TABLE_PAGE_BUCKETS * sizeof *page);
    if (page == NULL || !make_room_for_page(table, number)) {
        heap_free(table->heap, page);
        return false;
    }
    table->pages[number] = page;
    return true;
}

static void drop_page(struct table *table, size_t number)
{
    heap_free(table->heap, table->pages[number]);
    if (number == 0) {
        heap_free(table->heap, table->pages);
        table->pages = NULL;
        table->page_capacity = 0;
    }
}

static void add_bucket(struct table *table)
{
    size_t index = table->bucket_count;
    size_t further = index - TABLE_FIRST_BUCKETS;
    if (further % TABLE_PAGE_BUCKETS != 0 || add_page(table, further / TABLE_PAGE_BUCKETS)) {
        table->bucket_count++;
        redistribute(table, bucket_at(table, index - top_bit(index)));
    }
}

static void drop_bucket(struct table *table)
{
    size_t index = --table->bucket_count;
    size_t further = index - TABLE_FIRST_BUCKETS;
    redistribute(table, bucket_at(table, index));
    if (further % TABLE_PAGE_BUCKETS == 0) {
        drop_page(table, further / TABLE_PAGE_BUCKETS);
    }
}

void table_init(struct table *table, struct heap *heap, table_hash_fn *hash)
{
    *table = (struct table){.heap = heap, .hash = hash, .bucket_count = TABLE_FIRST_BUCKETS};
}

struct table_node *table_chain(struct table *table, uint64_t hash)
{
    return *bucket_of(table, hash);
}

void table_insert(struct table *table, struct table_node *node)
{
    if (++table->count > 2 * table->bucket_count) {
        add_bucket(table);
    }
    link_node(table, node);
}

void table_remove(struct table *table, struct table_node *node)
{
    struct table_node **link = bucket_of(table, table->hash(table, node));
    while (*link != node) {
        assert(*link != NULL);
        link = &(*link)->next;
    }
    *link = node->next;
    node->next = NULL;
    table->count--;
    if (table->bucket_count > max_of(table->count, TABLE_FIRST_BUCKETS)) {
        drop_bucket(table);
    }
}

struct table_node *table_any(struct table *table, size_t *cursor)
{
    for (; table->count > 0; ++*cursor) {
        struct table_node *node = *bucket_at(table, *cursor % table->bucket_count);
        if (node != NULL) {
            return node;
        }
    }
    return NULL;
}

/* Read backwards, the hashes of a bucket are one span, which a split cuts in two. */
static uint64_t place_of(const struct table *table, const struct table_node *node)
{
    return __builtin_bitreverse64(table->hash(table, node));
}

static uint64_t last_place_in_bucket(const struct table *table, uint64_t place)
{
    size_t half = top_bit(table->bucket_count);
    bool is_split = (__builtin_bitreverse64(place) & (half - 1)) + half < table->bucket_count;
    return place | UINT64_MAX >> (__builtin_ctzll(half) + is_split);
}

/* The node that comes first from that place on, in its bucket. Its address breaks a tie. */
static struct table_node *first_from(struct table *table, uint64_t *place, uintptr_t address)
{
    struct table_node *first = NULL;
    uint64_t from = *place;
    for (struct table_node *node = *bucket_of(table, __builtin_bitreverse64(from)); node != NULL;
         node = node->next) {
        uint64_t own = place_of(table, node);
        if ((own > from || (own == from && (uintptr_t)node > address)) &&
            (first == NULL || own < *place || (own == *place && node < first))) {
            first = node;
            *place = own;
        }
    }
    return first;
}

bool table_scan(struct table *table, uint64_t *cursor, table_visit_fn *visit, void *context)
{
    uintptr_t address = 0;
    for (struct table_node *node; (node = first_from(table, cursor, address)) != NULL;) {
        address = (uintptr_t)node;
        visit(context, node);
    }
    *cursor = last_place_in_bucket(table, *cursor) + 1;
    return *cursor != 0;
}
