#include "kernel/crypto/p256_table.h"

enum {
    TOOTH_SPACING = 8 * P256_SIZE / P256_TABLE_TEETH
};

static void add_up(struct p256_jacobian *sums, const struct p256_affine *key)
{
    struct p256_jacobian tooth = {key->x, key->y, p256_prime.one};
    for (size_t bit = 1; bit < P256_TABLE_SUMS; bit *= 2) {
        for (size_t i = 0; bit > 1 && i < TOOTH_SPACING; i++) {
            p256_point_double(&tooth, &tooth);
        }
        sums[bit - 1] = tooth;
        for (size_t lower = 1; lower < bit; lower++) {
            p256_point_add(&sums[bit + lower - 1], &sums[lower - 1], &tooth);
        }
    }
}

/* Montgomery's trick: the inverse of the product of every z yields the inverse of each. */
static void make_affine(struct p256_table *table, const struct p256_jacobian *sums)
{
    struct p256_number products_before[P256_TABLE_SUMS];
    struct p256_number running = p256_prime.one;
    for (size_t i = 0; i < P256_TABLE_SUMS; i++) {
        products_before[i] = running;
        p256_mul_mont(&running, &running, &sums[i].z);
    }
    p256_invert(&running, &p256_prime);
    for (size_t i = P256_TABLE_SUMS; i-- > 0;) {
        struct p256_number inverse;
        p256_mul_mont(&inverse, &running, &products_before[i]);
        p256_mul_mont(&running, &running, &sums[i].z);
        p256_point_to_affine(&table->sums[i], &sums[i], &inverse);
    }
}

bool p256_table_fill(struct p256_table *table, struct bytes key)
{
    struct p256_affine point;
    if (!p256_point_parse(key, &point)) {
        return false;
    }
    struct p256_jacobian sums[P256_TABLE_SUMS];
    add_up(sums, &point);
    make_affine(table, sums);
    return true;
}

static size_t bits_under_teeth(const struct p256_number *scalar, size_t offset)
{
    size_t bits = 0;
    for (size_t tooth = 0; tooth < P256_TABLE_TEETH; tooth++) {
        size_t place = tooth * TOOTH_SPACING + offset;
        bits |= (scalar->limbs[place / 64] >> place % 64 & 1) << tooth;
    }
    return bits;
}

/*
 * No addition meets two equal points. Both are multiples of the key by at most the scalar, and in
 * base 2^32 the doubled one has only even digits, while the table's has a digit 1.
 */
void p256_table_multiply(struct p256_jacobian *out, const struct p256_table *table,
                         const struct p256_number *scalar)
{
    *out = (struct p256_jacobian){0};
    for (size_t offset = TOOTH_SPACING; offset-- > 0;) {
        p256_point_double(out, out);
        size_t bits = bits_under_teeth(scalar, offset);
        if (bits != 0) {
            p256_point_add_affine(out, out, &table->sums[bits - 1]);
        }
    }
}
