/* The corners of P-256, by each choice of code, with and without a table for the key. */
#include "kernel/crypto/curve.h"
#include "kernel/crypto/der_writer.h"
#include "kernel/crypto/p256_table.h"
#include "tests/unit/dice.h"
#include "tests/unit/instruction_sets.h"
#include "tests/unit/test.h"
#include "tests/unit/vectors.h"

#define NIST_FOLDER VECTORS_FOLDER "asymmetric/ECDSA/FIPS_186-3/"
#define ZERO "0000000000000000000000000000000000000000000000000000000000000000"
#define PRIME "ffffffff00000001000000000000000000000000ffffffffffffffffffffffff"
#define ORDER_LESS_1 "ffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632550"
#define ROOT_OF_B "66485c780e2f83d72433bd5d84a06bb6541c2af31dae871728bf856a174f93f4"

static struct vectors vectors;
static struct p256_table table;

static struct bytes point_named(const char *x, const char *y)
{
    static uint8_t room[P256_POINT_SIZE];
    struct writer point = writer_of(BUFFER_OF(room));
    write_u8(&point, 4);
    write_bytes(&point, vectors_bytes(&vectors, x));
    write_bytes(&point, vectors_bytes(&vectors, y));
    return writer_bytes(&point);
}

static struct bytes point_of(struct bytes scalar)
{
    static uint8_t room[P256_POINT_SIZE];
    struct writer point = writer_of(BUFFER_OF(room));
    curve_write_public_point(&point, KEY_P256, scalar);
    return writer_bytes(&point);
}

/* BearSSL refuses these, which only a preimage of the hash could reach. */
static bool is_zero_modulo_order(const struct hash *hash)
{
    struct p256_number number = p256_number_read(bytes_at(hash->room, P256_SIZE));
    LIMBS_reduce_once(number.limbs, p256_order.value.limbs, P256_LIMBS);
    return p256_number_is_zero(&number);
}

static void check_signature(struct bytes point, struct bytes digest, struct bytes r, struct bytes s,
                            bool is_valid)
{
    /* A short digest is the same number with zeros before it, and a long one is cut. */
    struct hash hash = {.algorithm = HASH_SHA512};
    bytes_copy(hash.room + P256_SIZE - min_of(digest.size, P256_SIZE), digest);
    uint8_t room[128];
    struct writer signature = writer_of(BUFFER_OF(room));
    size_t pair = der_begin(&signature, DER_SEQUENCE);
    der_put_unsigned(&signature, r);
    der_put_unsigned(&signature, s);
    der_end(&signature, pair);

    struct public_key key = {KEY_P256, .point = point};
    INSTRUCTION_SETS_FOR_EACH (set) {
        bool is_refused_anyway = instructions_in_use == 0 && is_zero_modulo_order(&hash);
        assert_int_equal(curve_verify(&key, &hash, writer_bytes(&signature)),
                         is_valid && !is_refused_anyway);
    }
    key.table = &table;
    assert_int_equal(p256_table_fill(&table, point) &&
                         curve_verify(&key, &hash, writer_bytes(&signature)),
                     is_valid);
}

/* NIST's cases, and BoringSSL's own: an x beyond the order, and digests that are not reduced. */
TEST(verification_matches_the_vectors_of_boringssl)
{
    unsigned counts[2] = {0};
    vectors_open(&vectors, RING_FOLDER "/crypto/fipsmodule/ecdsa/ecdsa_verify_tests.txt");
    while (vectors_until(&vectors, "S")) {
        char next[32];
        bool is_valid = fgets(next, sizeof next, vectors.file) == NULL || next[0] == '\n';
        if (vectors_is(&vectors, "Curve", "P-256")) {
            check_signature(point_named("X", "Y"), vectors_bytes(&vectors, "Digest"),
                            vectors_bytes(&vectors, "R"), vectors_bytes(&vectors, "S"), is_valid);
            counts[is_valid]++;
        }
    }
    assert_true(counts[true] >= 15 && counts[true] + counts[false] == 85);
}

/* With the digest, r and s all alike, a verifier adds the key to the generator. */
TEST(a_sum_that_is_a_doubling_verifies_and_one_that_is_infinity_does_not)
{
    uint8_t x[P256_SIZE];
    memcpy(x, point_of(HEX("02")).data + 1, sizeof x);
    check_signature(point_of(HEX("01")), BYTES_OF(x), BYTES_OF(x), BYTES_OF(x), true);
    check_signature(point_of(HEX(ORDER_LESS_1)), BYTES_OF(x), BYTES_OF(x), BYTES_OF(x), false);
}

TEST(a_digest_of_zero_leaves_the_key_alone)
{
    uint8_t x[P256_SIZE];
    struct bytes key = point_of(HEX("05"));
    memcpy(x, key.data + 1, sizeof x);
    check_signature(key, HEX(ZERO), BYTES_OF(x), BYTES_OF(x), true);
    check_signature(key, HEX(ZERO), BYTES_OF(x), HEX("00"), false);
    check_signature(key, HEX(ZERO), HEX("00"), BYTES_OF(x), false);
}

static void check_point(struct bytes point, bool is_valid)
{
    uint8_t secret[P256_SIZE];
    INSTRUCTION_SETS_FOR_EACH (set) {
        assert_int_equal(curve_shared_secret(KEY_P256, BYTES("\x01"), point, secret), is_valid);
        assert_true(!is_valid || memcmp(secret, point.data + 1, sizeof secret) == 0);
    }
    assert_int_equal(p256_table_fill(&table, point), is_valid);
}

TEST(points_are_judged_as_by_nist)
{
    unsigned count = 0;
    vectors_open(&vectors, NIST_FOLDER "PKV.rsp");
    while (vectors_until(&vectors, "Result")) {
        /* The coordinates of the others do not fit in a point's encoding. */
        if (strcmp(vectors.heading, "P-256") == 0 && !vectors_is(&vectors, "Result", "F (1")) {
            check_point(point_named("Qx", "Qy"), vectors_is(&vectors, "Result", "P"));
            count++;
        }
    }
    assert_int_equal(count, 8);
}

TEST(a_point_has_one_encoding_and_infinity_has_none)
{
    check_point(HEX("04" ZERO ROOT_OF_B), true);
    check_point(HEX("04" PRIME ROOT_OF_B), false);
    check_point(HEX("06" ZERO ROOT_OF_B), false);
    check_point(HEX("04" ZERO ROOT_OF_B "00"), false);
    check_point(HEX("02" ZERO), false);
    check_point(HEX("04" ZERO ZERO), false);
    check_point(HEX("00"), false);
    check_point(BYTES(""), false);
}

TEST(public_points_match_nist)
{
    unsigned count = 0;
    vectors_open(&vectors, NIST_FOLDER "SigGen.txt");
    while (vectors_until(&vectors, "S")) {
        if (strcmp(vectors.heading, "P-256,SHA-256") == 0) {
            INSTRUCTION_SETS_FOR_EACH (set) {
                assert_bytes_equal(point_of(vectors_bytes(&vectors, "d")), point_named("Qx", "Qy"));
            }
            count++;
        }
    }
    assert_int_equal(count, 15);
}

TEST(a_table_multiplies_as_ring_does_without_it)
{
    struct dice dice = {1};
    struct bytes key = point_of(HEX("c0ffee"));
    assert_true(p256_table_fill(&table, key));
    for (unsigned round = 0; round < 500; round++) {
        /* Runs of zeros and of ones meet the point at infinity, and the table's ends. */
        uint8_t scalar[P256_SIZE];
        dice_fill(&dice, BUFFER_OF(scalar));
        size_t start = dice_below(&dice, sizeof scalar);
        memset(scalar + start, round % 2 == 0 ? 0 : 0xff,
               dice_below(&dice, sizeof scalar - start + 1));
        uint8_t expected[P256_SIZE];
        if (curve_scalar_is_valid(KEY_P256, BYTES_OF(scalar))) {
            assert_true(curve_shared_secret(KEY_P256, BYTES_OF(scalar), key, expected));
            struct p256_number number = p256_number_read(BYTES_OF(scalar));
            struct p256_jacobian product;
            p256_table_multiply(&product, &table, &number);
            uint8_t point[P256_POINT_SIZE];
            p256_point_store(point, &product);
            assert_bytes_equal(bytes_at(point + 1, P256_SIZE), BYTES_OF(expected));
        }
    }
}
