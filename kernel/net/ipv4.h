/*
 * Takes packets in, and finds the way for those that go out.
 *
 * Nearly all that a server sends is an answer. Where ARP does not know the way yet, or there is no
 * route, an answer goes back to the station that the peer was heard from, and so never waits.
 */
#pragma once

#include "kernel/net/packet.h"

struct net;

struct peer {
    uint32_t address;
    const uint8_t *heard_from; /* a link address */
    bool is_proven;            /* if not, the address may be forged, and gets no ARP entry */
};

/* A frame that is reserved on the link. */
struct ipv4_draft {
    uint8_t *frame;
    const uint8_t *link_address;
    uint32_t destination;
    struct writer payload; /* with the room that the MTU leaves */
};

void ipv4_receive(struct net *net, const struct ethernet_frame *frame, enum link_checksum checksum);

/* False while the link is full. */
bool ipv4_begin(struct net *net, const struct peer *peer, struct ipv4_draft *draft);
bool ipv4_begin_via(struct net *net, uint32_t destination, const uint8_t *link_address,
                    struct ipv4_draft *draft);

/* A payload that did not fit is dropped. */
void ipv4_send(struct net *net, const struct ipv4_draft *draft, uint8_t protocol);

/* Answers echo requests, and tells TCP of a smaller path MTU. */
void icmp_receive(struct net *net, const struct peer *peer, struct bytes packet);
