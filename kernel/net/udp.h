/* Datagrams are all that we send unasked, so they alone may have to wait for ARP. */
#pragma once

#include "kernel/base/list.h"
#include "kernel/net/packet.h"

enum {
    /* For each address and port, so that a burst of syslog takes no room from DHCP or SNTP. */
    UDP_MAX_WAITING = 128
};

struct net;

struct udp {
    struct list waiting;
    size_t waiting_count;
    struct list listeners;
};

void udp_receive(struct net *net, const struct ipv4_packet *packet);

/* Queues a copy for udp_flush(). False without a route, memory, or room in the queue or the MTU. */
bool udp_send(struct net *net, uint32_t destination, const struct udp_datagram *datagram);

/* Returns when to call it next. */
uint64_t udp_flush(struct net *net);

void udp_drop_waiting(struct net *net);
