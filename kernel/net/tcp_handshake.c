/* Segments that belong to no connection: RFC 9293 3.10.7.1 and 3.10.7.2, with cookies. */
#include "kernel/net/stack.h"

enum {
    RESETS_PER_SECOND = 1000
};

static struct tcp_segment reply_to(const struct tcp_segment *segment, uint8_t flags)
{
    return (struct tcp_segment){.source_port = segment->destination_port,
                                .destination_port = segment->source_port,
                                .flags = flags};
}

static void send_reset(struct net *net, const struct peer *peer, const struct tcp_segment *segment)
{
    struct tcp_segment reset = reply_to(segment, TCP_RST);
    if (segment->flags & TCP_ACK) {
        reset.sequence = segment->acknowledgement;
    } else {
        reset.flags |= TCP_ACK;
        reset.acknowledgement = segment->sequence + segment->payload.size +
                                ((segment->flags & TCP_SYN) != 0) +
                                ((segment->flags & TCP_FIN) != 0);
    }
    if (throttle_allows(&net->tcp.resets, net->clock, RESETS_PER_SECOND)) {
        tcp_send_stateless(net, peer, &reset);
    }
}

/* Data in the SYN is not acknowledged, so the peer sends it again. */
static void send_cookie(struct net *net, const struct peer *peer, const struct flow *flow,
                        const struct tcp_segment *syn)
{
    struct tcp_segment reply = reply_to(syn, TCP_SYN | TCP_ACK);
    reply.sequence = syn_cookie_make(&net->tcp.cookies, flow, syn, net->clock->now_ms);
    reply.acknowledgement = syn->sequence + 1;
    reply.window = UINT16_MAX;
    reply.options = syn_cookie_options(reply.sequence);
    reply.options.segment_size = net->interface.mtu - TCP_HEADERS_SIZE;
    reply.options.window_shift = TCP_RECEIVE_SHIFT;
    tcp_send_stateless(net, peer, &reply);
}

static struct tcp_connection *redeem_cookie(struct net *net, const struct peer *peer,
                                            const struct flow *flow,
                                            const struct tcp_segment *segment, size_t index)
{
    struct tcp *tcp = &net->tcp;
    struct tcp_options options;
    enum syn_cookie_verdict verdict =
        syn_cookie_check(&tcp->cookies, flow, segment, net->clock->now_ms, &options);
    if (verdict == SYN_COOKIE_INVALID) {
        send_reset(net, peer, segment);
    }
    /* A segment that overtook the first is dropped without a word, and the peer sends it again. */
    struct tcp_listener *listener = tcp->listeners[index];
    struct tcp_connection *connection =
        verdict == SYN_COOKIE_VALID ? listener->accept(listener, peer->address) : NULL;
    if (connection == NULL) {
        return NULL;
    }
    *connection = (struct tcp_connection){
        .peer_address = flow->peer_address,
        .peer_port = flow->peer_port,
        .receive_next = segment->sequence,
        .send_unacknowledged = segment->acknowledgement,
        .send_window_sequence = segment->sequence,
        .segment_size = min_of(options.segment_size, net->interface.mtu - TCP_HEADERS_SIZE),
        .listener = index,
        .send_shift = options.window_shift,
        .scales_windows = options.scales_windows,
        .uses_sack = options.permits_sack,
    };
    tcp_congestion_init(connection);
    syn_cookie_spend(&tcp->cookies, flow, segment);
    table_insert(&tcp->connections, &connection->by_peer);
    return connection;
}

struct tcp_connection *tcp_greet(struct net *net, const struct peer *peer, const struct flow *flow,
                                 const struct tcp_segment *segment)
{
    struct tcp *tcp = &net->tcp;
    size_t index = 0;
    while (index < tcp->listener_count && tcp->ports[index] != flow->local_port) {
        index++;
    }
    uint8_t flags = segment->flags & ~TCP_PSH;
    if (flags & TCP_RST) {
        return NULL;
    }
    if (index == tcp->listener_count || ((flags & TCP_SYN) && (flags & TCP_ACK))) {
        send_reset(net, peer, segment);
    } else if (flags & TCP_ACK) {
        return redeem_cookie(net, peer, flow, segment, index);
    } else if (flags == TCP_SYN &&
               tcp->listeners[index]->admit(tcp->listeners[index], peer->address)) {
        send_cookie(net, peer, flow, segment);
    }
    return NULL;
}
