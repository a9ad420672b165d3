#include "kernel/crypto/p256_point.h"

#include <assert.h>

enum {
    UNCOMPRESSED = 0x04,
    WINDOW_BITS = 4,
    WINDOWS_IN_LIMB = 64 / WINDOW_BITS
};

/* SEC 2, 2.4.2 */
const struct p256_modulus p256_prime = {
    .value = {{0xffffffffffffffff, 0x00000000ffffffff, 0x0000000000000000, 0xffffffff00000001}},
    .one = {{0x0000000000000001, 0xffffffff00000000, 0xffffffffffffffff, 0x00000000fffffffe}},
    .to_montgomery = {{0x0000000000000003, 0xfffffffbffffffff, 0xfffffffffffffffe,
                       0x00000004fffffffd}},
};

const struct p256_modulus p256_order = {
    .value = {{0xf3b9cac2fc632551, 0xbce6faada7179e84, 0xffffffffffffffff, 0xffffffff00000000}},
    .one = {{0x0c46353d039cdaaf, 0x4319055258e8617b, 0x0000000000000000, 0x00000000ffffffff}},
    .to_montgomery = {{0x83244c95be79eea2, 0x4699799c49bd6fa6, 0x2845b2392b6bec59,
                       0x66e12d94f3d95620}},
};

static const struct p256_number coefficient_b = {
    {0x3bce3c3e27d2604b, 0x651d06b0cc53b0f6, 0xb3ebbd55769886bc, 0x5ac635d8aa3a93e7}};

struct p256_number p256_number_read(struct bytes number)
{
    assert(number.size <= P256_SIZE);
    struct p256_number out = {0};
    for (size_t place = 0; place < number.size; place++) {
        out.limbs[place / 8] |= (uint64_t)number.data[number.size - 1 - place] << 8 * (place % 8);
    }
    return out;
}

void p256_number_store(uint8_t out[P256_SIZE], const struct p256_number *number)
{
    for (size_t i = 0; i < P256_LIMBS; i++) {
        store_be(out + 8 * i, 8, number->limbs[P256_LIMBS - 1 - i]);
    }
}

bool p256_number_is_zero(const struct p256_number *number)
{
    return LIMBS_are_zero(number->limbs, P256_LIMBS) != 0;
}

bool p256_number_is_below(const struct p256_number *number, const struct p256_number *bound)
{
    return LIMBS_less_than(number->limbs, bound->limbs, P256_LIMBS) != 0;
}

static void multiply(struct p256_number *out, const struct p256_number *a,
                     const struct p256_number *b, const struct p256_modulus *modulus)
{
    if (modulus == &p256_order) {
        p256_scalar_mul_mont(out, a, b);
    } else {
        p256_mul_mont(out, a, b);
    }
}

static void square_for_window(struct p256_number *number, const struct p256_modulus *modulus)
{
    if (modulus == &p256_order) {
        p256_scalar_sqr_rep_mont(number, number, WINDOW_BITS);
        return;
    }
    for (size_t i = 0; i < WINDOW_BITS; i++) {
        p256_sqr_mont(number, number);
    }
}

/* By Fermat, the power of the modulus less 2. Only that public exponent steers the steps. */
void p256_invert(struct p256_number *number, const struct p256_modulus *modulus)
{
    struct p256_number exponent = modulus->value;
    exponent.limbs[0] -= 2;
    struct p256_number powers[1 << WINDOW_BITS] = {modulus->one, *number};
    for (size_t i = 2; i < COUNT_OF(powers); i++) {
        multiply(&powers[i], &powers[i / 2], &powers[i - i / 2], modulus);
    }
    *number = modulus->one;
    for (size_t window = P256_LIMBS * WINDOWS_IN_LIMB; window-- > 0;) {
        uint64_t limb = exponent.limbs[window / WINDOWS_IN_LIMB];
        size_t digit = (limb >> window % WINDOWS_IN_LIMB * WINDOW_BITS) % COUNT_OF(powers);
        square_for_window(number, modulus);
        if (digit != 0) {
            multiply(number, number, &powers[digit], modulus);
        }
    }
    wipe(powers, sizeof powers);
}

/* y^2 = x^3 - 3x + b */
static bool is_on_curve(const struct p256_affine *point)
{
    const uint64_t *prime = p256_prime.value.limbs;
    struct p256_number right;
    p256_sqr_mont(&right, &point->x);
    p256_mul_mont(&right, &right, &point->x);
    for (size_t i = 0; i < 3; i++) {
        LIMBS_sub_mod(right.limbs, right.limbs, point->x.limbs, prime, P256_LIMBS);
    }
    struct p256_number b;
    p256_mul_mont(&b, &coefficient_b, &p256_prime.to_montgomery);
    LIMBS_add_mod(right.limbs, right.limbs, b.limbs, prime, P256_LIMBS);

    struct p256_number left;
    p256_sqr_mont(&left, &point->y);
    return bytes_equal(BYTES_OF(left.limbs), BYTES_OF(right.limbs));
}

static bool parse_coordinate(const uint8_t *encoded, struct p256_number *out)
{
    *out = p256_number_read(bytes_at(encoded, P256_SIZE));
    if (!p256_number_is_below(out, &p256_prime.value)) {
        return false;
    }
    p256_mul_mont(out, out, &p256_prime.to_montgomery);
    return true;
}

/* SEC 1, 3.2.2.1. The cofactor is 1, so each point of the curve has the group's order. */
bool p256_point_parse(struct bytes encoded, struct p256_affine *point)
{
    return encoded.size == P256_POINT_SIZE && encoded.data[0] == UNCOMPRESSED &&
           parse_coordinate(encoded.data + 1, &point->x) &&
           parse_coordinate(encoded.data + 1 + P256_SIZE, &point->y) && is_on_curve(point);
}

void p256_point_to_affine(struct p256_affine *out, const struct p256_jacobian *point,
                          const struct p256_number *inverse_of_z)
{
    struct p256_number power;
    p256_sqr_mont(&power, inverse_of_z);
    p256_mul_mont(&out->x, &point->x, &power);
    p256_mul_mont(&power, &power, inverse_of_z);
    p256_mul_mont(&out->y, &point->y, &power);
    wipe(&power, sizeof power);
}

void p256_point_store(uint8_t out[P256_POINT_SIZE], const struct p256_jacobian *point)
{
    static const struct p256_number from_montgomery = {{1}};
    assert(!p256_number_is_zero(&point->z));
    struct p256_number inverse = point->z;
    p256_invert(&inverse, &p256_prime);
    struct p256_affine affine;
    p256_point_to_affine(&affine, point, &inverse);
    p256_mul_mont(&affine.x, &affine.x, &from_montgomery);
    p256_mul_mont(&affine.y, &affine.y, &from_montgomery);

    out[0] = UNCOMPRESSED;
    p256_number_store(out + 1, &affine.x);
    p256_number_store(out + 1 + P256_SIZE, &affine.y);
    wipe(&inverse, sizeof inverse);
    wipe(&affine, sizeof affine);
}
