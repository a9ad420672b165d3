/*
 * A hash table whose nodes live inside their owners, at 8 bytes a node and two nodes a bucket.
 *
 * It grows and shrinks one bucket at a time (linear hashing), so no insertion pays for a rehash,
 * and takes its memory a page at a time. Inserting cannot fail: without memory to grow, the chains
 * just get longer. The owner walks a chain from table_chain() and compares keys itself.
 *
 * Keys come from the network, so hashes must be keyed: see siphash.h.
 */
#pragma once

#include "cfgformat/poison.h"
#include "kernel/base/heap.h"

enum {
    TABLE_FIRST_BUCKETS = 16,
    TABLE_PAGE_BUCKETS = (HEAP_PAGE_SIZE - POISON_GAP) / sizeof(void *)
};

struct table_node {
    struct table_node *next;
};

struct table;
typedef uint64_t table_hash_fn(const struct table *table, const struct table_node *node);

struct table {
    struct heap *heap;
    table_hash_fn *hash; /* finds its key through CONTAINER_OF(table, ...) */
    size_t count;
    size_t bucket_count;
    struct table_node *first_buckets[TABLE_FIRST_BUCKETS];
    struct table_node ***pages; /* of the further buckets */
    size_t page_capacity;
};

/* An empty table holds no memory, so there is nothing to destroy. */
void table_init(struct table *table, struct heap *heap, table_hash_fn *hash);

/* The first node of the chain in which any node with this hash is; or NULL. */
struct table_node *table_chain(struct table *table, uint64_t hash);

void table_insert(struct table *table, struct table_node *node);
void table_remove(struct table *table, struct table_node *node);

/* Some node, or NULL; for emptying the table. `*cursor` starts at 0. */
struct table_node *table_any(struct table *table, size_t *cursor);

/*
 * A walk that may be interrupted by any change. It meets once each node that is there throughout.
 * `*cursor` starts at 0, and may be any number. Visits a few nodes, and is false after the last.
 * `visit` may remove its node and no other. While it runs, a walk from `*cursor` would begin there.
 */
typedef void table_visit_fn(void *context, struct table_node *node);
bool table_scan(struct table *table, uint64_t *cursor, table_visit_fn *visit, void *context);
