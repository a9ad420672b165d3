/*
 * Multiples of one public key, for a key that verifies many signatures: Lim and Lee's comb. Nothing
 * here is in constant time, and all of it needs INSTRUCTIONS_BASELINE.
 */
#pragma once

#include "kernel/crypto/p256_point.h"

enum {
    P256_TABLE_TEETH = 8,
    P256_TABLE_SUMS = (1 << P256_TABLE_TEETH) - 1
};

/* sums[i - 1] adds up 2^(32 t) times the key, for each bit t that is set in i. */
struct p256_table {
    struct p256_affine sums[P256_TABLE_SUMS];
};

/* False if p256_point_parse() refuses the key. */
bool p256_table_fill(struct p256_table *table, struct bytes key);

/* The scalar is below the order. */
void p256_table_multiply(struct p256_jacobian *out, const struct p256_table *table,
                         const struct p256_number *scalar);
