/*
 * ECDH and ECDSA over ring's points, for curve.c, where INSTRUCTIONS_BASELINE are in use. Every
 * scalar has passed curve_scalar_is_valid(), and so has each half of a signature.
 */
#pragma once

#include "kernel/crypto/p256_point.h"
#include "kernel/crypto/public_key.h"

enum {
    P256_SIGNATURE_SIZE = 2 * P256_SIZE /* r, then s */
};

void p256_multiply_generator(uint8_t product[P256_POINT_SIZE], struct bytes scalar);

/* False if p256_point_parse() refuses the point. */
bool p256_multiply(uint8_t product[P256_POINT_SIZE], struct bytes scalar, struct bytes point);

void p256_sign(uint8_t signature[P256_SIGNATURE_SIZE], struct bytes scalar,
               const struct hash *hash);
bool p256_verify(const struct public_key *key, const struct hash *hash,
                 const uint8_t signature[P256_SIGNATURE_SIZE]);
