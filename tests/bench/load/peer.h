/*
 * MQTT 3.1.1 clients over OpenSSL's TLS 1.3, any number of them on one epoll. A workload embeds a
 * struct peer in its own state, and is called back from swarm_poll().
 */
#pragma once

#include <netinet/in.h>
#include <openssl/ssl.h>
#include <stdbool.h>
#include <stdint.h>

#include "tests/bench/load/support.h"

enum {
    PEER_MAX_PACKET_SIZE = 256,
    PEER_MAX_FILTER_SIZE = 48,

    CONNECT = 0x10,
    CONNACK = 0x20,
    PUBLISH = 0x30,
    PUBACK = 0x40,
    SUBSCRIBE = 0x82,
    SUBACK = 0x90,
    PINGREQ = 0xc0,
    PINGRESP = 0xd0,
    DISCONNECT = 0xe0,
};

struct swarm {
    struct sockaddr_in broker;
    SSL_CTX *context;
    int epoll;
};

struct login {
    X509 *certificate;
    EVP_PKEY *key;
    char name[32]; /* the client id */
};

struct peer;

struct peer_calls {
    /* The first packet is the CONNACK, which has accepted it. The peer may be closed from here. */
    void (*on_packet)(struct peer *peer, uint8_t first_byte, const uint8_t *body, size_t size);
    void (*on_failure)(struct peer *peer); /* it has been closed */
};

struct peer {
    const struct peer_calls *calls;
    enum {
        PEER_CLOSED,
        PEER_DIALLING,
        PEER_SHAKING_HANDS,
        PEER_TALKING
    } state;
    int socket;
    SSL *tls;
    const struct login *login; /* or NULL */
    bool is_persistent;
    size_t inbox_size;
    uint8_t inbox[PEER_MAX_PACKET_SIZE];
};

/* The broker's certificate is not checked, to leave the processor to the broker. */
void swarm_init(struct swarm *swarm, struct sockaddr_in broker);

/* For the peers that have no login of their own. */
void swarm_share_login(struct swarm *swarm, const char *certificate_path, const char *key_path);

/* Handles what has happened; waits for that until the given time. False if nothing has. */
bool swarm_poll(struct swarm *swarm, double until);

/* The same, when the broker owes an answer: it dies after a minute without one. */
void swarm_await(struct swarm *swarm);

/* Connects with an empty client id and no keep-alive, and never resumes. */
void peer_open(struct peer *peer, struct swarm *swarm, const struct peer_calls *calls);

/* The same, but to the one persistent session. */
void peer_open_persistent(struct peer *peer, struct swarm *swarm, const struct peer_calls *calls);

/* With a clean session under that login, which must outlive it. */
void peer_open_as(struct peer *peer, struct swarm *swarm, const struct peer_calls *calls,
                  const struct login *login);

void peer_subscribe(struct peer *peer, const char *filter, uint8_t qos);

/* As one record. False, and the peer has failed, if the socket does not take it at once. */
bool peer_send(struct peer *peer, const void *packet, size_t size);

/* Twice is harmless. */
void peer_close(struct peer *peer);
