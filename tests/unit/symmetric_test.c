#include "kernel/crypto/aead.h"
#include "kernel/crypto/hkdf.h"
#include "kernel/crypto/sha256.h"
#include "tests/unit/dice.h"
#include "tests/unit/instruction_sets.h"
#include "tests/unit/test.h"
#include "tests/unit/vectors.h"

static struct vectors vectors;

TEST(sha256_matches_nist_however_it_is_cut)
{
    unsigned count = 0;
    vectors_open(&vectors, VECTORS_FOLDER "hashes/SHA2/SHA256ShortMsg.rsp");
    for (; vectors_until(&vectors, "MD"); count++) {
        struct bytes message = bytes_head(vectors_bytes(&vectors, "Msg"), count);
        INSTRUCTION_SETS_FOR_EACH (set) {
            for (size_t cut = 0; cut <= message.size; cut++) {
                br_sha256_context hash;
                sha256_start(&hash);
                sha256_add(&hash, bytes_head(message, cut));
                sha256_add(&hash, bytes_after(message, cut));
                struct digest digest = sha256_digest(&hash);
                assert_bytes_equal(BYTES_OF(digest.bytes), vectors_bytes(&vectors, "MD"));
            }
        }
    }
    assert_int_equal(count, 65);
}

TEST(sha256_pads_and_joins_blocks_as_bearssl_does)
{
    uint8_t text[400];
    dice_fill(&(struct dice){1}, BUFFER_OF(text));
    for (size_t size = 0; size <= sizeof text; size++) {
        br_sha256_context hash;
        sha256_start(&hash);
        sha256_add(&hash, bytes_at(text, size / 3));
        sha256_add(&hash, bytes_at(text + size / 3, size - size / 3));
        struct digest digest = sha256_digest(&hash);
        struct digest expected = digest_of(bytes_at(text, size));
        assert_bytes_equal(BYTES_OF(digest.bytes), BYTES_OF(expected.bytes));
    }
}

TEST(hmac_matches_rfc_4231)
{
    unsigned count = 0;
    vectors_open(&vectors, VECTORS_FOLDER "HMAC/rfc-4231-sha256.txt");
    for (; vectors_until(&vectors, "MD"); count++) {
        struct digest mac = hmac_of(vectors_bytes(&vectors, "Key"), vectors_bytes(&vectors, "Msg"));
        assert_bytes_equal(BYTES_OF(mac.bytes), vectors_bytes(&vectors, "MD"));
    }
    assert_int_equal(count, 6);
}

TEST(hkdf_matches_rfc_5869)
{
    INSTRUCTION_SETS_FOR_EACH (set) {
        unsigned count = 0;
        vectors_open(&vectors, VECTORS_FOLDER "KDF/rfc-5869-HKDF-SHA256.txt");
        for (; vectors_until(&vectors, "OKM"); count++) {
            struct digest key =
                hmac_of(vectors_bytes(&vectors, "salt"), vectors_bytes(&vectors, "IKM"));
            assert_bytes_equal(BYTES_OF(key.bytes), vectors_bytes(&vectors, "PRK"));
            uint8_t room[128];
            struct bytes expected = vectors_bytes(&vectors, "OKM");
            struct buffer output = {room, expected.size};
            hkdf_expand(BYTES_OF(key.bytes), vectors_bytes(&vectors, "info"), output);
            assert_bytes_equal(bytes_of_buffer(output), expected);
        }
        assert_int_equal(count, 3);
    }
}

static void check_aead(const struct aead_engine *engine, enum aead_cipher cipher,
                       struct bytes plain, struct bytes encrypted)
{
    struct aead_key key = {.cipher = cipher};
    bytes_copy(key.key, vectors_bytes(&vectors, "Key"));
    bytes_copy(key.nonce, vectors_bytes(&vectors, "IV"));
    struct bytes associated = vectors_bytes(&vectors, "AAD");
    uint8_t room[1024];
    struct buffer message = {room, plain.size + AEAD_TAG_SIZE};
    bytes_copy(room, plain);
    aead_seal(engine, &key, associated, message);
    assert_bytes_equal(bytes_at(room, plain.size), encrypted);
    assert_bytes_equal(bytes_at(room + plain.size, AEAD_TAG_SIZE), vectors_bytes(&vectors, "Tag"));
    assert_true(aead_open(engine, &key, associated, message));
    assert_bytes_equal(bytes_at(room, plain.size), plain);
}

static void check_gcm_file(const char *path, enum aead_cipher cipher)
{
    const struct aead_engine *engines[] = {aead_portable_engine(), aead_fastest_engine()};
    unsigned count = 0;
    vectors_open(&vectors, path);
    while (vectors_until(&vectors, "Tag")) {
        if (vectors_is(&vectors, "IVlen", "96") && vectors_is(&vectors, "Taglen", "128")) {
            for (size_t i = 0; i < COUNT_OF(engines); i++) {
                check_aead(engines[i], cipher, vectors_bytes(&vectors, "PT"),
                           vectors_bytes(&vectors, "CT"));
            }
            count++;
        }
    }
    assert_int_equal(count, 375);
}

TEST(both_aes_gcm_engines_match_nist)
{
    check_gcm_file(VECTORS_FOLDER "ciphers/AES/GCM/gcmEncryptExtIV128.rsp", AEAD_AES_128_GCM);
    check_gcm_file(VECTORS_FOLDER "ciphers/AES/GCM/gcmEncryptExtIV256.rsp", AEAD_AES_256_GCM);
}

TEST(chacha20_poly1305_matches_rfc_8439)
{
    vectors_open(&vectors, VECTORS_FOLDER "ciphers/ChaCha20Poly1305/openssl.txt");
    assert_true(vectors_until(&vectors, "Ciphertext"));
    check_aead(aead_fastest_engine(), AEAD_CHACHA20_POLY1305, vectors_bytes(&vectors, "Plaintext"),
               vectors_bytes(&vectors, "Ciphertext"));
    fclose(vectors.file);
}

TEST(a_message_opens_unless_any_bit_changed)
{
    const struct aead_engine *fastest = aead_fastest_engine();
    struct dice dice = {1};
    for (unsigned round = 0; round < 2000; round++) {
        struct aead_key key = {.cipher = round % 2};
        dice_fill(&dice, BUFFER_OF(key.key));
        uint8_t plain[300];
        uint8_t room[sizeof plain];
        dice_fill(&dice, BUFFER_OF(plain));
        memcpy(room, plain, sizeof room);
        size_t size = dice_below(&dice, sizeof room - AEAD_TAG_SIZE);
        struct buffer message = {room, size + AEAD_TAG_SIZE};
        aead_seal(fastest, &key, BYTES("header"), message);

        bool is_damaged = dice_percent(&dice, 50);
        room[dice_below(&dice, message.size)] ^= is_damaged << dice_below(&dice, 8);
        assert_int_equal(aead_open(aead_portable_engine(), &key, BYTES("header"), message),
                         !is_damaged);
        assert_true(is_damaged || memcmp(room, plain, size) == 0);
        assert_false(aead_open(fastest, &key, BYTES(""), (struct buffer){room, round % 16}));
    }
}
