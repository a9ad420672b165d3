#include "kernel/crypto/curve.h"

#include <bearssl_ec.h>

#include "kernel/crypto/der_writer.h"
#include "kernel/crypto/p256.h"

enum {
    UNCOMPRESSED = 0x04
};

static const struct curve {
    const br_ec_impl *code;
    int id;
    size_t size;
} curves[] = {
    [KEY_P256] = {&br_ec_p256_m31, BR_EC_secp256r1, 32},
    [KEY_P384] = {&br_ec_prime_i31, BR_EC_secp384r1, 48},
};

size_t curve_size(enum key_type curve)
{
    return curve < COUNT_OF(curves) ? curves[curve].size : 0;
}

bool curve_point_is_uncompressed(enum key_type curve, struct bytes point)
{
    return point.size == 1 + 2 * curve_size(curve) && point.data[0] == UNCOMPRESSED;
}

/* In constant time: the scalar is below the order if subtracting the order borrows. */
bool curve_scalar_is_valid(enum key_type curve, struct bytes scalar)
{
    size_t size;
    const uint8_t *order = curves[curve].code->order(curves[curve].id, &size);
    unsigned borrow = 0;
    unsigned any_bit = 0;
    for (size_t place = 1; place <= size; place++) {
        unsigned byte = place <= scalar.size ? scalar.data[scalar.size - place] : 0;
        borrow = (byte - order[size - place] - borrow) >> 8 & 1;
        any_bit |= byte;
    }
    return (scalar.size <= size) & borrow & (any_bit != 0);
}

static bool is_left_to_ring(enum key_type curve)
{
    return curve == KEY_P256 && instructions_include(INSTRUCTIONS_BASELINE);
}

void curve_write_public_point(struct writer *out, enum key_type curve, struct bytes scalar)
{
    uint8_t point[CURVE_MAX_POINT_SIZE];
    if (is_left_to_ring(curve)) {
        p256_multiply_generator(point, scalar);
    } else {
        curves[curve].code->mulgen(point, scalar.data, scalar.size, curves[curve].id);
    }
    write_bytes(out, bytes_at(point, 1 + 2 * curve_size(curve)));
}

bool curve_shared_secret(enum key_type curve, struct bytes scalar, struct bytes point,
                         uint8_t *secret)
{
    if (!curve_point_is_uncompressed(curve, point)) {
        return false;
    }
    const struct curve *chosen = &curves[curve];
    uint8_t product[CURVE_MAX_POINT_SIZE];
    bytes_copy(product, point);
    bool is_on_curve = is_left_to_ring(curve) ? p256_multiply(product, scalar, point)
                                              : chosen->code->mul(product, point.size, scalar.data,
                                                                  scalar.size, chosen->id);
    memcpy(secret, product + 1, chosen->size);
    wipe(product, sizeof product);
    return is_on_curve;
}

bool curve_sign(enum key_type curve, struct bytes scalar, const struct hash *hash,
                struct writer *out)
{
    const struct curve *chosen = &curves[curve];
    br_ec_private_key key = {chosen->id, (uint8_t *)scalar.data, scalar.size};
    uint8_t halves[2 * CURVE_MAX_SIZE];
    if (is_left_to_ring(curve)) {
        p256_sign(halves, scalar, hash);
    } else if (br_ecdsa_i31_sign_raw(chosen->code, hash_class(hash->algorithm), hash->room, &key,
                                     halves) == 0) {
        return false;
    }
    size_t pair = der_begin(out, DER_SEQUENCE);
    der_put_unsigned(out, bytes_at(halves, chosen->size));
    der_put_unsigned(out, bytes_at(halves + chosen->size, chosen->size));
    der_end(out, pair);
    return true;
}

/* BearSSL's own conversion from DER is lenient, and its verification lets r be zero. */
static void convert_signature_half(struct reader *in, enum key_type curve, struct writer *out)
{
    struct bytes number = der_read_unsigned(in);
    if (reader_require(in, curve_scalar_is_valid(curve, number))) {
        write_repeated(out, 0, curve_size(curve) - number.size);
        write_bytes(out, number);
    }
}

bool curve_verify(const struct public_key *key, const struct hash *hash, struct bytes signature)
{
    uint8_t room[2 * CURVE_MAX_SIZE];
    struct writer raw = writer_of(BUFFER_OF(room));
    struct reader in = reader_of(signature);
    struct reader pair = der_enter(&in, DER_SEQUENCE);
    convert_signature_half(&pair, key->type, &raw);
    convert_signature_half(&pair, key->type, &raw);
    der_leave(&in, &pair);
    if (!reader_done(&in) || !curve_point_is_uncompressed(key->type, key->point)) {
        return false;
    }
    if (is_left_to_ring(key->type)) {
        return p256_verify(key, hash, room);
    }
    const struct curve *chosen = &curves[key->type];
    br_ec_public_key point = {chosen->id, (uint8_t *)key->point.data, key->point.size};
    return br_ecdsa_i31_vrfy_raw(chosen->code, hash->room, hash_size(hash->algorithm), &point,
                                 raw.data, raw.size);
}
