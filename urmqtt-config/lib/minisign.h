/* minisign's keys and signatures. To read a key in whatever form it has, see signing_key.h. */
#pragma once

#include "urmqtt-config/lib/scrypt.h"
#include "urmqtt-config/lib/signing_key.h"

enum {
    MINISIGN_SALT_SIZE = 32,
    MINISIGN_MAX_COMMENT_SIZE = 8192,
    MINISIGN_MAX_SIGNATURE_FILE_SIZE = 16384,
};

enum minisign_kind {
    MINISIGN_OTHER,
    MINISIGN_PUBLIC_KEY,
    MINISIGN_SECRET_KEY,
    MINISIGN_SIGNATURE,
};

/* How a new secret key file is protected. */
struct minisign_lock {
    struct key_unlock unlock;
    struct scrypt_cost cost;
    uint8_t salt[MINISIGN_SALT_SIZE]; /* random */
};

/* A key may come without its comment line, here and below. */
enum minisign_kind minisign_kind_of(struct bytes text);

bool minisign_read_public_key(struct bytes text, struct verifying_key *out);
void minisign_write_public_key(struct writer *out, const struct verifying_key *key);
void minisign_write_public_key_line(struct writer *out, const struct verifying_key *key);

/* The 16 digits that minisign shows. */
void minisign_write_key_id(struct writer *out, const uint8_t id[KEY_ID_SIZE]);

/* 0 if there is no password, or if reading will refuse the key anyway. */
size_t minisign_unlock_size(struct bytes text);

/* `unlock` and `lock` may be NULL. Writing fails only if scrypt_derive() does. */
bool minisign_read_secret_key(struct bytes text, const struct key_unlock *unlock,
                              struct signing_key *out, struct writer *why);
bool minisign_write_secret_key(struct writer *out, const struct signing_key *key,
                               const struct minisign_lock *lock);

/* Prehashed. The comment is one line of at most MINISIGN_MAX_COMMENT_SIZE. */
void minisign_sign(struct writer *out, const struct signing_key *key, struct bytes message,
                   struct bytes trusted_comment);

/*
 * Prehashed ("ED") or legacy ("Ed"). The key's id decides nothing, as a PEM key has lost it.
 * The comment points into `signature_file`, and may hold any byte but a line end.
 */
bool minisign_verify(struct bytes signature_file, const struct verifying_key *key,
                     struct bytes message, struct bytes *trusted_comment, struct writer *why);

/* Gives the signature of the message, from a file that has verified. True if it is prehashed. */
bool minisign_extract(struct bytes signature_file, uint8_t signature[BLOB_SIGNATURE_SIZE]);
