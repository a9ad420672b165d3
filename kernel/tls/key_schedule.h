/* The transcript hash (RFC 8446 4.4.1) and the key schedule (7.1). Both suites use SHA-256. */
#pragma once

#include "kernel/crypto/aead.h"
#include "kernel/crypto/sha256.h"

struct transcript {
    br_sha256_context hash;
};

void transcript_start(struct transcript *transcript);
void transcript_add(struct transcript *transcript, struct bytes message);
struct digest transcript_hash(const struct transcript *transcript);

/* For a HelloRetryRequest: puts the hash of the first ClientHello in its place. */
void transcript_condense(struct transcript *transcript);

/* A stage's secret, and the two traffic secrets that derive from it. The owner wipes it. */
struct key_schedule {
    struct digest secret;
    struct digest client;
    struct digest server;
};

/*
 * With the transcript up to ServerHello, and then with the one up to the server's Finished.
 * `psk` is NULL for a full handshake.
 */
void key_schedule_enter_handshake(struct key_schedule *schedule, const struct digest *psk,
                                  struct bytes shared_secret, const struct transcript *transcript);
void key_schedule_enter_application(struct key_schedule *schedule,
                                    const struct transcript *transcript);

/* 4.6.1: the key of a ticket with an empty nonce, from the transcript up to the client's Finished.
 */
void key_schedule_resumption_psk(const struct digest *master_secret,
                                 const struct transcript *transcript, struct digest *psk);

/* 4.2.11.2, for a ticket. */
struct digest key_schedule_binder(const struct digest *psk, const struct transcript *transcript);

/* What derives from a traffic secret: 4.4.4's verify_data, 7.3's key and IV, 7.2's successor. */
struct digest traffic_secret_finished(const uint8_t *secret, const struct transcript *transcript);
void traffic_secret_expand(const uint8_t *secret, enum aead_cipher cipher, struct aead_key *key);
void traffic_secret_update(uint8_t *secret);
