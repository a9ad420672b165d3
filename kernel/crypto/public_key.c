#include "kernel/crypto/public_key.h"

#include "cfgformat/text.h"
#include "kernel/crypto/curve.h"
#include "kernel/crypto/rsa.h"

#define USABLE_KEYS "use P-256, P-384, or RSA of 2048 to 4096 bits"

const char *key_type_name(enum key_type type)
{
    static const char *const names[] = {
        [KEY_P256] = "P-256",
        [KEY_P384] = "P-384",
        [KEY_RSA] = "RSA",
        [KEY_P521] = "P-521",
        [KEY_OTHER_CURVE] = "on an unsupported or unnamed curve",
        [KEY_ED25519] = "Ed25519",
        [KEY_RSA_PSS_ONLY] = "of type RSASSA-PSS",
        [KEY_UNKNOWN] = "of an unknown type",
    };
    return names[type];
}

struct public_key public_key_read(struct reader *in)
{
    struct reader info = der_enter(in, DER_SEQUENCE);
    struct public_key key = {.type = key_type_read(&info)};
    struct reader bits = reader_of(der_read_bits(&info));
    if (key.type == KEY_RSA) {
        struct reader pair = der_enter(&bits, DER_SEQUENCE);
        key.modulus = der_read_unsigned(&pair);
        key.exponent = der_read_unsigned(&pair);
        der_leave(&bits, &pair);
    } else {
        key.point = read_rest(&bits);
    }
    der_leave(&info, &bits);
    der_leave(in, &info);
    return key;
}

bool public_key_equals(const struct public_key *a, const struct public_key *b)
{
    return a->type == b->type && bytes_equal(a->point, b->point) &&
           bytes_equal(a->modulus, b->modulus);
}

unsigned public_key_bits(const struct public_key *key)
{
    if (key->type != KEY_RSA || key->modulus.size == 0) {
        return 8 * curve_size(key->type);
    }
    return 8 * (key->modulus.size - 1) + (32 - __builtin_clz(key->modulus.data[0]));
}

static bool is_odd(struct bytes number)
{
    return number.size > 0 && number.data[number.size - 1] % 2 == 1;
}

static bool rsa_is_usable(const struct public_key *key, struct writer *why)
{
    unsigned bits = public_key_bits(key);
    if (bits < RSA_MIN_BITS || bits > RSA_MAX_BITS) {
        return refuse(why, "the key is RSA-%u; " USABLE_KEYS, bits);
    }
    /* A long exponent would let a stranger choose how long a verification takes. */
    if (!is_odd(key->modulus) || !is_odd(key->exponent) || key->exponent.size > sizeof(uint32_t) ||
        bytes_equal(key->exponent, BYTES("\x01"))) {
        return refuse(why, "the RSA key needs an odd modulus and an odd exponent from 3 to 2^32");
    }
    return true;
}

bool public_key_is_usable(const struct public_key *key, struct writer *why)
{
    if (key->type == KEY_RSA) {
        return rsa_is_usable(key, why);
    }
    if (curve_size(key->type) == 0) {
        return refuse(why, "the key is %s; " USABLE_KEYS, key_type_name(key->type));
    }
    return curve_point_is_uncompressed(key->type, key->point) ||
           refuse(why, "the %s key is not an uncompressed point", key_type_name(key->type));
}

bool public_key_verify(const struct public_key *key, struct signature_algorithm algorithm,
                       struct bytes message, struct bytes signature)
{
    struct writer unheard = writer_counting();
    if (!public_key_is_usable(key, &unheard)) {
        return false;
    }
    struct hash hash = hash_of(algorithm.hash, message);
    if (key->type == KEY_RSA) {
        return rsa_verify(key, algorithm, &hash, signature);
    }
    return algorithm.kind == SIGNATURE_ECDSA && curve_verify(key, &hash, signature);
}
