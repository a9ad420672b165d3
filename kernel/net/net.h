/*
 * One core's IPv4 host on one Ethernet port. Its owner's loop is:
 *
 *     net_receive() each frame that has arrived
 *     net_run_timers()
 *     tcp_send() whatever those two gave it to say
 *     deadline = net_flush()
 *
 * so that all the frames of one round are answered by one segment for each connection.
 */
#pragma once

#include "cfgformat/schema.h"
#include "kernel/base/heap.h"
#include "kernel/base/link.h"
#include "kernel/base/list.h"
#include "kernel/base/log.h"

struct csprng;
struct net;

/* All of it must outlive the stack. */
struct net_machine {
    struct heap *heap;
    struct log *log;
    const struct clock *clock;
    struct csprng *random;
    struct link *link;

    unsigned other_cores; /* whose stacks draw on the same memory */
    bool is_follower;     /* see follower.h */
};

/*
 * Takes `name` and the network_ keys from `config`, and keeps no pointer to it. Sends nothing
 * before the first round. NULL if there is no memory.
 */
struct net *net_create(const struct net_machine *machine, const struct config *config);

/* Resets every connection and tells its listener. NULL is ignored. */
void net_destroy(struct net *net);

/* Listeners may change the frame in place. It is not needed afterwards. */
void net_receive(struct net *net, struct buffer frame, enum link_checksum checksum);

/* Runs what is due, and makes the calls that tcp_resume() and tcp_abort() put off. */
void net_run_timers(struct net *net);

/*
 * Sends what is waiting, until the link is full. Calls no listener. Returns when the next round
 * must start at the latest, which may be now; or CLOCK_NEVER.
 */
uint64_t net_flush(struct net *net);

/* Whether the host has an address. */
bool net_is_ready(const struct net *net);

/*
 * UDP, on core 0 alone: no other core is given datagrams, or knows the way to a neighbour.
 *
 * Queues a copy for net_flush(), where it waits up to 3 s for ARP or a full link. False without an
 * address, a route or memory; if it is too large; or if 128 wait for that address and port already.
 */
bool net_send_datagram(struct net *net, uint32_t address, uint16_t source_port, uint16_t port,
                       struct bytes payload);

/* The largest payload that the MTU allows just now: at least 548 bytes. */
size_t net_max_datagram_size(const struct net *net);

struct datagram_listener {
    struct list node;
    uint16_t port; /* its owner may change it at any time; 0 hears nothing */

    /* From net_receive(), for what was sent to the host's own address. It may send. */
    void (*hear)(struct datagram_listener *listener, uint32_t address, uint16_t source_port,
                 struct bytes payload);
};

/* For as long as the stack lives. */
void net_listen_for_datagrams(struct net *net, struct datagram_listener *listener);
