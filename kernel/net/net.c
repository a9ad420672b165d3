#include "kernel/net/stack.h"

struct net *net_create(const struct net_machine *machine, const struct config *config)
{
    struct net *net = heap_allocate(machine->heap, sizeof *net);
    if (net == NULL) {
        return NULL;
    }
    net->heap = machine->heap;
    net->log = machine->log;
    net->clock = machine->clock;
    net->random = machine->random;
    net->link = machine->link;
    net->core_count = machine->other_cores + 1;
    net->is_follower = machine->is_follower;
    net->configured_mtu = config->network_mtu;
    list_init(&net->udp.waiting);
    list_init(&net->udp.listeners);
    tcp_init(net);
    if (net->is_follower) {
        return net;
    }

    struct interface fixed = {
        .address = config_address(config->network_address),
        .prefix_length = config_prefix_length(config->network_address),
        .gateway = config_address(config->network_gateway),
    };
    if (config->network_mode == CONFIG_NETWORK_STATIC) {
        net_configure(net, &fixed, "static");
    } else {
        net_configure(net, &(struct interface){0}, NULL);
        dhcp_start(net, config, &fixed);
    }
    return net;
}

void net_destroy(struct net *net)
{
    if (net != NULL) {
        tcp_destroy(net);
        udp_drop_waiting(net);
        heap_free(net->heap, net);
    }
}

static void log_interface(struct net *net, const char *origin)
{
    const struct interface *interface = &net->interface;
    char room[sizeof "gateway 255.255.255.255"];
    struct writer gateway = writer_of(BUFFER_OF(room));
    if (interface->gateway != 0) {
        write_format(&gateway, "gateway " IPV4_FORMAT, IPV4_ARG(interface->gateway));
    } else {
        write_string(&gateway, "no gateway");
    }
    log_announce(net->log, "net: address " IPV4_FORMAT "/%u (%s), %.*s, MTU %u",
                 IPV4_ARG(interface->address), interface->prefix_length, origin,
                 BYTES_ARG(writer_bytes(&gateway)), interface->mtu);
}

void net_configure(struct net *net, const struct interface *interface, const char *origin)
{
    if (interface->address != net->interface.address) {
        net->address_changes++;
        tcp_end_all(net, TCP_ADDRESS_LOST);
        udp_drop_waiting(net);
    }
    struct interface old = net->interface;
    net->interface = *interface;
    if (net->configured_mtu != 0) {
        net->interface.mtu = net->configured_mtu;
    } else if (interface->mtu == 0) {
        net->interface.mtu = IPV4_MAX_MTU;
    }
    if (memcmp(&old, &net->interface, sizeof old) != 0) {
        net->interface_changes++;
        arp_restart(net);
        if (net_is_ready(net)) {
            log_interface(net, origin);
        }
    }
}

bool net_is_ready(const struct net *net)
{
    return net->interface.address != 0;
}

void net_receive(struct net *net, struct buffer frame, enum link_checksum checksum)
{
    struct ethernet_frame parsed;
    if (!ethernet_parse(bytes_of_buffer(frame), &parsed) ||
        (memcmp(parsed.destination, net->link->address, LINK_ADDRESS_SIZE) != 0 &&
         memcmp(parsed.destination, ETHERNET_BROADCAST, LINK_ADDRESS_SIZE) != 0)) {
        return;
    }
    if (parsed.type == ETHERNET_IPV4) {
        ipv4_receive(net, &parsed, checksum);
    } else if (parsed.type == ETHERNET_ARP) {
        arp_receive(net, parsed.payload);
    }
}

void net_run_timers(struct net *net)
{
    dhcp_run_timers(net);
    tcp_run_timers(net);
}

uint64_t net_flush(struct net *net)
{
    uint64_t deadline = dhcp_deadline(&net->dhcp);
    deadline = min_of(deadline, arp_flush(net));
    deadline = min_of(deadline, udp_flush(net));
    return min_of(deadline, tcp_flush(net));
}

struct writer ethernet_begin(struct net *net, uint8_t *frame, const uint8_t *to, uint16_t type)
{
    struct writer out = writer_of((struct buffer){frame, LINK_MAX_FRAME_SIZE});
    ethernet_write_header(&out, &(struct ethernet_frame){to, net->link->address, .type = type});
    return out;
}

/* Padded here, so that no device fills a short frame with what its buffer held before. */
void ethernet_send(struct net *net, struct writer *frame)
{
    write_repeated(frame, 0,
                   ETHERNET_MIN_FRAME_SIZE - min_of(frame->size, ETHERNET_MIN_FRAME_SIZE));
    net->link->send(net->link, frame->size);
}
