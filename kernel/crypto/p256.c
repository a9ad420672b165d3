#include "kernel/crypto/p256.h"

#include <bearssl_rand.h>

#include "kernel/crypto/p256_table.h"

struct multiplication {
    struct p256_number scalar;
    struct p256_jacobian product;
};

void p256_multiply_generator(uint8_t product[P256_POINT_SIZE], struct bytes scalar)
{
    struct multiplication secret = {.scalar = p256_number_read(scalar)};
    p256_point_mul_base(&secret.product, &secret.scalar);
    p256_point_store(product, &secret.product);
    wipe(&secret, sizeof secret);
}

bool p256_multiply(uint8_t product[P256_POINT_SIZE], struct bytes scalar, struct bytes point)
{
    struct p256_affine peer;
    if (!p256_point_parse(point, &peer)) {
        return false;
    }
    struct multiplication secret = {.scalar = p256_number_read(scalar)};
    p256_point_mul(&secret.product, &secret.scalar, &peer.x, &peer.y);
    p256_point_store(product, &secret.product);
    wipe(&secret, sizeof secret);
    return true;
}

/* Of the leftmost 256 bits, which are less than twice the order. */
static struct p256_number modulo_order(struct bytes number)
{
    struct p256_number out = p256_number_read(bytes_head(number, P256_SIZE));
    LIMBS_reduce_once(out.limbs, p256_order.value.limbs, P256_LIMBS);
    return out;
}

/* So that a Montgomery product with the result is a plain quotient. */
static void make_divisor(struct p256_number *scalar)
{
    p256_scalar_mul_mont(scalar, scalar, &p256_order.to_montgomery);
    p256_invert(scalar, &p256_order);
}

struct signing {
    br_hmac_drbg_context nonces;
    uint8_t seed[2 * P256_SIZE];
    uint8_t candidate[P256_SIZE];
    struct p256_number key, message, nonce, s;
};

/* SEC 1, 4.1.3. False if it takes another nonce, about once in 2^32 times. */
static bool sign_with_next_nonce(struct signing *work, uint8_t *signature)
{
    br_hmac_drbg_generate(&work->nonces, work->candidate, sizeof work->candidate);
    work->nonce = p256_number_read(BYTES_OF(work->candidate));
    if (p256_number_is_zero(&work->nonce) ||
        !p256_number_is_below(&work->nonce, &p256_order.value)) {
        return false;
    }
    uint8_t point[P256_POINT_SIZE];
    p256_multiply_generator(point, BYTES_OF(work->candidate));
    struct p256_number r = modulo_order(bytes_after(BYTES_OF(point), 1));

    struct p256_number *s = &work->s;
    p256_scalar_mul_mont(s, &work->key, &p256_order.to_montgomery);
    p256_scalar_mul_mont(s, s, &r);
    LIMBS_add_mod(s->limbs, s->limbs, work->message.limbs, p256_order.value.limbs, P256_LIMBS);
    make_divisor(&work->nonce);
    p256_scalar_mul_mont(s, s, &work->nonce);

    p256_number_store(signature, &r);
    p256_number_store(signature + P256_SIZE, s);
    return !p256_number_is_zero(&r) && !p256_number_is_zero(s);
}

/* RFC 6979 3.3: the nonces are HMAC_DRBG's, seeded with the key and the reduced hash. */
void p256_sign(uint8_t signature[P256_SIGNATURE_SIZE], struct bytes scalar, const struct hash *hash)
{
    struct signing work = {.key = p256_number_read(scalar),
                           .message = modulo_order(hash_bytes(hash))};
    p256_number_store(work.seed, &work.key);
    p256_number_store(work.seed + P256_SIZE, &work.message);
    br_hmac_drbg_init(&work.nonces, hash_class(hash->algorithm), work.seed, sizeof work.seed);
    while (!sign_with_next_nonce(&work, signature)) {
    }
    wipe(&work, sizeof work);
}

static bool multiply_key(struct p256_jacobian *out, const struct public_key *key,
                         const struct p256_number *scalar)
{
    if (key->table != NULL) {
        p256_table_multiply(out, key->table, scalar);
        return true;
    }
    struct p256_affine point;
    if (!p256_point_parse(key->point, &point)) {
        return false;
    }
    p256_point_mul(out, scalar, &point.x, &point.y);
    return true;
}

/* Multiplying `x` by z^2 spares the inversion of z. */
static bool has_x(const struct p256_jacobian *point, const struct p256_number *x)
{
    struct p256_number scaled;
    p256_mul_mont(&scaled, x, &p256_prime.to_montgomery);
    p256_mul_mont(&scaled, &scaled, &point->z);
    p256_mul_mont(&scaled, &scaled, &point->z);
    return bytes_equal(BYTES_OF(scaled.limbs), BYTES_OF(point->x.limbs));
}

/* x is r modulo the order if it is r, or r plus the order where that stays below the prime. */
static bool has_x_modulo_order(const struct p256_jacobian *point, const struct p256_number *r)
{
    struct p256_number next;
    LIMBS_add_mod(next.limbs, r->limbs, p256_order.value.limbs, p256_prime.value.limbs, P256_LIMBS);
    bool has_wrapped = p256_number_is_below(&next, &p256_order.value);
    return has_x(point, r) || (!has_wrapped && has_x(point, &next));
}

/* SEC 1, 4.1.4. Nothing in it is secret. */
bool p256_verify(const struct public_key *key, const struct hash *hash,
                 const uint8_t signature[P256_SIGNATURE_SIZE])
{
    struct p256_number message = modulo_order(hash_bytes(hash));
    struct p256_number r = p256_number_read(bytes_at(signature, P256_SIZE));
    struct p256_number s = p256_number_read(bytes_at(signature + P256_SIZE, P256_SIZE));
    make_divisor(&s);

    struct multiplication of_key;
    p256_scalar_mul_mont(&of_key.scalar, &r, &s);
    if (!multiply_key(&of_key.product, key, &of_key.scalar)) {
        return false;
    }
    struct multiplication of_generator;
    p256_scalar_mul_mont(&of_generator.scalar, &message, &s);
    p256_point_mul_base_vartime(&of_generator.product, &of_generator.scalar);

    struct p256_jacobian sum;
    p256_point_add(&sum, &of_generator.product, &of_key.product);
    return !p256_number_is_zero(&sum.z) && has_x_modulo_order(&sum, &r);
}
