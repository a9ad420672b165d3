#include "tests/bench/load/peer.h"

#include <errno.h>
#include <math.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#define SILENCE_SECONDS 60

enum {
    EVENTS_PER_POLL = 16, /* few, so that the workload's schedule is kept */
    CLEAN_SESSION = 2,
};

void swarm_init(struct swarm *swarm, struct sockaddr_in broker)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    signal(SIGPIPE, SIG_IGN);

    *swarm = (struct swarm){broker, SSL_CTX_new(TLS_client_method()), epoll_create1(0)};
    if (swarm->context == NULL || swarm->epoll < 0 ||
        !SSL_CTX_set_min_proto_version(swarm->context, TLS1_3_VERSION) ||
        !SSL_CTX_set1_groups_list(swarm->context, "X25519:P-256") ||
        !SSL_CTX_set_ciphersuites(swarm->context, "TLS_AES_128_GCM_SHA256")) {
        die("cannot set up OpenSSL and epoll");
    }
    SSL_CTX_set_read_ahead(swarm->context, 1);
    /* Else each handshake would search for the issuer of the client's own certificate. */
    SSL_CTX_set_mode(swarm->context, SSL_MODE_NO_AUTO_CHAIN);
}

void swarm_share_login(struct swarm *swarm, const char *certificate_path, const char *key_path)
{
    if (!SSL_CTX_use_certificate_chain_file(swarm->context, certificate_path) ||
        !SSL_CTX_use_PrivateKey_file(swarm->context, key_path, SSL_FILETYPE_PEM)) {
        die("cannot load the certificate and its key");
    }
}

void peer_open(struct peer *peer, struct swarm *swarm, const struct peer_calls *calls)
{
    *peer = (struct peer){calls, PEER_DIALLING, socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0),
                          .tls = NULL};
    const int yes = 1;
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLET, {.ptr = peer}};
    if (peer->socket < 0 ||
        setsockopt(peer->socket, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes) != 0 ||
        (connect(peer->socket, (struct sockaddr *)&swarm->broker, sizeof swarm->broker) != 0 &&
         errno != EINPROGRESS) ||
        epoll_ctl(swarm->epoll, EPOLL_CTL_ADD, peer->socket, &event) != 0) {
        die("cannot open a connection");
    }
}

void peer_open_persistent(struct peer *peer, struct swarm *swarm, const struct peer_calls *calls)
{
    peer_open(peer, swarm, calls);
    peer->is_persistent = true;
}

void peer_open_as(struct peer *peer, struct swarm *swarm, const struct peer_calls *calls,
                  const struct login *login)
{
    peer_open(peer, swarm, calls);
    peer->login = login;
}

void peer_close(struct peer *peer)
{
    if (peer->state != PEER_CLOSED) {
        peer->state = PEER_CLOSED;
        SSL_free(peer->tls);
        close(peer->socket);
    }
}

static void fail(struct peer *peer)
{
    ERR_clear_error();
    peer_close(peer);
    peer->calls->on_failure(peer);
}

static void fail_unless_waiting(struct peer *peer, int result)
{
    int error = SSL_get_error(peer->tls, result);
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
        fail(peer);
    }
}

bool peer_send(struct peer *peer, const void *packet, size_t size)
{
    bool is_sent = SSL_write(peer->tls, packet, (int)size) == (int)size;
    if (!is_sent) {
        fail(peer);
    }
    return is_sent;
}

void peer_subscribe(struct peer *peer, const char *filter, uint8_t qos)
{
    size_t size = strnlen(filter, PEER_MAX_FILTER_SIZE);
    uint8_t packet[7 + PEER_MAX_FILTER_SIZE] = {SUBSCRIBE, 5 + size, 0, 1, 0, size};
    *(uint8_t *)mempcpy(packet + 6, filter, size) = qos;
    peer_send(peer, packet, 7 + size);
}

/* False if no whole packet is left. One that can never fit the inbox fails at the next read. */
static bool take_packet(struct peer *peer)
{
    const uint8_t *inbox = peer->inbox;
    size_t head = peer->inbox_size >= 2 && inbox[1] < 128 ? 2 : 3;
    if (peer->inbox_size < head) {
        return false;
    }
    size_t size = head == 2 ? inbox[1] : inbox[1] % 128 + 128 * (size_t)inbox[2];
    if (peer->inbox_size < head + size) {
        return false;
    }
    if (inbox[0] == CONNACK && (size != 2 || inbox[3] != 0)) {
        fail(peer);
        return false;
    }
    peer->calls->on_packet(peer, inbox[0], inbox + head, size);
    peer->inbox_size -= head + size;
    memmove(peer->inbox, inbox + head + size, peer->inbox_size);
    return true;
}

static void read_packets(struct peer *peer)
{
    while (peer->state == PEER_TALKING) {
        size_t room = sizeof peer->inbox - peer->inbox_size;
        int size = room > 0 ? SSL_read(peer->tls, peer->inbox + peer->inbox_size, (int)room) : 0;
        if (size <= 0) {
            room > 0 ? fail_unless_waiting(peer, size) : fail(peer);
            return;
        }
        peer->inbox_size += size;
        while (peer->state == PEER_TALKING && take_packet(peer)) {
        }
    }
}

static void send_connect(struct peer *peer)
{
    const char *unnamed = peer->is_persistent ? "p" : "";
    const char *client_id = peer->login != NULL ? peer->login->name : unnamed;
    size_t size = strlen(client_id);
    uint8_t flags = peer->is_persistent ? 0 : CLEAN_SESSION;
    uint8_t packet[14 + sizeof peer->login->name] = {CONNECT, 12 + size, 0,     4, 'M', 'Q', 'T',
                                                     'T',     4,         flags, 0, 0,   0,   size};
    const uint8_t *end = mempcpy(packet + 14, client_id, size);
    peer_send(peer, packet, end - packet);
}

static void advance(struct swarm *swarm, struct peer *peer)
{
    if (peer->state == PEER_DIALLING) {
        peer->state = PEER_SHAKING_HANDS;
        peer->tls = SSL_new(swarm->context);
        if (peer->tls == NULL || !SSL_set_fd(peer->tls, peer->socket) ||
            (peer->login != NULL && (!SSL_use_certificate(peer->tls, peer->login->certificate) ||
                                     !SSL_use_PrivateKey(peer->tls, peer->login->key)))) {
            die("cannot start TLS");
        }
    }
    if (peer->state == PEER_SHAKING_HANDS) {
        int result = SSL_connect(peer->tls);
        if (result != 1) {
            fail_unless_waiting(peer, result);
            return;
        }
        peer->state = PEER_TALKING;
        send_connect(peer);
    }
    read_packets(peer);
}

bool swarm_poll(struct swarm *swarm, double until)
{
    struct epoll_event events[EVENTS_PER_POLL];
    int timeout_ms = (int)ceil(1000 * fmax(0, until - seconds_now()));
    int count = epoll_wait(swarm->epoll, events, EVENTS_PER_POLL, timeout_ms);
    for (int i = 0; i < count; i++) {
        advance(swarm, events[i].data.ptr);
    }
    return count != 0;
}

void swarm_await(struct swarm *swarm)
{
    if (!swarm_poll(swarm, seconds_now() + SILENCE_SECONDS)) {
        die("the broker has been silent for a minute");
    }
}
