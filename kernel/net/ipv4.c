#include "kernel/net/stack.h"

void ipv4_receive(struct net *net, const struct ethernet_frame *frame, enum link_checksum checksum)
{
    struct ipv4_packet packet;
    if (!ipv4_parse(frame->payload, &packet) ||
        !interface_is_peer(&net->interface, packet.source)) {
        return;
    }
    packet.is_vouched_for = checksum == LINK_VOUCHED_FOR;
    bool is_ours = net_is_ready(net) && packet.destination == net->interface.address;
    if (packet.protocol == IPV4_UDP) {
        /* RFC 2131 4.1: an offer may be sent to the address that it offers. */
        if (is_ours || !net_is_ready(net) ||
            interface_is_broadcast(&net->interface, packet.destination)) {
            udp_receive(net, &packet);
        }
        return;
    }
    /* RFC 1122 3.3.6: not what was broadcast on the link. */
    if (!is_ours || memcmp(frame->destination, net->link->address, LINK_ADDRESS_SIZE) != 0) {
        return;
    }
    struct peer peer = {.address = packet.source, .heard_from = frame->source};
    if (packet.protocol == IPV4_TCP) {
        tcp_receive(net, &peer, &packet);
    } else if (packet.protocol == IPV4_ICMP) {
        icmp_receive(net, &peer, packet.payload);
    }
}

static const uint8_t *way_to(struct net *net, const struct peer *peer)
{
    if (net->is_follower) {
        return peer->heard_from;
    }
    uint32_t next_hop = interface_next_hop(&net->interface, peer->address);
    bool is_worth_an_entry = next_hop != 0 && (peer->is_proven || next_hop != peer->address);
    const uint8_t *resolved = is_worth_an_entry ? arp_resolve(net, next_hop) : NULL;
    return resolved != NULL ? resolved : peer->heard_from;
}

bool ipv4_begin_via(struct net *net, uint32_t destination, const uint8_t *link_address,
                    struct ipv4_draft *draft)
{
    uint8_t *frame = net->link->reserve(net->link);
    if (frame == NULL) {
        return false;
    }
    struct buffer room = {frame + ETHERNET_HEADER_SIZE + IPV4_HEADER_SIZE,
                          net->interface.mtu - IPV4_HEADER_SIZE};
    *draft = (struct ipv4_draft){frame, link_address, destination, writer_of(room)};
    return true;
}

bool ipv4_begin(struct net *net, const struct peer *peer, struct ipv4_draft *draft)
{
    return ipv4_begin_via(net, peer->address, way_to(net, peer), draft);
}

void ipv4_send(struct net *net, const struct ipv4_draft *draft, uint8_t protocol)
{
    if (!writer_ok(&draft->payload)) {
        return;
    }
    struct ipv4_packet packet = {net->interface.address, draft->destination, protocol,
                                 .payload = writer_bytes(&draft->payload)};
    struct writer out = ethernet_begin(net, draft->frame, draft->link_address, ETHERNET_IPV4);
    ipv4_write_header(&out, &packet);
    write_reserve(&out, packet.payload.size);
    ethernet_send(net, &out);
}
