/*
 * One core's tables for the P-256 keys of CAs, with which a signature verifies in under half the
 * time. The first keys to be added keep their places: to make a table costs more than it saves
 * once, so none is ever replaced.
 */
#pragma once

#include "kernel/base/heap.h"
#include "kernel/crypto/public_key.h"

/* NULL stands for one without room. heap_free() ends it. */
struct key_tables;

/* NULL if there is no memory. Each place takes 16 KiB. */
struct key_tables *key_tables_create(struct heap *heap, size_t capacity);

/* For the key's own field `table`. NULL if it has none. */
const struct p256_table *key_tables_find(const struct key_tables *tables,
                                         const struct public_key *key);

/* Does nothing if the key has a table, cannot have one, or finds no room. */
void key_tables_add(struct key_tables *tables, const struct public_key *key);
