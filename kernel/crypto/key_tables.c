#include "kernel/crypto/key_tables.h"

#include "kernel/crypto/p256_table.h"

struct key_table {
    uint8_t point[P256_POINT_SIZE];
    struct p256_table table;
};

struct key_tables {
    size_t count;
    size_t capacity;
    struct key_table places[];
};

struct key_tables *key_tables_create(struct heap *heap, size_t capacity)
{
    struct key_tables *tables =
        heap_allocate(heap, sizeof *tables + capacity * sizeof *tables->places);
    if (tables != NULL) {
        tables->capacity = capacity;
    }
    return tables;
}

const struct p256_table *key_tables_find(const struct key_tables *tables,
                                         const struct public_key *key)
{
    for (size_t i = 0; tables != NULL && key->type == KEY_P256 && i < tables->count; i++) {
        if (bytes_equal(BYTES_OF(tables->places[i].point), key->point)) {
            return &tables->places[i].table;
        }
    }
    return NULL;
}

void key_tables_add(struct key_tables *tables, const struct public_key *key)
{
    if (!instructions_include(INSTRUCTIONS_BASELINE) || key->type != KEY_P256 || tables == NULL ||
        tables->count == tables->capacity || key_tables_find(tables, key) != NULL) {
        return;
    }
    struct key_table *place = &tables->places[tables->count];
    if (p256_table_fill(&place->table, key->point)) {
        bytes_copy(place->point, key->point);
        tables->count++;
    }
}
