#include "kernel/tls/tls12_curves.h"

#include "kernel/crypto/curve.h"
#include "kernel/crypto/key_exchange.h"

static enum key_type type_of(int curve)
{
    return curve == BR_EC_secp256r1 ? KEY_P256 : KEY_P384;
}

/* The engine draws a scalar of this size, below this number. X25519 takes any. */
static const uint8_t *order_of(int curve, size_t *size)
{
    return br_ec_prime_i31.order(curve == BR_EC_curve25519 ? BR_EC_secp256r1 : curve, size);
}

static size_t offset_of_secret(int curve, size_t *size)
{
    bool is_x25519 = curve == BR_EC_curve25519;
    *size = is_x25519 ? KEY_EXCHANGE_SECRET_SIZE : curve_size(type_of(curve));
    return is_x25519 ? 0 : 1;
}

static size_t make_share(uint8_t *share, const uint8_t *scalar, size_t scalar_size, int curve)
{
    struct writer out = writer_of((struct buffer){share, CURVE_MAX_POINT_SIZE});
    if (curve != BR_EC_curve25519) {
        curve_write_public_point(&out, type_of(curve), bytes_at(scalar, scalar_size));
        return out.size;
    }
    struct key_exchange exchange = {.group = GROUP_X25519};
    memcpy(exchange.scalar, scalar, sizeof exchange.scalar);
    key_exchange_write_share(&out, &exchange);
    wipe(&exchange, sizeof exchange);
    return out.size;
}

static bool agree(struct bytes scalar, struct bytes share, int curve, uint8_t *secret)
{
    if (curve != BR_EC_curve25519) {
        return curve_shared_secret(type_of(curve), scalar, share, secret);
    }
    struct key_exchange exchange = {.group = GROUP_X25519};
    memcpy(exchange.scalar, scalar.data, sizeof exchange.scalar);
    bool is_valid = key_exchange_finish(&exchange, share, secret);
    wipe(&exchange, sizeof exchange);
    return is_valid;
}

/* The secret takes the place of the client's share, at offset_of_secret(). */
static uint32_t finish_exchange(uint8_t *share, size_t share_size, const uint8_t *scalar,
                                size_t scalar_size, int curve)
{
    uint8_t secret[CURVE_MAX_SIZE];
    bool is_valid =
        agree(bytes_at(scalar, scalar_size), bytes_at(share, share_size), curve, secret);
    if (is_valid) {
        size_t size;
        size_t offset = offset_of_secret(curve, &size);
        memcpy(share + offset, secret, size);
    }
    wipe(secret, sizeof secret);
    return is_valid;
}

static uint32_t verify(const br_ec_impl *curves, const void *digest, size_t digest_size,
                       const br_ec_public_key *client_key, const void *signature, size_t size)
{
    (void)curves;
    struct public_key key = {type_of(client_key->curve),
                             .point = bytes_at(client_key->q, client_key->qlen)};
    for (struct hash hash = {HASH_SHA256, {0}}; hash.algorithm <= HASH_SHA512; hash.algorithm++) {
        if (hash_size(hash.algorithm) == digest_size) {
            memcpy(hash.room, digest, digest_size);
            return curve_verify(&key, &hash, bytes_at(signature, size));
        }
    }
    return false;
}

void tls12_curves_lend(br_ssl_engine_context *engine)
{
    /* A server's handshake calls no other member. */
    static const br_ec_impl curves = {
        .supported_curves = 1U << BR_EC_secp256r1 | 1U << BR_EC_secp384r1 | 1U << BR_EC_curve25519,
        .order = order_of,
        .xoff = offset_of_secret,
        .mul = finish_exchange,
        .mulgen = make_share,
    };
    br_ssl_engine_set_ec(engine, &curves);
    br_ssl_engine_set_ecdsa(engine, verify);
}
