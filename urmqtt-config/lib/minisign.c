#include "urmqtt-config/lib/minisign.h"

#include <assert.h>
#include <sodium/crypto_generichash_blake2b.h>
#include <sodium/crypto_sign_ed25519.h>
#include <sodium/utils.h>

#include "cfgformat/text.h"
#include "urmqtt-config/lib/base64.h"
#include "urmqtt-config/lib/lines.h"

#define UNTRUSTED "untrusted comment: "
#define TRUSTED "trusted comment: "
#define ED25519 "Ed"
#define ED25519_PREHASHED "ED"
#define SCRYPT "Sc"
#define NO_KDF "\0\0"
#define BLAKE2B "B2"

enum {
    NAME_SIZE = 2,
    CHECKSUM_SIZE = 32,
    PREHASH_SIZE = 64,
};

/* Each of these is one line of base64. They hold only bytes, so they have no padding. */
struct public_record {
    char algorithm[NAME_SIZE];
    uint8_t id[KEY_ID_SIZE];
    uint8_t key[BLOB_PUBLIC_KEY_SIZE];
};

struct secret_record {
    char algorithm[NAME_SIZE];
    char kdf[NAME_SIZE];
    char checksum_algorithm[NAME_SIZE];
    uint8_t salt[MINISIGN_SALT_SIZE];
    uint8_t operations[8];
    uint8_t memory[8];
    struct secret_part {
        uint8_t id[KEY_ID_SIZE];
        uint8_t seed[BLOB_SEED_SIZE];
        uint8_t public_key[BLOB_PUBLIC_KEY_SIZE];
        uint8_t checksum[CHECKSUM_SIZE];
    } secret;
};

struct signature_record {
    char algorithm[NAME_SIZE];
    uint8_t id[KEY_ID_SIZE];
    uint8_t signature[BLOB_SIGNATURE_SIZE];
};

#define ROOM_OF(record) ((struct buffer){(uint8_t *)&(record), sizeof(record)})

static bool is_named(const char field[NAME_SIZE], const char *name)
{
    return memcmp(field, name, NAME_SIZE) == 0;
}

static bool read_record(struct reader *in, struct buffer record)
{
    struct writer out = writer_of(record);
    return reader_require(in, base64_decode(&out, read_line(in)) && out.size == record.size);
}

static void write_record(struct writer *out, struct buffer record)
{
    base64_encode(out, bytes_of_buffer(record));
    write_u8(out, '\n');
}

static struct reader after_untrusted_comment(struct bytes text)
{
    struct reader in = reader_of(without_outer_space(text));
    if (read_if(&in, BYTES("untrusted comment:"))) {
        read_line(&in);
    }
    return in;
}

/* Nothing may follow: of two keys in one file, either could be meant. */
static bool read_key_record(struct bytes text, struct buffer record)
{
    struct reader in = after_untrusted_comment(text);
    return read_record(&in, record) && reader_done(&in) && is_named((char *)record.data, ED25519);
}

enum minisign_kind minisign_kind_of(struct bytes text)
{
    struct public_record public_key;
    struct secret_record secret_key;
    struct signature_record signature;
    struct reader in = after_untrusted_comment(text);
    bool is_secret = read_key_record(text, ROOM_OF(secret_key));
    wipe(&secret_key, sizeof secret_key);
    if (is_secret) {
        return MINISIGN_SECRET_KEY;
    }
    if (read_key_record(text, ROOM_OF(public_key))) {
        return MINISIGN_PUBLIC_KEY;
    }
    return read_record(&in, ROOM_OF(signature)) ? MINISIGN_SIGNATURE : MINISIGN_OTHER;
}

bool minisign_read_public_key(struct bytes text, struct verifying_key *out)
{
    struct public_record record;
    if (!read_key_record(text, ROOM_OF(record))) {
        return false;
    }
    bytes_copy(out->id, BYTES_OF(record.id));
    bytes_copy(out->bytes, BYTES_OF(record.key));
    return true;
}

void minisign_write_key_id(struct writer *out, const uint8_t id[KEY_ID_SIZE])
{
    write_format(out, "%016llX", (unsigned long long)load_le(id, KEY_ID_SIZE));
}

void minisign_write_public_key_line(struct writer *out, const struct verifying_key *key)
{
    struct public_record record = {.algorithm = ED25519};
    bytes_copy(record.id, BYTES_OF(key->id));
    bytes_copy(record.key, BYTES_OF(key->bytes));
    base64_encode(out, bytes_at(&record, sizeof record));
}

void minisign_write_public_key(struct writer *out, const struct verifying_key *key)
{
    write_string(out, UNTRUSTED "minisign public key ");
    minisign_write_key_id(out, key->id);
    write_u8(out, '\n');
    minisign_write_public_key_line(out, key);
    write_u8(out, '\n');
}

static struct scrypt_cost cost_of(const struct secret_record *record)
{
    return (struct scrypt_cost){load_le(record->operations, 8), load_le(record->memory, 8)};
}

/* The secret part is XORed with scrypt's output, so this both locks and unlocks. */
static bool apply_password(struct secret_record *record, const struct key_unlock *unlock)
{
    uint8_t stream[sizeof record->secret] = {0};
    bool derived = scrypt_derive(unlock->password, BYTES_OF(record->salt), cost_of(record),
                                 unlock->memory, BUFFER_OF(stream));
    for (size_t i = 0; i < sizeof stream; i++) {
        ((uint8_t *)&record->secret)[i] ^= stream[i];
    }
    wipe(stream, sizeof stream);
    return derived;
}

static void compute_checksum(const struct secret_part *secret, uint8_t checksum[CHECKSUM_SIZE])
{
    uint8_t covered[NAME_SIZE + offsetof(struct secret_part, checksum)] = ED25519;
    memcpy(covered + NAME_SIZE, secret, sizeof covered - NAME_SIZE);
    crypto_generichash_blake2b(checksum, CHECKSUM_SIZE, covered, sizeof covered, NULL, 0);
    wipe(covered, sizeof covered);
}

size_t minisign_unlock_size(struct bytes text)
{
    struct secret_record record;
    bool locked = read_key_record(text, ROOM_OF(record)) && is_named(record.kdf, SCRYPT);
    size_t size = locked ? scrypt_memory_size(cost_of(&record)) : 0;
    wipe(&record, sizeof record);
    return size;
}

static bool unlock_record(struct secret_record *record, const struct key_unlock *unlock,
                          struct writer *why)
{
    size_t size = scrypt_memory_size(cost_of(record));
    if (size == 0) {
        return refuse(why, "the key's scrypt parameters ask for more work than minisign's own");
    }
    if (unlock == NULL) {
        return refuse(why, "the key has a password, and none was given");
    }
    return apply_password(record, unlock) ||
           refuse(why,
                  "opening the key takes %zu MiB of memory, which is not to be had here; "
                  "`minisign -C -W` removes its password",
                  size >> 20);
}

static bool open_record(struct secret_record *record, const struct key_unlock *unlock,
                        struct signing_key *out, struct writer *why)
{
    bool locked = is_named(record->kdf, SCRYPT);
    if (!(locked || is_named(record->kdf, NO_KDF)) ||
        !is_named(record->checksum_algorithm, BLAKE2B)) {
        return refuse(why, "the key is protected in a way that minisign 0.11 does not know");
    }
    if (locked && !unlock_record(record, unlock, why)) {
        return false;
    }
    const struct secret_part *secret = &record->secret;
    uint8_t checksum[CHECKSUM_SIZE];
    compute_checksum(secret, checksum);
    signing_key_from_seed(secret->seed, out);
    bytes_copy(out->verifying.id, BYTES_OF(secret->id));

    /* `minisign -G -W` leaves the checksum zero. */
    bool checked = sodium_memcmp(checksum, secret->checksum, CHECKSUM_SIZE) == 0 ||
                   (!locked && sodium_is_zero(secret->checksum, CHECKSUM_SIZE));
    return (checked && bytes_equal(BYTES_OF(out->verifying.bytes), BYTES_OF(secret->public_key))) ||
           refuse(why, locked ? "the password is wrong" : "the key is damaged");
}

bool minisign_read_secret_key(struct bytes text, const struct key_unlock *unlock,
                              struct signing_key *out, struct writer *why)
{
    struct secret_record record;
    bool done = read_key_record(text, ROOM_OF(record))
                    ? open_record(&record, unlock, out, why)
                    : refuse(why, "this is no secret key of minisign's");
    wipe(&record, sizeof record);
    return done;
}

bool minisign_write_secret_key(struct writer *out, const struct signing_key *key,
                               const struct minisign_lock *lock)
{
    struct secret_record record = {.algorithm = ED25519, .checksum_algorithm = BLAKE2B};
    bytes_copy(record.secret.id, BYTES_OF(key->verifying.id));
    bytes_copy(record.secret.seed, BYTES_OF(key->seed));
    bytes_copy(record.secret.public_key, BYTES_OF(key->verifying.bytes));
    compute_checksum(&record.secret, record.secret.checksum);
    if (lock != NULL) {
        bytes_copy(record.kdf, BYTES(SCRYPT));
        bytes_copy(record.salt, BYTES_OF(lock->salt));
        store_le(record.operations, 8, lock->cost.operations);
        store_le(record.memory, 8, lock->cost.memory);
    }
    bool done = lock == NULL || apply_password(&record, &lock->unlock);
    if (done) {
        write_format(out, UNTRUSTED "minisign %ssecret key\n", lock != NULL ? "encrypted " : "");
        write_record(out, ROOM_OF(record));
    }
    wipe(&record, sizeof record);
    return done;
}

static struct bytes prehash(struct bytes message, uint8_t room[PREHASH_SIZE])
{
    crypto_generichash_blake2b(room, PREHASH_SIZE, message.data, message.size, NULL, 0);
    return bytes_at(room, PREHASH_SIZE);
}

/* What the second signature covers, and so ties the comment to the first. */
struct commented {
    uint8_t room[BLOB_SIGNATURE_SIZE + MINISIGN_MAX_COMMENT_SIZE];
};

static struct bytes join(struct commented *joined, const struct signature_record *record,
                         struct bytes comment)
{
    struct writer out = writer_of(BUFFER_OF(joined->room));
    write_bytes(&out, BYTES_OF(record->signature));
    write_bytes(&out, comment);
    assert(writer_ok(&out));
    return writer_bytes(&out);
}

static void sign(const struct signing_key *key, struct bytes message,
                 uint8_t signature[BLOB_SIGNATURE_SIZE])
{
    uint8_t public_key[BLOB_PUBLIC_KEY_SIZE];
    uint8_t secret_key[crypto_sign_ed25519_SECRETKEYBYTES];
    crypto_sign_ed25519_seed_keypair(public_key, secret_key, key->seed);
    crypto_sign_ed25519_detached(signature, NULL, message.data, message.size, secret_key);
    wipe(secret_key, sizeof secret_key);
}

static bool is_signed(const struct verifying_key *key, struct bytes message,
                      const uint8_t signature[BLOB_SIGNATURE_SIZE])
{
    return crypto_sign_ed25519_verify_detached(signature, message.data, message.size, key->bytes) ==
           0;
}

void minisign_sign(struct writer *out, const struct signing_key *key, struct bytes message,
                   struct bytes trusted_comment)
{
    struct signature_record record = {.algorithm = ED25519_PREHASHED};
    uint8_t hash[PREHASH_SIZE];
    uint8_t comment_signature[BLOB_SIGNATURE_SIZE];
    struct commented joined;
    bytes_copy(record.id, BYTES_OF(key->verifying.id));
    sign(key, prehash(message, hash), record.signature);
    sign(key, join(&joined, &record, trusted_comment), comment_signature);

    write_string(out, UNTRUSTED "signature from urmqtt-config\n");
    write_record(out, ROOM_OF(record));
    write_format(out, TRUSTED "%.*s\n", BYTES_ARG(trusted_comment));
    write_record(out, BUFFER_OF(comment_signature));
}

static bool refuse_signature(const struct signature_record *record, const struct verifying_key *key,
                             struct writer *why)
{
    if (bytes_equal(BYTES_OF(record->id), BYTES_OF(key->id))) {
        return refuse(why, "the signature does not match: the signed file was changed");
    }
    write_string(why, "the signature does not match: it is by key ");
    minisign_write_key_id(why, record->id);
    write_string(why, ", and the key given is ");
    minisign_write_key_id(why, key->id);
    return false;
}

bool minisign_verify(struct bytes signature_file, const struct verifying_key *key,
                     struct bytes message, struct bytes *trusted_comment, struct writer *why)
{
    struct signature_record record = {0};
    uint8_t comment_signature[BLOB_SIGNATURE_SIZE];
    struct reader in = after_untrusted_comment(signature_file);
    read_record(&in, ROOM_OF(record));
    reader_require(&in, read_if(&in, BYTES(TRUSTED)));
    struct bytes comment = read_line(&in);
    reader_require(&in, comment.size <= MINISIGN_MAX_COMMENT_SIZE);
    read_record(&in, BUFFER_OF(comment_signature));
    bool prehashed = is_named(record.algorithm, ED25519_PREHASHED);
    if (!reader_done(&in) || !(prehashed || is_named(record.algorithm, ED25519))) {
        return refuse(why, "the signature is damaged, or not in minisign's format");
    }

    uint8_t hash[PREHASH_SIZE];
    struct commented joined;
    if (!is_signed(key, prehashed ? prehash(message, hash) : message, record.signature)) {
        return refuse_signature(&record, key, why);
    }
    if (!is_signed(key, join(&joined, &record, comment), comment_signature)) {
        return refuse(why, "the trusted comment does not match its signature");
    }
    *trusted_comment = comment;
    return true;
}

bool minisign_extract(struct bytes signature_file, uint8_t signature[BLOB_SIGNATURE_SIZE])
{
    struct signature_record record = {0};
    struct reader in = after_untrusted_comment(signature_file);
    read_record(&in, ROOM_OF(record));
    bytes_copy(signature, BYTES_OF(record.signature));
    return is_named(record.algorithm, ED25519_PREHASHED);
}
