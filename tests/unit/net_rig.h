/* A stack with one listener, whose frames and calls are kept for assertions. */
#pragma once

#include "kernel/net/tcp.h"
#include "tests/sim/frames.h"
#include "tests/unit/rig.h"

enum {
    NET_RIG_FRAMES = 512,
    PEER_PORT = 40000,
};

/* The peer's first byte. Its stream soon wraps around. */
#define PEER_ORIGIN UINT32_C(0xfffffc01)

struct net_rig {
    struct rig rig;
    struct link link;
    struct tcp_listener listener;
    struct net *net;
    size_t baseline;   /* of the heap, without connections */
    uint64_t deadline; /* from the last round */

    struct frame sent[NET_RIG_FRAMES]; /* a ring */
    size_t sent_count;
    size_t taken_count;
    bool is_link_full;
    enum link_checksum checksum; /* of the frames that it is given */

    bool refuses_syn;
    bool refuses_connection;
    void (*on_receive)(struct net_rig *rig);
    struct tcp_connection *connection; /* the latest, while it lasts */
    unsigned accepted;
    unsigned writable;
    unsigned closed;
    enum tcp_ending ending;
    struct writer received;
    uint8_t received_room[512 * 1024];

    /* What net_rig_segment() puts in. */
    uint32_t peer_address;
    uint16_t peer_port;
    uint16_t peer_window;
    uint32_t broker_origin; /* the broker's first byte */
};

/* 192.0.2.2/24, without a gateway. */
struct config net_rig_config(void);

/* There is one rig, which this starts anew. It runs no round. */
struct net_rig *net_rig_start(const struct config *config);

/* Aborts if the heap is not empty afterwards. */
void net_rig_stop(struct net_rig *rig);

void net_rig_round(struct net_rig *rig);

/* Runs a round at each deadline that the stack names on the way, and at no other time. */
void net_rig_wait(struct net_rig *rig, uint64_t duration_ms);

/* Without a round, and with one. */
void net_rig_give(struct net_rig *rig, struct frame frame);
void net_rig_play(struct net_rig *rig, struct frame frame);

/* The oldest that has not been taken; or NULL. */
const struct frame *net_rig_take(struct net_rig *rig);
void net_rig_discard(struct net_rig *rig);

/* Passes over frames of other kinds. */
bool net_rig_take_segment(struct net_rig *rig, struct segment *out);

/* The positions count each side's bytes from 0. */
struct frame net_rig_segment(const struct net_rig *rig, uint8_t flags, int64_t position,
                             int64_t acknowledged, struct bytes payload);

/* An empty segment with up to four SACK blocks, each a pair of `edges`. */
struct frame net_rig_report(const struct net_rig *rig, int64_t position, int64_t acknowledged,
                            const int32_t *edges, size_t block_count);

/* The first two steps of a handshake, and all three. */
struct segment net_rig_knock(struct net_rig *rig, struct bytes options);
void net_rig_connect(struct net_rig *rig, struct bytes options);

/* A part of one long stream in which no stretch repeats. */
struct bytes net_rig_stream(size_t position, size_t size);
