#include "kernel/net/stack.h"

struct waiting_datagram {
    struct list node;
    uint64_t expires_ms;
    uint32_t destination;
    struct udp_datagram datagram;
    uint8_t payload[];
};

static void tell_listeners(struct net *net, uint32_t source, const struct udp_datagram *datagram)
{
    struct list *listeners = &net->udp.listeners;
    for (struct list *node = listeners->next; node != listeners; node = node->next) {
        struct datagram_listener *listener = CONTAINER_OF(node, struct datagram_listener, node);
        if (listener->port == datagram->destination_port) {
            listener->hear(listener, source, datagram->source_port, datagram->payload);
        }
    }
}

/* Other ports are silent: "port unreachable" would only serve scanners and reflectors. */
void udp_receive(struct net *net, const struct ipv4_packet *packet)
{
    struct udp_datagram datagram;
    if (!udp_parse(packet, &datagram) || datagram.destination_port == 0) {
        return;
    }
    if (datagram.destination_port == DHCP_CLIENT_PORT && datagram.source_port == DHCP_SERVER_PORT) {
        dhcp_receive(net, datagram.payload);
    } else if (net_is_ready(net) && packet->destination == net->interface.address) {
        tell_listeners(net, packet->source, &datagram);
    }
}

void net_listen_for_datagrams(struct net *net, struct datagram_listener *listener)
{
    list_append(&net->udp.listeners, &listener->node);
}

static size_t count_waiting_for(struct udp *udp, uint32_t destination, uint16_t port)
{
    size_t count = 0;
    for (struct list *node = udp->waiting.next; node != &udp->waiting; node = node->next) {
        struct waiting_datagram *waiting = CONTAINER_OF(node, struct waiting_datagram, node);
        count += waiting->destination == destination && waiting->datagram.destination_port == port;
    }
    return count;
}

size_t net_max_datagram_size(const struct net *net)
{
    return net->interface.mtu - IPV4_HEADER_SIZE - UDP_HEADER_SIZE;
}

bool udp_send(struct net *net, uint32_t destination, const struct udp_datagram *datagram)
{
    bool has_route =
        destination == IPV4_BROADCAST || interface_next_hop(&net->interface, destination) != 0;
    if (!has_route || datagram->payload.size > net_max_datagram_size(net) ||
        count_waiting_for(&net->udp, destination, datagram->destination_port) == UDP_MAX_WAITING) {
        return false;
    }
    struct waiting_datagram *copy = heap_allocate(net->heap, sizeof *copy + datagram->payload.size);
    if (copy == NULL) {
        return false;
    }
    copy->expires_ms = net->clock->now_ms + ARP_TRIES * ARP_RETRY_MS;
    copy->destination = destination;
    copy->datagram = *datagram;
    copy->datagram.payload.data = copy->payload;
    bytes_copy(copy->payload, datagram->payload);
    list_append(&net->udp.waiting, &copy->node);
    net->udp.waiting_count++;
    return true;
}

bool net_send_datagram(struct net *net, uint32_t address, uint16_t source_port, uint16_t port,
                       struct bytes payload)
{
    assert(!net->is_follower);
    return net_is_ready(net) && interface_is_peer(&net->interface, address) &&
           udp_send(net, address, &(struct udp_datagram){source_port, port, payload});
}

static const uint8_t *way_to(struct net *net, uint32_t destination)
{
    if (destination == IPV4_BROADCAST) {
        return ETHERNET_BROADCAST;
    }
    uint32_t next_hop = interface_next_hop(&net->interface, destination);
    return next_hop != 0 ? arp_resolve(net, next_hop) : NULL;
}

static bool try_to_send(struct net *net, const struct waiting_datagram *waiting)
{
    const uint8_t *link_address = way_to(net, waiting->destination);
    struct ipv4_draft draft;
    if (link_address == NULL || !ipv4_begin_via(net, waiting->destination, link_address, &draft)) {
        return false;
    }
    udp_write(&draft.payload, net->interface.address, waiting->destination, &waiting->datagram);
    ipv4_send(net, &draft, IPV4_UDP);
    return true;
}

uint64_t udp_flush(struct net *net)
{
    struct udp *udp = &net->udp;
    for (size_t left = udp->waiting_count; left > 0; left--) {
        struct waiting_datagram *waiting =
            CONTAINER_OF(list_pop(&udp->waiting), struct waiting_datagram, node);
        if (net->clock->now_ms >= waiting->expires_ms || try_to_send(net, waiting)) {
            heap_free(net->heap, waiting);
            udp->waiting_count--;
        } else {
            list_append(&udp->waiting, &waiting->node);
        }
    }
    return udp->waiting_count > 0 ? net->clock->now_ms + ARP_RETRY_MS : CLOCK_NEVER;
}

void udp_drop_waiting(struct net *net)
{
    for (struct list *node; (node = list_pop(&net->udp.waiting)) != NULL;) {
        heap_free(net->heap, CONTAINER_OF(node, struct waiting_datagram, node));
    }
    net->udp.waiting_count = 0;
}
