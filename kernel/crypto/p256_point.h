/* Numbers and points of P-256, for p256.c and p256_table.c. All the arithmetic is ring's. */
#pragma once

#include "kernel/crypto/ring.h"

enum {
    P256_SIZE = 32,
    P256_POINT_SIZE = 1 + 2 * P256_SIZE
};

/* Coordinates are modulo the prime, and scalars modulo the order. */
struct p256_modulus {
    struct p256_number value;
    struct p256_number one;           /* 2^256, which is 1 in Montgomery's form */
    struct p256_number to_montgomery; /* 2^512 */
};

extern const struct p256_modulus p256_prime;
extern const struct p256_modulus p256_order;

/* Big-endian, and at most P256_SIZE bytes. */
struct p256_number p256_number_read(struct bytes number);
void p256_number_store(uint8_t out[P256_SIZE], const struct p256_number *number);

bool p256_number_is_zero(const struct p256_number *number);
bool p256_number_is_below(const struct p256_number *number, const struct p256_number *bound);

/* In Montgomery's form, in place and in constant time. 0 stays 0. */
void p256_invert(struct p256_number *number, const struct p256_modulus *modulus);

/* False unless it is uncompressed, has coordinates below the prime, and lies on the curve. */
bool p256_point_parse(struct bytes encoded, struct p256_affine *point);

/* Uncompressed. It must not be the point at infinity. */
void p256_point_store(uint8_t out[P256_POINT_SIZE], const struct p256_jacobian *point);

void p256_point_to_affine(struct p256_affine *out, const struct p256_jacobian *point,
                          const struct p256_number *inverse_of_z);
