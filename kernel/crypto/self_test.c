#include "kernel/crypto/self_test.h"

#include <assert.h>
#include <sodium/crypto_sign_ed25519.h>
#include <sodium/utils.h>

#include "cfgformat/text.h"
#include "kernel/crypto/aead.h"
#include "kernel/crypto/crc32c.h"
#include "kernel/crypto/curve.h"
#include "kernel/crypto/hkdf.h"
#include "kernel/crypto/key_exchange.h"
#include "kernel/crypto/p256_table.h"

enum {
    SCRATCH_SIZE = 1024,
    LONG_MESSAGE_SIZE = 333
};

static uint8_t value_of(char digit)
{
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static struct bytes unhex(struct writer *scratch, const char *hex)
{
    size_t start = scratch->size;
    for (; *hex != '\0'; hex += 2) {
        write_u8(scratch, value_of(hex[0]) << 4 | value_of(hex[1]));
    }
    assert(writer_ok(scratch));
    return bytes_after(writer_bytes(scratch), start);
}

static bool hash_gives(struct writer *scratch, enum hash_algorithm algorithm, const char *expected)
{
    struct hash hash = hash_of(algorithm, BYTES("abc"));
    return bytes_equal(hash_bytes(&hash), unhex(scratch, expected));
}

/* FIPS 180-2, appendices B.1, D.1 and C.1 */
static bool check_sha2(struct writer *scratch)
{
    return hash_gives(scratch, HASH_SHA256,
                      "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad") &&
           hash_gives(scratch, HASH_SHA384,
                      "cb00753f45a35e8bb5a03d699ac65007272c32ab0eded1631a8b605a43ff5bed"
                      "8086072ba1e7cc2358baeca134c825a7") &&
           hash_gives(scratch, HASH_SHA512,
                      "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a"
                      "2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f");
}

/* B.2, whose padding takes a second block */
static bool check_sha256_blocks(struct writer *scratch)
{
    struct hash hash =
        hash_of(HASH_SHA256, BYTES("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"));
    return bytes_equal(
        hash_bytes(&hash),
        unhex(scratch, "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"));
}

/* The check value of CRC-32/ISCSI in Greg Cook's catalogue: a word, and a byte. */
static bool check_crc32c(struct writer *scratch)
{
    (void)scratch;
    return crc32c(0, BYTES("123456789")) == 0xe3069283;
}

/* RFC 5869 A.1 */
static bool check_hkdf(struct writer *scratch)
{
    struct bytes salt = unhex(scratch, "000102030405060708090a0b0c");
    struct bytes material = unhex(scratch, "0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b");
    struct bytes info = unhex(scratch, "f0f1f2f3f4f5f6f7f8f9");
    struct bytes expected =
        unhex(scratch, "3cb25f25faacd57a90434f64d0362f2a2d2d0a90cf1a5a4c5db02d56ecc4c5bf"
                       "34007208d5b887185865");
    struct digest key = hmac_of(salt, material);
    uint8_t output[42];
    hkdf_expand(BYTES_OF(key.bytes), info, BUFFER_OF(output));
    return bytes_equal(BYTES_OF(output), expected);
}

struct aead_vector {
    enum aead_cipher cipher;
    const char *key, *nonce, *associated, *sealed;
};

static bool aead_gives(struct writer *scratch, const struct aead_vector *vector, struct bytes plain)
{
    const struct aead_engine *engine = aead_fastest_engine();
    struct aead_key key = {.cipher = vector->cipher};
    bytes_copy(key.key, unhex(scratch, vector->key));
    bytes_copy(key.nonce, unhex(scratch, vector->nonce));
    struct bytes associated = unhex(scratch, vector->associated);
    struct bytes sealed = unhex(scratch, vector->sealed);

    uint8_t room[SCRATCH_SIZE];
    struct buffer message = {room, sealed.size};
    bytes_copy(message.data, plain);
    aead_seal(engine, &key, associated, message);
    bool is_right = bytes_equal(bytes_of_buffer(message), sealed) &&
                    aead_open(engine, &key, associated, message) &&
                    bytes_start_with(bytes_of_buffer(message), plain);
    bytes_copy(message.data, sealed);
    return is_right && !aead_open(engine, &key, bytes_after(associated, 1), message);
}

/* McGrew and Viega, "The Galois/Counter Mode of Operation", test cases 4 and 16 */
static bool check_aes_gcm(struct writer *scratch)
{
    static const struct aead_vector vector = {
        .cipher = AEAD_AES_128_GCM,
        .key = "feffe9928665731c6d6a8f9467308308",
        .nonce = "cafebabefacedbaddecaf888",
        .associated = "feedfacedeadbeeffeedfacedeadbeefabaddad2",
        .sealed = "42831ec2217774244b7221b784d0d49ce3aa212f2c02a4e035c17e2329aca12e"
                  "21d514b25466931c7d8f6a5aac84aa051ba30b396a0aac973d58e091"
                  "5bc94fbc3221a5db94fae95ae7121a47",
    };
    struct aead_vector longer_key = vector;
    longer_key.cipher = AEAD_AES_256_GCM;
    longer_key.key = "feffe9928665731c6d6a8f9467308308feffe9928665731c6d6a8f9467308308";
    longer_key.sealed = "522dc1f099567d07f47f37a32a84427d643a8cdcbfe5c0c97598a2bd2555d1aa"
                        "8cb08e48590dbb3da7b08b1056828838c5f61e6393ba7a0abcc9f662"
                        "76fc6ece0f4e1768cddf8853bb2d551b";
    struct bytes plain =
        unhex(scratch, "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a72"
                       "1c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39");
    return aead_gives(scratch, &vector, plain) && aead_gives(scratch, &longer_key, plain);
}

/* Those are too short for the loops that take 4 or 8 blocks at once. So the engines check each
 * other. */
static bool check_long_aes_gcm(struct writer *scratch)
{
    const struct aead_engine *fastest = aead_fastest_engine();
    const struct aead_key key = {.cipher = AEAD_AES_128_GCM};
    struct buffer message = {write_reserve(scratch, LONG_MESSAGE_SIZE), LONG_MESSAGE_SIZE};
    memset(message.data, 0, message.size);
    aead_seal(fastest, &key, BYTES(""), message);
    struct buffer copy = {write_reserve(scratch, message.size), message.size};
    memcpy(copy.data, message.data, message.size);
    return aead_open(aead_portable_engine(), &key, BYTES(""), copy) &&
           aead_open(fastest, &key, BYTES(""), message) &&
           bytes_equal(bytes_of_buffer(message), bytes_of_buffer(copy)) &&
           sodium_is_zero(message.data, message.size - AEAD_TAG_SIZE);
}

/* RFC 8439 2.8.2 */
static bool check_chacha20_poly1305(struct writer *scratch)
{
    static const struct aead_vector vector = {
        .cipher = AEAD_CHACHA20_POLY1305,
        .key = "808182838485868788898a8b8c8d8e8f909192939495969798999a9b9c9d9e9f",
        .nonce = "070000004041424344454647",
        .associated = "50515253c0c1c2c3c4c5c6c7",
        .sealed = "d31a8d34648e60db7b86afbc53ef7ec2a4aded51296e08fea9e2b5a736ee62d6"
                  "3dbea45e8ca9671282fafb69da92728b1a71de0a9e060b2905d6a5b67ecd3b36"
                  "92ddbd7f2d778b8c9803aee328091b58fab324e4fad675945585808b4831d7bc"
                  "3ff4def08e4b7a9de576d26586cec64b6116"
                  "1ae10b594f09e26a7e902ecbd0600691",
    };
    return aead_gives(scratch, &vector,
                      BYTES("Ladies and Gentlemen of the class of '99: If I could offer you only "
                            "one tip for the future, sunscreen would be it."));
}

static bool exchange_gives(struct writer *scratch, const struct key_exchange *exchange,
                           const char *peer_share, const char *expected)
{
    uint8_t secret[KEY_EXCHANGE_SECRET_SIZE];
    return key_exchange_finish(exchange, unhex(scratch, peer_share), secret) &&
           bytes_equal(BYTES_OF(secret), unhex(scratch, expected));
}

/* RFC 7748 6.1 */
static bool check_x25519(struct writer *scratch)
{
    struct key_exchange alice = {.group = GROUP_X25519};
    bytes_copy(alice.scalar,
               unhex(scratch, "77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"));
    struct bytes share =
        unhex(scratch, "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a");
    size_t start = scratch->size;
    key_exchange_write_share(scratch, &alice);
    return bytes_equal(bytes_after(writer_bytes(scratch), start), share) &&
           exchange_gives(scratch, &alice,
                          "de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f",
                          "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742");
}

/* RFC 5903 8.1 */
static bool check_p256_exchange(struct writer *scratch)
{
    struct key_exchange initiator = {.group = GROUP_P256};
    bytes_copy(initiator.scalar,
               unhex(scratch, "c88f01f510d9ac3f70a292daa2316de544e9aab8afe84049c62a9c57862d1433"));
    return exchange_gives(scratch, &initiator,
                          "04"
                          "d12dfb5289c8d4f81208b70270398c342296970a0bccb74c736fc7554494bf63"
                          "56fbf3ca366cc23e8157854c13c58d6aac23f046ada30f8353e74f33039872ab",
                          "d6840f6b42f6edafd13116e0e12565202fef8e9ece7dce03812464d04b9442de");
}

static bool verifies_with_table(struct public_key key, struct hash hash, struct bytes signature)
{
    struct p256_table table;
    key.table = &table;
    if (!p256_table_fill(&table, key.point) || !curve_verify(&key, &hash, signature)) {
        return false;
    }
    hash.room[0] ^= 1;
    return !curve_verify(&key, &hash, signature);
}

/* RFC 6979 A.2.5 */
static bool check_p256_signatures(struct writer *scratch)
{
    struct bytes scalar =
        unhex(scratch, "c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721");
    struct bytes point =
        unhex(scratch, "04"
                       "60fed4ba255a9d31c961eb74c6356d68c049b8923b61fa6ce669622e60f29fb6"
                       "7903fe1008b8bc99a41ae9e95628bc64f2f1b20c2d7e9f5177a3c294d4462299");
    struct bytes expected =
        unhex(scratch, "3046"
                       "022100efd48b2aacb6a8fd1140dd9cd45e81d69d2c877b56aaf991c34d0ea84eaf3716"
                       "022100f7cb1c942d657c41d436c7a1b6e29f65f3e900dbb9aff4064dc4ab2f843acda8");
    struct hash hash = hash_of(HASH_SHA256, BYTES("sample"));
    struct public_key key = {KEY_P256, .point = point};
    size_t start = scratch->size;
    return curve_sign(KEY_P256, scalar, &hash, scratch) &&
           bytes_equal(bytes_after(writer_bytes(scratch), start), expected) &&
           curve_verify(&key, &hash, expected) &&
           (!instructions_include(INSTRUCTIONS_BASELINE) ||
            verifies_with_table(key, hash, expected));
}

/*
 * 112233445566778899 times the generator, from the point-at-infinity.org vectors. A signature
 * would take several times as long.
 */
static bool check_p384(struct writer *scratch)
{
    struct bytes scalar = unhex(scratch, "018ebbb95eed0e13");
    struct bytes expected = unhex(scratch, "04"
                                           "a499efe48839bc3abcd1c5cedbdd51904f9514db44f4686d"
                                           "b918983b0c9dc3aee05a88b72433e9515f91a329f5f4fa60"
                                           "3b7ca28ef31f809c2f1ba24aaed847d0f8b406a4b8968542"
                                           "de139db5828ca410e615d1182e25b91b1131e230b727d36a");
    size_t start = scratch->size;
    curve_write_public_point(scratch, KEY_P384, scalar);
    return bytes_equal(bytes_after(writer_bytes(scratch), start), expected);
}

/*
 * The first 2048-bit, SHA-256 case of NIST's SigGenPSS_186-2.txt. Signing needs no known answer:
 * every RSA signature that we make is verified before it is used.
 */
static bool check_rsa(struct writer *scratch)
{
    static const char modulus[] =
        "d95b71c9dfee453ba1b1a7de2c1f0b0a67579ee91d1d3ad97e481829b86edac7"
        "50c48e12a8cdb026c82f273dafc222009f0db3b08b2db10a69c4b2dddaaeceac"
        "1b0c862682eef294e579f55aab871bc0a7eeabc923c9e80dddc22ec0a27002ae"
        "e6a5ba66397f412bbaf5fb4eaf66a1a0f82eaf6827198caf49b347258b1283e8"
        "cbb10da2837f6ecc3490c728fe927f44455a6f194f3776bf79151d9ad7e2daf7"
        "70b37d12627cc0c5fb62484f46258d9ce2c11b26256d09cb412f8d8f8f1fe91b"
        "b94ac27de6d26a83a8439e51b35dbee46b3b8ff991d667bb53eeee85ff1652c8"
        "981f141d47c8205791cef5b32d718ddc082ed0dd542826416b2271064ef437a9";
    static const char message[] =
        "cd74ae6152d5fe5ce3d9073c921e861a24208f0c68477f49c825338e1ef877c0"
        "c977c1d2ffcb20e964db6fbedcccce449ec8538c8bfffce5bdece84762dac7f2"
        "cba69052c0c67226178a0ce185a2e050b3e1057e94411dd5f726878558e7d62a"
        "fc8a81a93dcfdb5a2271466d32a8a4868af20fab2e13ca609d5a7710a8278aaf";
    static const char signature[] =
        "6375755eff8d48afb3263b3b96988a2afd181ba061793ea009783bb1599d0394"
        "4d987620a2668ac9714d6f2a21f7e5200d63923f42cb32e63301c8de58c70a20"
        "3910640da967d03f4f6292f6cb199759822790c0c5bcfb1d4faa59465c3db2ea"
        "1fffd5e543335632b74745bf1e18473c0a8b4a89def6b27edf0d7d735ee13f88"
        "7041c9d8a91e62186a9a1e0b1afb48e577f6887ca61b7c1bb26b4a8e2cc464a9"
        "af03444b3da5bed08b73f1262bd3d61f4c78f49fac6a3bfc9e8548b4bbe64cce"
        "6a6090fc480efd1f36c18c10bc09be9d957a79f707a10577a1bf6e9e2d484969"
        "3fa58d8877c8f1e55181955d6c2b94b1d6d9401b5fb80cc32b358934fec2aedb";
    struct public_key key = {KEY_RSA, .modulus = unhex(scratch, modulus)};
    key.exponent = unhex(scratch, "010001");
    struct signature_algorithm pss = {SIGNATURE_RSA_PSS, HASH_SHA256, 20};
    struct bytes text = unhex(scratch, message);
    return public_key_verify(&key, pss, text, unhex(scratch, signature));
}

/* RFC 8032 7.1, test 2 */
static bool check_ed25519(struct writer *scratch)
{
    struct bytes key =
        unhex(scratch, "3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c");
    struct bytes signature =
        unhex(scratch, "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da"
                       "085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00");
    struct bytes message = unhex(scratch, "72");
    return crypto_sign_ed25519_verify_detached(signature.data, message.data, message.size,
                                               key.data) == 0;
}

bool crypto_self_test(struct writer *why)
{
    static const struct {
        const char *name;
        bool (*passes)(struct writer *scratch);
    } checks[] = {
        {"SHA-2", check_sha2},
        {"SHA-256", check_sha256_blocks},
        {"CRC-32C", check_crc32c},
        {"HKDF", check_hkdf},
        {"AES-GCM", check_aes_gcm},
        {"AES-GCM", check_long_aes_gcm},
        {"ChaCha20-Poly1305", check_chacha20_poly1305},
        {"X25519", check_x25519},
        {"ECDH on P-256", check_p256_exchange},
        {"ECDSA on P-256", check_p256_signatures},
        {"P-384", check_p384},
        {"RSA", check_rsa},
        {"Ed25519", check_ed25519},
    };
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        uint8_t room[SCRATCH_SIZE];
        struct writer scratch = writer_of(BUFFER_OF(room));
        if (!checks[i].passes(&scratch)) {
            return refuse(why, "the self-test of %s gave a wrong answer", checks[i].name);
        }
    }
    return true;
}
