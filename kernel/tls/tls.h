/*
 * A server for TLS 1.3 (RFC 8446) and, if tls.min_version allows, TLS 1.2. It does no I/O.
 *
 * Each core has one struct tls_server. The owner of a connection embeds a zeroed struct
 * tls_connection, never moves it, and ends with tls_free(). When bytes arrive:
 *
 *     do {
 *         event = tls_receive(server, connection, &input, &result);
 *         send result.reply, which any event may have, before anything else is sealed
 *         act on the event
 *     } while (event == TLS_ESTABLISHED || event == TLS_DATA);
 */
#pragma once

#include "cfgformat/schema.h"
#include "kernel/base/clock.h"
#include "kernel/base/heap.h"
#include "kernel/crypto/csprng.h"

enum {
    TLS_SECRET_SIZE = 32,
    TLS_SEED_SIZE = 32,
    TLS_RECORD_OVERHEAD = 22,                        /* in TLS 1.3: header, content type and tag */
    TLS_SEAL_OVERHEAD = 2 * TLS_RECORD_OVERHEAD + 5, /* at most: a KeyUpdate may go first */
    TLS_CLOSE_SIZE = 31,                             /* at most */
};

struct tls_server;

/* One direction of a connection. The keys that derive from the secret are cached by the server. */
struct tls_traffic {
    union {
        uint8_t secret[TLS_SECRET_SIZE];
        struct aead_key *key; /* on the heap: TLS 1.2 has no secret as short as that */
    };
    uint64_t sequence : 48;
    uint64_t cache_slot : 16;
};

/* The fields are private. */
struct tls_connection {
    struct tls_traffic receiving;
    struct tls_traffic sending;
    struct tls_pending *pending; /* a handshake or part of a record; NULL when idle */
    uint64_t stage : 4;
    uint64_t cipher : 2;
    uint64_t fragment_code : 3;     /* of max_fragment_length, or 0 */
    uint64_t fruitless_records : 6; /* since the last that advanced the handshake or carried data */
    uint64_t is_tls12 : 1;
    uint64_t owes_key_update : 1;
    uint64_t has_closed : 1; /* we have sent our last record */
    uint64_t lineage : 10;   /* these two are standing.c's */
    uint64_t serial_mark : 36;
};

_Static_assert(sizeof(struct tls_connection) <= 96, "an idle connection has 450 bytes in all");

enum tls_event {
    TLS_NEED_MORE,   /* all input is consumed */
    TLS_ESTABLISHED, /* once: the client has proved result.identity, and tls_seal() may be used */
    TLS_DATA,        /* result.data, never empty */
    TLS_CLOSED,      /* the client sent close_notify; answer with tls_close() */
    TLS_FAILED,      /* log result.why, send result.reply, and close the socket */
};

/*
 * These point into the input or the server. They last until the next tls_receive() on any of the
 * server's connections, whatever is sealed, closed or freed meanwhile.
 */
struct tls_result {
    struct bytes reply;
    struct bytes identity; /* up to 255 bytes of printable UTF-8; empty without a certificate */
    bool is_bootstrap;     /* the certificate is under trust.bootstrap */
    bool is_resumed;
    struct buffer data;
    struct bytes why; /* for the log, which escapes the client's text in it */
};

/*
 * The checks that tls_server_create() makes of tls.cert, tls.key and the trusted CAs, with no
 * heap and no clock. NULL if all is well; else the key at fault, which `why` does not repeat.
 */
const struct config_key *tls_check_credentials(const struct config *config, struct writer *why);

/*
 * Servers that got the same `seed`, TLS_SEED_SIZE random bytes, and whose clocks' now_ms agree,
 * take each other's tickets. All ticket keys derive from it, so wipe it once each core has its
 * server. The other arguments must outlive the server. On NULL, `why` reads as in "tls.key: ...".
 */
struct tls_server *tls_server_create(const struct config *config, struct heap *heap,
                                     struct csprng *random, const struct clock *clock,
                                     const uint8_t *seed, struct writer *why);

/*
 * To change the configuration while serving, to one that has passed tls_check_credentials():
 *
 *     tls_server_prepare()   false without memory; tls_server_settle() then cancels, as at any time
 *     overwrite the server's configuration with `next`, whose lists must outlive that
 *     tls_server_adopt()     which cannot fail
 *     tls_bars() of every connection
 *     tls_server_settle()
 */
bool tls_server_prepare(struct tls_server *server, const struct config *next);
void tls_server_adopt(struct tls_server *server);
void tls_server_settle(struct tls_server *server);

/* The key by which this established connection would now be refused, or NULL. Dates do not count.
 */
const struct config_key *tls_bars(const struct tls_server *server,
                                  const struct tls_connection *connection);

/* After tls_free() of every connection. NULL is ignored. */
void tls_server_destroy(struct tls_server *server);

/*
 * Consumes `input` up to the next event, and decrypts it in place. After TLS_CLOSED or TLS_FAILED,
 * further input is discarded and the event repeats with an empty result.
 */
enum tls_event tls_receive(struct tls_server *server, struct tls_connection *connection,
                           struct buffer *input, struct tls_result *result);

/* No ClientHello has been accepted yet, so nothing costly has been done for it. */
bool tls_awaits_hello(const struct tls_connection *connection);

/* The most that one tls_seal() takes: tls.max_record_size, or less if the client asked for it. */
size_t tls_max_plaintext(const struct tls_server *server, const struct tls_connection *connection);

/* Exactly how much tls_seal() would write now for that much plaintext. */
size_t tls_sealed_size(const struct tls_connection *connection, size_t plaintext_size);

/*
 * Writes one record of at most tls_max_plaintext() bytes of plaintext, which must not lie in `out`.
 * False, with nothing written or changed, if `out` lacks the room or the connection is not
 * established, has failed or was closed by tls_close().
 */
bool tls_seal(struct tls_server *server, struct tls_connection *connection, struct bytes plaintext,
              struct writer *out);

/* Writes close_notify, given room for TLS_CLOSE_SIZE; or nothing in the cases where tls_seal() is
 * false. */
void tls_close(struct tls_server *server, struct tls_connection *connection, struct writer *out);

/* At any stage. Wipes the secrets, and leaves the connection zeroed. */
void tls_free(struct tls_server *server, struct tls_connection *connection);
