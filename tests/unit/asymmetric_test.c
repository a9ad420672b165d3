#include "cfgformat/text.h"
#include "kernel/crypto/curve.h"
#include "kernel/crypto/key_exchange.h"
#include "kernel/crypto/private_key.h"
#include "kernel/tls/certificate.h"
#include "tests/unit/fixture.h"
#include "tests/unit/instruction_sets.h"
#include "tests/unit/test.h"
#include "tests/unit/vectors.h"

static struct vectors vectors;
static const unsigned hash_bits[] = {[HASH_SHA256] = 256, [HASH_SHA384] = 384, [HASH_SHA512] = 512};

static bool find_hash(enum hash_algorithm *hash)
{
    for (*hash = 0; *hash < COUNT_OF(hash_bits); ++*hash) {
        char name[16];
        snprintf(name, sizeof name, "SHA%u", hash_bits[*hash]);
        if (vectors_is(&vectors, "SHAAlg", name)) {
            return true;
        }
    }
    return false;
}

/* Returns how many cases had a supported key and hash. */
static unsigned check_rsa_file(const char *path, enum signature_kind kind)
{
    unsigned count = 0;
    vectors_open(&vectors, path);
    while (vectors_until(&vectors, "Result")) {
        struct public_key key = {KEY_RSA, .modulus = vectors_number(&vectors, "n"),
                                 .exponent = vectors_number(&vectors, "e")};
        struct signature_algorithm algorithm = {
            .kind = kind, .salt_size = vectors_number(&vectors, "SaltVal").size};
        if (find_hash(&algorithm.hash)) {
            bool is_supported = public_key_bits(&key) >= RSA_MIN_BITS;
            assert_int_equal(public_key_verify(&key, algorithm, vectors_bytes(&vectors, "Msg"),
                                               vectors_bytes(&vectors, "S")),
                             is_supported && vectors_is(&vectors, "Result", "P"));
            count += is_supported;
        }
    }
    return count;
}

TEST(rsa_verification_matches_nist)
{
#define RSA_FOLDER VECTORS_FOLDER "asymmetric/RSA/FIPS_186-2/"
    assert_int_equal(check_rsa_file(RSA_FOLDER "SigVerPSS_186-3.rsp", SIGNATURE_RSA_PSS), 162);
    assert_int_equal(check_rsa_file(RSA_FOLDER "SigVer15_186-3.rsp", SIGNATURE_RSA_PKCS1), 162);
}

static void write_integer(struct writer *out, struct bytes magnitude)
{
    write_u8(out, DER_INTEGER);
    struct length_prefix length = write_length_begin(out, 1);
    write_repeated(out, 0, magnitude.data[0] >> 7);
    write_bytes(out, magnitude);
    write_length_end(out, length);
}

static struct bytes point_at(struct buffer room, const char *x, const char *y)
{
    struct writer point = writer_of(room);
    write_u8(&point, 4);
    write_bytes(&point, vectors_bytes(&vectors, x));
    write_bytes(&point, vectors_bytes(&vectors, y));
    return writer_bytes(&point);
}

static void check_ecdsa_case(enum key_type curve, enum hash_algorithm hash)
{
    uint8_t point_room[CURVE_MAX_POINT_SIZE];
    struct public_key key = {curve, .point = point_at(BUFFER_OF(point_room), "Qx", "Qy")};
    uint8_t room[128];
    struct writer signature = writer_of(BUFFER_OF(room));
    write_u8(&signature, DER_SEQUENCE);
    struct length_prefix length = write_length_begin(&signature, 1);
    write_integer(&signature, vectors_number(&vectors, "R"));
    write_integer(&signature, vectors_number(&vectors, "S"));
    write_length_end(&signature, length);
    struct signature_algorithm algorithm = {SIGNATURE_ECDSA, hash, 0};
    assert_int_equal(public_key_verify(&key, algorithm, vectors_bytes(&vectors, "Msg"),
                                       writer_bytes(&signature)),
                     vectors_is(&vectors, "Result", "P"));
}

TEST(ecdsa_verification_matches_nist)
{
    unsigned count = 0;
    vectors_open(&vectors, VECTORS_FOLDER "asymmetric/ECDSA/FIPS_186-3/SigVer.rsp");
    while (vectors_until(&vectors, "Result")) {
        for (unsigned pair = 0; pair < 2 * COUNT_OF(hash_bits); pair++) {
            char heading[32];
            snprintf(heading, sizeof heading, "%s,SHA-%u", key_type_name(pair % 2),
                     hash_bits[pair / 2]);
            if (strcmp(vectors.heading, heading) == 0) {
                check_ecdsa_case(pair % 2, pair / 2);
                count++;
            }
        }
    }
    assert_int_equal(count, 90);
}

TEST(p256_exchange_matches_nist_and_refuses_its_bad_points)
{
    INSTRUCTION_SETS_FOR_EACH (set) {
        unsigned agreed = 0;
        unsigned refused = 0;
        vectors_open(&vectors, VECTORS_FOLDER
                     "asymmetric/ECDH/KASValidityTest_ECCStaticUnified_NOKC_ZZOnly_resp.fax");
        while (vectors_until(&vectors, "Result")) {
            if (strcmp(vectors.heading, "EC - SHA256") != 0) {
                continue;
            }
            struct key_exchange exchange = {.group = GROUP_P256};
            bytes_copy(exchange.scalar, vectors_bytes(&vectors, "dsIUT"));
            uint8_t room[CURVE_MAX_POINT_SIZE];
            uint8_t secret[KEY_EXCHANGE_SECRET_SIZE];
            bool is_accepted = key_exchange_finish(
                &exchange, point_at(BUFFER_OF(room), "QsCAVSx", "QsCAVSy"), secret);
            bool is_off_curve =
                vectors_is(&vectors, "Result", "F (1 ") || vectors_is(&vectors, "Result", "F (2 ");
            assert_int_equal(is_accepted, !is_off_curve);
            refused += is_off_curve;
            if (vectors_is(&vectors, "Result", "P")) {
                assert_bytes_equal(BYTES_OF(secret), vectors_bytes(&vectors, "Z"));
                agreed++;
            }
        }
        assert_true(agreed >= 10 && refused >= 2);
    }
}

TEST(x25519_matches_rfc_7748_and_refuses_points_of_small_order)
{
    INSTRUCTION_SETS_FOR_EACH (set) {
        struct key_exchange exchange = {.group = GROUP_X25519};
        uint8_t secret[KEY_EXCHANGE_SECRET_SIZE];
        unsigned count = 0;
        vectors_open(&vectors, VECTORS_FOLDER "asymmetric/X25519/rfc7748.txt");
        for (; vectors_until(&vectors, "OUTPUT_U"); count++) {
            bytes_copy(exchange.scalar, vectors_bytes(&vectors, "INPUT_SCALAR"));
            assert_true(key_exchange_finish(&exchange, vectors_bytes(&vectors, "INPUT_U"), secret));
            assert_bytes_equal(BYTES_OF(secret), vectors_bytes(&vectors, "OUTPUT_U"));
        }
        assert_true(count >= 2);
        static const char *const bad[] = {
            "0000000000000000000000000000000000000000000000000000000000000000",
            "0100000000000000000000000000000000000000000000000000000000000000",
            "e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800",
            "edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
            "09",
        };
        for (size_t i = 0; i < COUNT_OF(bad); i++) {
            assert_false(key_exchange_finish(&exchange, HEX(bad[i]), secret));
        }
    }
}

TEST(a_scalar_lies_between_zero_and_the_order)
{
#define P256_ORDER_START "ffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc6325"
    assert_true(curve_scalar_is_valid(KEY_P256, HEX("01")));
    assert_true(curve_scalar_is_valid(KEY_P256, HEX(P256_ORDER_START "50")));
    assert_false(curve_scalar_is_valid(KEY_P256, HEX(P256_ORDER_START "51")));
    assert_false(curve_scalar_is_valid(KEY_P256, HEX("01" P256_ORDER_START "00")));
    assert_false(curve_scalar_is_valid(KEY_P256, HEX("0000")));
    assert_false(curve_scalar_is_valid(KEY_P256, BYTES("")));
}

struct key_pair {
    struct private_key secret;
    struct public_key public;
};

static struct key_pair pair_named(const char *name)
{
    struct certificate certificate;
    assert_true(certificate_parse(fixture_certificate(name), &certificate));
    struct key_pair pair = {.public = certificate.key};
    struct writer why = writer_counting();
    assert_true(private_key_parse(fixture_key(name), &pair.secret, &why));
    return pair;
}

static void check_round_trip(const char *name, struct signature_algorithm algorithm)
{
    static const uint8_t salt[HASH_MAX_SIZE] = {1, 2, 3};
    struct key_pair pair = pair_named(name);
    uint8_t room[SIGNATURE_MAX_SIZE + 1] = {0};
    struct writer out = writer_of(BUFFER_OF(room));
    assert_true(private_key_sign(&pair.secret, algorithm, BYTES("text"),
                                 bytes_at(salt, algorithm.salt_size), &out));
    struct bytes signature = writer_bytes(&out);
    assert_true(public_key_verify(&pair.public, algorithm, BYTES("text"), signature));
    assert_false(public_key_verify(&pair.public, algorithm, BYTES("test"), signature));
    assert_false(
        public_key_verify(&pair.public, algorithm, BYTES("text"), bytes_at(room, out.size + 1)));
    for (enum signature_kind kind = SIGNATURE_UNKNOWN; kind <= SIGNATURE_RSA_PSS; kind++) {
        struct signature_algorithm other = {kind, algorithm.hash, algorithm.salt_size + 1};
        bool is_the_same = kind == algorithm.kind && kind != SIGNATURE_RSA_PSS;
        assert_int_equal(public_key_verify(&pair.public, other, BYTES("text"), signature),
                         is_the_same);
    }
}

TEST(a_signature_verifies_for_its_message_and_algorithm_only)
{
    for (enum hash_algorithm hash = 0; hash < COUNT_OF(hash_bits); hash++) {
        check_round_trip("server", (struct signature_algorithm){SIGNATURE_ECDSA, hash, 0});
        check_round_trip("p384", (struct signature_algorithm){SIGNATURE_ECDSA, hash, 0});
        check_round_trip("rsa2048", (struct signature_algorithm){SIGNATURE_RSA_PKCS1, hash, 0});
        check_round_trip("rsa2048",
                         (struct signature_algorithm){SIGNATURE_RSA_PSS, hash, hash_size(hash)});
    }
}

TEST(a_key_matches_its_own_certificate_only)
{
    static const char *const names[] = {"server", "device-1", "p384", "rsa2048"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (size_t j = 0; j < COUNT_OF(names); j++) {
            struct key_pair mine = pair_named(names[i]);
            struct key_pair other = pair_named(names[j]);
            assert_int_equal(private_key_matches(&mine.secret, &other.public), i == j);
        }
    }
}

TEST(an_rsa_key_with_a_wrong_part_releases_no_signature)
{
    struct key_pair pair = pair_named("rsa2048");
    pair.secret.rsa.dp = pair.secret.rsa.dq;
    struct writer out = writer_counting();
    struct signature_algorithm algorithm = {SIGNATURE_RSA_PKCS1, HASH_SHA256, 0};
    assert_false(private_key_sign(&pair.secret, algorithm, BYTES("text"), BYTES(""), &out));
    assert_int_equal(out.size, 0);
    assert_false(private_key_matches(&pair.secret, &pair.public));
}

static void check_refusal(struct bytes der, const char *reason)
{
    uint8_t room[200];
    struct writer why = writer_of(BUFFER_OF(room));
    struct private_key key;
    assert_false(private_key_parse(der, &key, &why));
    assert_mentions(writer_bytes(&why), reason);
}

TEST(an_unusable_key_is_named)
{
    check_refusal(fixture_key("rsa1024"), "the key is RSA-1024; use P-256");
    check_refusal(fixture_key("p521"), "the key is P-521");
    check_refusal(fixture_key("ed25519"), "the key is Ed25519");
    check_refusal(fixture_certificate("server"), "not unencrypted PKCS#8");
    check_refusal(bytes_head(fixture_key("server"), 60), "not unencrypted PKCS#8");
}
