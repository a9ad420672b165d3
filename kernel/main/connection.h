/* The MQTT listeners: they join TCP, TLS and the broker, which know nothing of each other. */
#pragma once

#include "kernel/broker/handshakes.h"
#include "kernel/broker/review.h"
#include "kernel/net/tcp.h"
#include "kernel/tls/tls.h"

enum {
    LISTENER_MAX_RECORD_SIZE = 16384
};

struct listener {
    struct port {
        struct tcp_listener tcp;
        struct listener *listener;
        bool is_plain;
    } ports[2];
    struct net *net;
    struct tls_server *tls;
    struct broker *broker;
    struct handshakes handshakes;
    uint8_t plaintext[LISTENER_MAX_RECORD_SIZE];
    uint8_t record[LISTENER_MAX_RECORD_SIZE + TLS_SEAL_OVERHEAD];
};

/* Starts listening on network.mqtt_tls_port, and on plaintext.port if that is enabled. */
void listener_start(struct listener *listener, struct net *net, struct tls_server *tls,
                    struct broker *broker);

/* Gives each stirred client one turn, in which its output moves to TCP. */
void listener_serve(struct listener *listener);

/* Disconnects it if the TLS server's new configuration shuts it out. */
void listener_review(struct listener *listener, struct tcp_connection *tcp, struct review *review);
