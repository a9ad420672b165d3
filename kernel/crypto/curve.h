/*
 * Everything that is done on P-256 and P-384, and so the one place that chooses an implementation.
 * Points are uncompressed (SEC 1, 2.3.3), and scalars big-endian.
 */
#pragma once

#include "kernel/crypto/public_key.h"

enum {
    CURVE_MAX_SIZE = 48,
    CURVE_MAX_POINT_SIZE = 1 + 2 * CURVE_MAX_SIZE
};

/* Of a scalar or a coordinate; 0 if the type is neither curve. */
size_t curve_size(enum key_type curve);

/* Whether it has the right size and form. That it lies on the curve is checked at each use. */
bool curve_point_is_uncompressed(enum key_type curve, struct bytes point);

/* From 1 to below the group's order. The functions below take no other. */
bool curve_scalar_is_valid(enum key_type curve, struct bytes scalar);

void curve_write_public_point(struct writer *out, enum key_type curve, struct bytes scalar);

/* ECDH: curve_size() bytes. False if the point is not on the curve. */
bool curve_shared_secret(enum key_type curve, struct bytes scalar, struct bytes point,
                         uint8_t *secret);

/* ECDSA, with signatures in DER and nonces by RFC 6979. */
bool curve_sign(enum key_type curve, struct bytes scalar, const struct hash *hash,
                struct writer *out);
bool curve_verify(const struct public_key *key, const struct hash *hash, struct bytes signature);
