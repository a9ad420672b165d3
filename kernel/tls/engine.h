/*
 * What the files behind tls.h share.
 *
 *   server.c          credentials, and the server's memory
 *   receive.c         bytes to records
 *   messages.c        records to handshake messages, each at its stage
 *   negotiate.c       ClientHello to a choice of parameters
 *   server_flight.c   that choice to HelloRetryRequest, or to ServerHello and on to Finished
 *   client_flight.c   the client's Certificate, CertificateVerify and Finished
 *   claim.c           who the client is, until that is proved
 *   standing.c        whether it would still be admitted, once the configuration has changed
 *   resumption.c      tickets that come, and the one that goes
 *   send.c            data, KeyUpdate and alerts
 *   tls12.h           all that differs in TLS 1.2
 */
#pragma once

#include "cfgformat/text.h"
#include "kernel/crypto/key_exchange.h"
#include "kernel/crypto/private_key.h"
#include "kernel/tls/client_hello.h"
#include "kernel/tls/identity.h"
#include "kernel/tls/record.h"
#include "kernel/tls/scheme.h"
#include "kernel/tls/spool.h"
#include "kernel/tls/standing.h"
#include "kernel/tls/ticket.h"

enum {
    TLS_MAX_MESSAGE_SIZE = 16384, /* of a ClientHello, and of a client's Certificate */
    TLS_MAX_SKIPPED_EARLY_DATA = 32768,
    TLS_MAX_FRUITLESS_RECORDS = 32,
    TLS_RECORDS_PER_KEY = 1 << 24, /* RFC 8446 5.5 allows 2^24.5 */
    TLS_MAX_REASON_SIZE = 768,     /* three names and a sentence */
};

enum tls_stage {
    STAGE_HELLO,
    STAGE_SECOND_HELLO,
    STAGE_12_CERTIFICATE,
    STAGE_12_KEY_EXCHANGE,
    STAGE_12_CERTIFICATE_VERIFY,
    STAGE_12_CHANGE_CIPHER,
    STAGE_12_FINISHED,
    STAGE_CERTIFICATE, /* from here on, the connection has keys */
    STAGE_CERTIFICATE_VERIFY,
    STAGE_FINISHED,
    STAGE_OPEN,
    STAGE_CLOSED, /* by the client; we may still send */
    STAGE_FAILED,
};

/* What has its size from the configuration. */
struct tls_parts {
    struct tls_issuers issuers;
    struct buffer flight; /* scratch: our messages before they are sealed */
    struct buffer reply;
};

struct tls_server {
    const struct config *config;
    struct heap *heap;
    struct csprng *random;
    const struct clock *clock;
    struct private_key key;
    struct tls_parts parts;
    struct tls_parts next_parts; /* from tls_server_prepare() */
    struct digest trust;         /* tls_trust_digest() */
    struct standings standings;
    struct ticket_keys ticket_keys;
    struct record_layer records;

    /* Scratch, which lasts for one tls_receive() and its result. */
    uint8_t *engine_room; /* only once TLS 1.2 has been allowed */
    struct tls_admission admission;
    uint8_t reason[TLS_MAX_REASON_SIZE];
    uint8_t rejoined_record[TLS_RECORD_HEADER_SIZE + TLS_MAX_CIPHERTEXT_SIZE];
};

/* What a certificate or a ticket says, and the rest of the handshake has yet to prove. */
struct tls_claim {
    struct tls_admission admission;
    struct terms terms;
    struct public_key key;
    uint8_t key_room[];
};

struct tls_handshake {
    struct transcript transcript;
    enum key_exchange_group retry_group;
    size_t skippable_early_data;
    struct digest client_application_secret;
    struct digest master_secret;
    struct tls_claim *claim;
    struct tls12_engine *engine;
    uint64_t proved_at_ms; /* as in struct ticket */
    bool wants_ticket;
    bool is_resumed;
};

struct tls_pending {
    struct spool record;
    struct spool message;
    struct tls_handshake *handshake;
};

/* One call of tls_receive(). */
struct tls_step {
    struct tls_server *server;
    struct tls_connection *connection;
    struct tls_pending pending; /* a working copy, so that the usual call allocates nothing */
    struct writer reply;
    struct writer why;
    enum tls_alert alert;
    enum tls_event event;
    struct buffer data;
    bool is_resumed;
};

/* For `return tls_fail(...)`: ends the step in TLS_FAILED, adds to the reason, and is false. */
#define tls_fail(step, description, ...) \
    ((step)->event = TLS_FAILED, (step)->alert = (description), refuse(&(step)->why, __VA_ARGS__))
#define tls_fail_for_memory(step) tls_fail(step, ALERT_INTERNAL_ERROR, "out of memory")

struct tls_choice {
    struct client_hello hello;
    enum aead_cipher cipher;
    enum key_exchange_group group;
    struct bytes client_share;   /* empty if it has to be asked for */
    const struct scheme *scheme; /* NULL if there is none, which a resumed client may get by with */
    uint16_t ticket_index;
};

/* For a client of TLS 1.2, it sets only choice->hello and the connection's is_tls12. */
bool tls_negotiate(struct tls_step *step, struct bytes hello_body, struct tls_choice *choice);
uint16_t tls_suite_code(enum aead_cipher cipher);
uint16_t tls_group_code(enum key_exchange_group group);

/* Takes the content of a handshake record. */
bool tls_on_handshake(struct tls_step *step, struct buffer content);

/* Each takes a whole message with its header, and moves the connection to its next stage. */
bool tls_on_client_hello(struct tls_step *step, struct bytes message);
bool tls_on_certificate(struct tls_step *step, struct bytes message);
bool tls_on_certificate_verify(struct tls_step *step, struct bytes message);
bool tls_on_finished(struct tls_step *step, struct bytes message);

/* A Certificate message's entries, with room for one too many, of which tls_admit() complains. */
struct sent_chain {
    struct bytes certificates[CHAIN_MAX_CERTIFICATES + 1];
    size_t count;
};

/* Gives the handshake its claim, if tls_admit() agrees. */
bool tls_claim(struct tls_step *step, struct config_list chain);
bool tls_fail_for_signature(struct tls_step *step);

/* Before the client's Finished is taken: the configuration may have changed since the claim. */
bool tls_confirm_claim(struct tls_step *step);

/* The claim is proved. Ends the handshake. */
void tls_establish(struct tls_step *step);

/* Of the settings that decide whether a chain is admitted, and as whom. Revocations are apart. */
struct digest tls_trust_digest(const struct config *config);

/*
 * Before the ClientHello enters the transcript. If it has a good ticket, the handshake is_resumed
 * and `ticket` is filled. The caller wipes it in any case.
 */
bool tls_try_resumption(struct tls_step *step, struct bytes message, struct tls_choice *choice,
                        struct ticket *ticket);

/* After the client's Finished has entered the transcript, and if the client can use one. */
void tls_send_ticket(struct tls_step *step);

/* The most that the client has agreed to take in a record. */
size_t tls_fragment_limit(const struct tls_connection *connection);

/* Protected once there are keys. An alert is the connection's last record. */
void tls_write_record(struct tls_server *server, struct tls_connection *connection,
                      enum tls_content type, struct bytes content, struct writer *out);
void tls_write_alert(struct tls_server *server, struct tls_connection *connection,
                     enum tls_alert alert, struct writer *out);

void tls_drop_keys(struct tls_server *server, struct tls_connection *connection,
                   struct tls_traffic *traffic);
void tls_drop_handshake(struct tls_pending *pending, struct heap *heap);
void tls_drop_pending(struct tls_pending *pending, struct heap *heap);
