/* Public keys, and checking their signatures. A key points into the DER that it was read from. */
#pragma once

#include "kernel/crypto/der.h"
#include "kernel/crypto/hash.h"

/* The contents of the object identifiers of RFC 3279 and RFC 5480. */
#define OID_RSA "\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01"
#define OID_EC_PUBLIC_KEY "\x2a\x86\x48\xce\x3d\x02\x01"
#define OID_P256 "\x2a\x86\x48\xce\x3d\x03\x01\x07"
#define OID_P384 "\x2b\x81\x04\x00\x22"

enum {
    RSA_MIN_BITS = 2048,
    RSA_MAX_BITS = 4096,
    SIGNATURE_MAX_SIZE = RSA_MAX_BITS / 8
};

/* Only the first three can be used. The others are told apart for the sake of messages. */
enum key_type {
    KEY_P256,
    KEY_P384,
    KEY_RSA,
    KEY_P521,
    KEY_OTHER_CURVE,
    KEY_ED25519,
    KEY_RSA_PSS_ONLY,
    KEY_UNKNOWN,
};

struct public_key {
    enum key_type type;
    struct bytes point;             /* unless RSA: the subjectPublicKey as it stands */
    struct bytes modulus;           /* RSA, without leading zeros */
    struct bytes exponent;          /* likewise */
    const struct p256_table *table; /* NULL, or that of `point`, which only saves time */
};

enum signature_kind {
    SIGNATURE_UNKNOWN,
    SIGNATURE_WEAK, /* over MD5 or SHA-1; never verifies */
    SIGNATURE_ECDSA,
    SIGNATURE_RSA_PKCS1,
    SIGNATURE_RSA_PSS, /* with MGF1 over the same hash */
};

struct signature_algorithm {
    enum signature_kind kind;
    enum hash_algorithm hash;
    uint32_t salt_size; /* of RSA-PSS */
};

/* The AlgorithmIdentifier of a key, and of a signature. One that is unknown is no failure. */
enum key_type key_type_read(struct reader *in);
struct signature_algorithm signature_algorithm_read(struct reader *in);

/* As in "P-256" or "Ed25519". */
const char *key_type_name(enum key_type type);

/* A SubjectPublicKeyInfo (RFC 5280 4.1.2.7), of whatever type. */
struct public_key public_key_read(struct reader *in);

bool public_key_equals(const struct public_key *a, const struct public_key *b);

/* Of the modulus or the curve; 0 for a type that cannot be used. */
unsigned public_key_bits(const struct public_key *key);

/* Whether type and size are supported. The reason reads "the key is RSA-1024; use ...". */
bool public_key_is_usable(const struct public_key *key, struct writer *why);

/* False too for a key that is not usable, or does not suit the algorithm. ECDSA's is in DER. */
bool public_key_verify(const struct public_key *key, struct signature_algorithm algorithm,
                       struct bytes message, struct bytes signature);
