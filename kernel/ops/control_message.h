/* The messages of the control channel, for both its ends. docs/control.md has the bytes. */
#pragma once

#include "cfgformat/blob.h"
#include "cfgformat/reader.h"

enum {
    CONTROL_VERSION = 1,
    CONTROL_NONCE_SIZE = 32,
    CONTROL_HEADER_SIZE = 2 + CONTROL_NONCE_SIZE + BLOB_SIGNATURE_SIZE,
};

/* With each one's payload. A number never changes its meaning. */
enum control_command {
    CONTROL_NONCE,       /* none; and it has no nonce or signature */
    CONTROL_REVOKE,      /* items of tls.revocation_list, in its order, each after a byte of size */
    CONTROL_UNREVOKE,    /* the same */
    CONTROL_ALLOW,       /* an identity, or "prefix*" */
    CONTROL_DISALLOW,    /* the same */
    CONTROL_ACCOUNT_SET, /* an item of accounts.file */
    CONTROL_ACCOUNT_REMOVE, /* a user name */
    CONTROL_DROP, /* a byte of size and an identity; then a client id, or nothing for all */
    CONTROL_LIST, /* none */

    /* These are in push_message.h. */
    CONTROL_DESCRIBE,
    CONTROL_UPLOAD,
    CONTROL_APPLY,
    CONTROL_UPLOAD_IMAGE,
    CONTROL_TRY_CONFIGURATION,
    CONTROL_TRY_IMAGE,
    CONTROL_CONFIRM,
    CONTROL_ROLL_BACK,
    CONTROL_COMMAND_COUNT
};

struct control_request {
    uint8_t command;
    struct bytes nonce;
    struct bytes signature;
    struct bytes payload;
};

/* `seed` is an Ed25519 private key. The request's own signature is not read. */
void control_request_write(struct writer *out, const struct control_request *request,
                           const uint8_t *seed);

/* A command that this release does not know is no failure. */
bool control_request_parse(struct bytes message, struct control_request *out, struct writer *why);

bool control_request_is_signed_by(const struct control_request *request, struct bytes public_key);

/* An answer is CONTROL_VERSION, one of these, and a body. */
enum control_status {
    CONTROL_DONE,
    CONTROL_REFUSED, /* the body is the reason, as text */
};

/* The body, if a command that may change something is done. */
struct control_result {
    bool has_changed;
    bool is_on_disk;
    uint32_t disconnected;
    uint32_t ended;
};

enum {
    CONTROL_RESULT_SIZE = 10
};

void control_result_write(struct writer *out, const struct control_result *result);
struct control_result control_result_read(struct reader *in);
