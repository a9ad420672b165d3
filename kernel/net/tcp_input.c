/* A segment arrives on a connection: RFC 9293 3.10.7.4, with the checks of RFC 5961. */
#include "kernel/net/stack.h"

enum {
    CHALLENGE_TICK_MS = 500
};

static void owe_acknowledgement(struct net *net, struct tcp_connection *connection)
{
    connection->owes_acknowledgement = true;
    tcp_schedule(net, connection);
}

/*
 * RFC 5961 7. Each connection has its own limit: one shared by all would let a stranger count the
 * challenges sent to others, and so find their sequence numbers (CVE-2016-5696).
 */
static void challenge(struct net *net, struct tcp_connection *connection)
{
    uint16_t tick = net->clock->now_ms / CHALLENGE_TICK_MS % UINT16_MAX + 1; /* 0 means never */
    if (tick != connection->last_challenge_tick) {
        connection->last_challenge_tick = tick;
        owe_acknowledgement(net, connection);
    }
}

/* Touching the window is enough, so that acknowledgements get through while it is closed. */
static bool touches_window(const struct tcp_connection *connection,
                           const struct tcp_segment *segment)
{
    int64_t start = sequence_distance(segment->sequence, connection->receive_next);
    int64_t end = start + (int64_t)segment->payload.size + ((segment->flags & TCP_FIN) != 0);
    return end >= 0 && start <= tcp_receive_window(connection);
}

/* RFC 5961 5.2 */
static bool acknowledges_plausibly(const struct tcp_connection *connection,
                                   const struct tcp_segment *segment)
{
    int64_t distance = sequence_distance(segment->acknowledgement, connection->send_unacknowledged);
    return distance >= -(int64_t)connection->largest_send_window &&
           distance <= tcp_in_flight(connection);
}

/* RFC 2883: data that came twice tells the peer that it gave up too soon. */
static bool report_repeat(struct net *net, struct tcp_connection *connection,
                          const struct tcp_segment *segment)
{
    uint32_t behind = connection->receive_next - segment->sequence;
    struct tcp_block repeat = {segment->sequence,
                               segment->sequence + min_of(behind, segment->payload.size)};
    return connection->uses_sack && behind > 0 && behind <= REASSEMBLY_CAPACITY &&
           tcp_report_repeat(net, connection, repeat);
}

/* Whether the segment is to be processed. If not, it has had the answer that it is due. */
static bool screen(struct net *net, struct tcp_connection *connection,
                   const struct tcp_segment *segment)
{
    bool is_in_window = touches_window(connection, segment);
    if (segment->flags & TCP_RST) {
        if (segment->sequence == connection->receive_next) {
            tcp_end(net, connection, TCP_RESET_BY_PEER);
        } else if (is_in_window) {
            challenge(net, connection); /* RFC 5961 3.2 */
        }
        return false;
    }
    if (segment->flags & TCP_SYN) {
        challenge(net, connection); /* RFC 5961 4.2 */
        return false;
    }
    if (!(segment->flags & TCP_ACK)) {
        return false;
    }
    if (is_in_window && acknowledges_plausibly(connection, segment)) {
        return true;
    }
    if (is_in_window || segment->payload.size == 0) {
        challenge(net, connection);
    } else if (!report_repeat(net, connection, segment)) {
        owe_acknowledgement(net, connection); /* data cannot start a war of acknowledgements */
    }
    return false;
}

static void note_alive(struct tcp_connection *connection, const struct peer *peer)
{
    memcpy(connection->peer_link_address, peer->heard_from, LINK_ADDRESS_SIZE);
    struct tcp_transfer *transfer = connection->transfer;
    if (transfer != NULL && transfer->is_probing) {
        transfer->is_probing = false;
        transfer->deadline_ms = CLOCK_NEVER;
    }
}

/* `news` is how many bytes were not known to have arrived, in order or beyond a hole. */
static void take_delivery(struct net *net, struct tcp_connection *connection, uint32_t acknowledged,
                          uint32_t news)
{
    struct tcp_transfer *transfer = connection->transfer;
    const struct scoreboard *board = transfer->scoreboard;
    uint32_t timed_end = transfer->timed_end;
    tcp_congestion_on_delivery(connection, news);
    if (timed_end != 0 && (board != NULL ? scoreboard_has_arrived(board, timed_end - 1)
                                         : acknowledged >= timed_end)) {
        tcp_note_round_trip(connection, net->clock->now_ms - transfer->timed_at_ms);
        transfer->timed_end = 0;
    }
}

static void take_progress(struct net *net, struct tcp_connection *connection, uint32_t acknowledged)
{
    struct tcp_transfer *transfer = connection->transfer;
    tcp_congestion_on_progress(connection, acknowledged);

    transfer->peer_saw_our_finish = acknowledged > transfer->queue.size;
    tcp_drop_queued(net, transfer, min_of(acknowledged, transfer->queue.size));
    connection->send_unacknowledged += acknowledged;
    transfer->most_sent -= acknowledged;
    transfer->sent -= min_of(transfer->sent, acknowledged);
    transfer->recovery_end -= min_of(transfer->recovery_end, acknowledged);
    transfer->timed_end -= min_of(transfer->timed_end, acknowledged);
    transfer->last_segment -= min_of(transfer->last_segment, acknowledged);
    if (transfer->scoreboard != NULL) {
        scoreboard_advance(transfer->scoreboard, acknowledged);
    }
    transfer->owes_loss_probe = false;
    transfer->window_probes = 0;
    transfer->progress_ms = net->clock->now_ms;
    tcp_restart_timer(net, connection); /* RFC 6298 5.3 */
}

static void take_acknowledgement(struct net *net, struct tcp_connection *connection,
                                 const struct tcp_segment *segment)
{
    int32_t acknowledged =
        sequence_distance(segment->acknowledgement, connection->send_unacknowledged);
    if (acknowledged < 0) {
        return;
    }
    uint32_t window = (uint32_t)segment->window << connection->send_shift;
    bool says_nothing_new = window == connection->send_window && segment->payload.size == 0 &&
                            !(segment->flags & TCP_FIN);
    if (acknowledged > 0 ||
        sequence_distance(segment->sequence, connection->send_window_sequence) >= 0) {
        connection->send_window = window;
        connection->send_window_sequence = segment->sequence;
        connection->largest_send_window = max_of(connection->largest_send_window, window);
    }
    uint32_t news = connection->uses_sack ? tcp_take_blocks(net, connection, segment, acknowledged)
                                          : (uint32_t)acknowledged;
    if (news > 0) {
        take_delivery(net, connection, acknowledged, news);
    }
    if (acknowledged > 0) {
        take_progress(net, connection, acknowledged);
    }
    if (tcp_scoreboard(connection) != NULL) {
        tcp_judge_holes(net, connection);
    } else if (acknowledged == 0 && says_nothing_new && window > 0 &&
               tcp_in_flight(connection) > 0 && !tcp_reports_a_repeat(segment)) {
        tcp_congestion_on_duplicate(connection); /* RFC 5681 2 */
    }
}

static struct reassembly *held_by(const struct tcp_connection *connection)
{
    return connection->transfer != NULL ? connection->transfer->held : NULL;
}

static void deliver(struct net *net, struct tcp_connection *connection, struct buffer data)
{
    struct tcp_listener *listener = net->tcp.listeners[connection->listener];
    listener->receive(listener, connection, data);
}

void tcp_deliver_held(struct net *net, struct tcp_connection *connection)
{
    while (connection->state == TCP_OPEN && !connection->is_paused &&
           tcp_undelivered(connection) > 0) {
        struct buffer data = reassembly_peek(held_by(connection));
        owe_acknowledgement(net, connection); /* the window opens */
        deliver(net, connection, data);
        reassembly_advance(held_by(connection), &net->tcp.pool, data.size);
    }
}

/* What cannot be held is not acknowledged either, so the peer sends it again. */
static void hold(struct net *net, struct tcp_connection *connection, uint32_t gap,
                 struct bytes data)
{
    struct tcp_transfer *transfer = tcp_provide_transfer(net, connection);
    if (transfer != NULL && transfer->held == NULL) {
        transfer->held = heap_allocate(net->heap, sizeof *transfer->held);
    }
    uint32_t ready = tcp_undelivered(connection);
    if (held_by(connection) != NULL &&
        reassembly_insert(held_by(connection), &net->tcp.pool, ready + gap, data)) {
        connection->receive_next += tcp_undelivered(connection) - ready;
    }
}

/* Needs no memory, so a stream moves on however little there is. */
static void pass_through(struct net *net, struct tcp_connection *connection, struct bytes data)
{
    if (held_by(connection) != NULL) {
        reassembly_advance(held_by(connection), &net->tcp.pool, data.size);
    }
    connection->receive_next += data.size + tcp_undelivered(connection);

    /* net_receive() was lent the frame to change; only the parsers see it as constant. */
    deliver(net, connection, (struct buffer){(uint8_t *)data.data, data.size});
}

/* RFC 5681 4.2: at once. A peer without SACK counts them, and an owed one would not count. */
static void send_duplicate(struct net *net, struct tcp_connection *connection)
{
    if (connection->owes_acknowledgement && !connection->uses_sack) {
        tcp_send_empty(net, connection, TCP_ACK);
    }
    if (!tcp_send_empty(net, connection, TCP_ACK)) {
        owe_acknowledgement(net, connection);
    }
}

static void take_data(struct net *net, struct tcp_connection *connection,
                      const struct tcp_segment *segment)
{
    int32_t distance = sequence_distance(segment->sequence, connection->receive_next);
    uint32_t gap = distance > 0 ? distance : 0;
    struct bytes data = bytes_after(segment->payload, distance < 0 ? -distance : 0);
    data = bytes_head(data, tcp_receive_window(connection) - gap);
    bool is_reported = report_repeat(net, connection, segment);
    if (gap > 0) {
        if (data.size > 0 && connection->state == TCP_OPEN) {
            hold(net, connection, gap, data);
        }
        send_duplicate(net, connection);
        return;
    }
    if (data.size > 0 || !is_reported) {
        owe_acknowledgement(net, connection);
    }
    if (data.size == 0) {
        return;
    }
    if (connection->state == TCP_CLOSING) {
        connection->receive_next += data.size;
    } else if (!connection->is_paused && tcp_undelivered(connection) == 0) {
        pass_through(net, connection, data);
    } else {
        hold(net, connection, 0, data);
    }
    tcp_deliver_held(net, connection);
}

/* The next flush closes our side, if all was delivered by then. */
static void take_finish(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = tcp_provide_transfer(net, connection);
    if (transfer != NULL) {
        transfer->peer_has_finished = true;
        connection->receive_next++;
    } else if (!connection->is_paused) {
        connection->receive_next++;
        tcp_begin_closing(net, connection, TCP_CLOSED_BY_PEER);
    }
}

static void take_stream(struct net *net, struct tcp_connection *connection,
                        const struct tcp_segment *segment)
{
    bool is_over = connection->transfer != NULL && connection->transfer->peer_has_finished;
    if (is_over && segment->payload.size > 0) {
        owe_acknowledgement(net, connection);
    } else if (segment->payload.size > 0) {
        take_data(net, connection, segment);
    }
    /* A FIN beyond a gap is not remembered: the peer repeats it. */
    if ((segment->flags & TCP_FIN) && connection->state != TCP_DEAD) {
        owe_acknowledgement(net, connection);
        if (!is_over &&
            (uint32_t)(segment->sequence + segment->payload.size) == connection->receive_next) {
            take_finish(net, connection);
        }
    }
}

void tcp_receive(struct net *net, const struct peer *peer, const struct ipv4_packet *packet)
{
    struct tcp_segment segment;
    if (!tcp_parse(packet, &segment)) {
        return;
    }
    struct flow flow = {peer->address, segment.source_port, segment.destination_port};
    struct tcp_connection *connection = tcp_find(net, &flow);
    size_t room = connection != NULL ? tcp_send_room(connection) : SIZE_MAX;
    if (connection == NULL) {
        connection = tcp_greet(net, peer, &flow, &segment);
    }
    if (connection == NULL || !screen(net, connection, &segment)) {
        return;
    }
    tcp_schedule(net, connection);
    note_alive(connection, peer);
    bool was_empty = tcp_queue_is_empty(connection);
    take_acknowledgement(net, connection, &segment);
    bool has_more_room =
        tcp_send_room(connection) > room || (!was_empty && tcp_queue_is_empty(connection));
    take_stream(net, connection, &segment);
    if (has_more_room && connection->state == TCP_OPEN) {
        struct tcp_listener *listener = net->tcp.listeners[connection->listener];
        listener->writable(listener, connection);
    }
}

/* RFC 5927 4.1: only if it quotes something that is in flight. The loss was not congestion. */
void tcp_lower_path_mtu(struct net *net, const struct flow *flow, uint32_t sequence, unsigned mtu)
{
    struct tcp_connection *connection = tcp_find(net, flow);
    unsigned segment_size = max_of(mtu, IPV4_MIN_MTU) - TCP_HEADERS_SIZE;
    if (connection != NULL && segment_size < connection->segment_size &&
        sequence - connection->send_unacknowledged < tcp_in_flight(connection)) {
        connection->segment_size = segment_size;
        tcp_go_back(net, connection->transfer);
        tcp_schedule(net, connection);
    }
}
