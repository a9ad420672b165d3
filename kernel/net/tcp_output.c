/* Each round, the connections that something happened to send what they may, and tidy up. */
#include "kernel/net/stack.h"

static void seal_and_send(struct net *net, struct ipv4_draft *draft)
{
    if (net->link->finishes_checksums) {
        tcp_begin_seal(&draft->payload, net->interface.address, draft->destination);
    } else {
        tcp_seal(&draft->payload, net->interface.address, draft->destination);
    }
    ipv4_send(net, draft, IPV4_TCP);
}

bool tcp_send_stateless(struct net *net, const struct peer *peer, const struct tcp_segment *segment)
{
    struct ipv4_draft draft;
    if (!ipv4_begin(net, peer, &draft)) {
        return false;
    }
    tcp_write_header(&draft.payload, segment);
    seal_and_send(net, &draft);
    return true;
}

/* A renewed lease may have lowered the MTU since the handshake. */
static uint32_t full_size(const struct net *net, const struct tcp_connection *connection)
{
    return min_of(connection->segment_size, net->interface.mtu - TCP_HEADERS_SIZE);
}

/* RFC 2018 4: as many as fit in `room`, the latest first. */
static void add_blocks(const struct tcp_connection *connection, struct tcp_segment *segment,
                       uint32_t room)
{
    const struct tcp_transfer *transfer = connection->transfer;
    if (transfer == NULL || transfer->held == NULL || !connection->uses_sack ||
        connection->state != TCP_OPEN || transfer->peer_has_finished) {
        return;
    }
    size_t fitting = (room - min_of(room, TCP_BLOCKS_HEADER_SIZE)) / TCP_BLOCK_SIZE;
    struct range ranges[TCP_MAX_BLOCKS];
    size_t count = reassembly_latest(transfer->held, ranges,
                                     min_of(fitting, TCP_MAX_BLOCKS - segment->block_count));
    uint32_t origin = connection->receive_next - tcp_undelivered(connection);
    for (size_t i = 0; i < count; i++) {
        segment->blocks[segment->block_count++] =
            (struct tcp_block){origin + ranges[i].start, origin + ranges[i].end};
    }
}

/* `offset` counts from send_unacknowledged, and `size` bytes of the queue go along. */
static bool send_segment(struct net *net, struct tcp_connection *connection,
                         struct tcp_segment *segment, uint32_t offset, uint32_t size)
{
    struct peer peer = {connection->peer_address, connection->peer_link_address, .is_proven = true};
    struct ipv4_draft draft;
    if (!ipv4_begin(net, &peer, &draft)) {
        return false;
    }
    unsigned shift = connection->scales_windows ? TCP_RECEIVE_SHIFT : 0;
    segment->source_port = net->tcp.ports[connection->listener];
    segment->destination_port = connection->peer_port;
    segment->sequence = connection->send_unacknowledged + offset;
    segment->acknowledgement = connection->receive_next;
    segment->window = tcp_receive_window(connection) >> shift;
    add_blocks(connection, segment, full_size(net, connection) - size);
    tcp_write_header(&draft.payload, segment);
    if (size > 0) {
        send_queue_copy(&connection->transfer->queue, offset, size, &draft.payload);
    }
    seal_and_send(net, &draft);
    connection->owes_acknowledgement = false;
    return true;
}

/* The highest sequence number sent, unless the peer has since pulled its window in. */
static uint32_t offset_for_empty(const struct tcp_connection *connection)
{
    return min_of(tcp_in_flight(connection), connection->send_window);
}

bool tcp_send_empty(struct net *net, struct tcp_connection *connection, uint8_t flags)
{
    struct tcp_segment segment = {.flags = flags};
    return send_segment(net, connection, &segment, offset_for_empty(connection), 0);
}

bool tcp_report_repeat(struct net *net, struct tcp_connection *connection, struct tcp_block repeat)
{
    struct tcp_segment segment = {.flags = TCP_ACK, .block_count = 1, .blocks = {repeat}};
    return send_segment(net, connection, &segment, offset_for_empty(connection), 0);
}

/* RFC 9293 3.8.4: an old sequence number draws an acknowledgement, and with it the window. */
static bool send_probe(struct net *net, struct tcp_connection *connection)
{
    bool was_owed = connection->owes_acknowledgement;
    if (!send_segment(net, connection, &(struct tcp_segment){.flags = TCP_ACK}, UINT32_MAX, 0)) {
        return false;
    }
    connection->owes_acknowledgement = was_owed; /* the peer reads nothing in such a segment */
    connection->transfer->owes_probe = false;
    return true;
}

static void note_timing(struct net *net, struct tcp_transfer *transfer, uint32_t offset,
                        uint32_t end)
{
    if (offset < transfer->most_sent) {
        /* RFC 6298 3: Karn's algorithm. With blocks, only the timed byte itself is in doubt. */
        if (transfer->scoreboard == NULL ||
            (offset < transfer->timed_end && transfer->timed_end <= end)) {
            transfer->timed_end = 0;
        }
        return;
    }
    transfer->last_segment = offset;
    if (transfer->timed_end == 0) {
        transfer->timed_end = end;
        transfer->timed_at_ms = net->clock->now_ms;
        path_begin_round_trip(&transfer->path);
    }
}

/* `length` counts our FIN, if it reaches past the queue. */
static bool send_stretch(struct net *net, struct tcp_connection *connection, uint32_t offset,
                         uint32_t length)
{
    struct tcp_transfer *transfer = connection->transfer;
    uint32_t end = offset + length;
    uint32_t size = min_of(end, transfer->queue.size) - offset;
    uint8_t flags = TCP_ACK | (size < length ? TCP_FIN : 0) |
                    (size > 0 && end >= transfer->queue.size ? TCP_PSH : 0);
    if (!send_segment(net, connection, &(struct tcp_segment){.flags = flags}, offset, size)) {
        return false;
    }
    note_timing(net, transfer, offset, end);
    transfer->sent = max_of(transfer->sent, end);
    transfer->most_sent = max_of(transfer->most_sent, end);
    connection->last_sent_ms = (uint32_t)net->clock->now_ms;
    if (offset == 0) {
        tcp_restart_timer(net, connection);
    }
    return true;
}

/* There is no Nagle delay: a round has already gathered what there is to say. */
static uint32_t next_length(const struct net *net, const struct tcp_connection *connection,
                            uint32_t room)
{
    const struct tcp_transfer *transfer = connection->transfer;
    if (transfer->sent >= tcp_unacknowledged(connection)) {
        return 0;
    }
    uint32_t usable = connection->send_window - min_of(connection->send_window, transfer->sent);
    uint32_t size = min_of(min_of(usable, room), full_size(net, connection));
    if (transfer->queue.size - transfer->sent <= size) {
        return tcp_unacknowledged(connection) - transfer->sent;
    }
    /* RFC 9293 3.8.6.2.1: no sliver of a segment while an acknowledgement may bring more room. */
    return size == full_size(net, connection) || transfer->sent == 0 ? size : 0;
}

/* RFC 6675 5, steps 4.3 and C: the first of a recovery goes out whatever the window. */
static bool send_repairs(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    uint64_t now_ms = net->clock->now_ms;
    for (struct hole *hole; (hole = scoreboard_next_repair(transfer->scoreboard)) != NULL;) {
        uint32_t length = min_of(hole->end - hole->sent_end, full_size(net, connection));
        if (!transfer->owes_retransmission && (length > tcp_congestion_room(connection) ||
                                               !tcp_congestion_pace(connection, now_ms, length))) {
            break;
        }
        if (!send_stretch(net, connection, hole->sent_end, length)) {
            return false;
        }
        transfer->owes_retransmission = false;
        hole->sent_end += length;
        hole->witness = transfer->most_sent;
        hole->expected_ms = now_ms + tcp_round_trip_ms(connection);
    }
    return true;
}

static bool send_first_again(struct net *net, struct tcp_connection *connection)
{
    uint32_t length = min_of(tcp_in_flight(connection), full_size(net, connection));
    return !connection->transfer->owes_retransmission || length == 0 ||
           send_stretch(net, connection, 0, length);
}

static bool send_unsent(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    if (transfer->scoreboard != NULL && scoreboard_next_repair(transfer->scoreboard) != NULL) {
        return true;
    }
    for (uint32_t length;
         (length = next_length(net, connection, tcp_congestion_room(connection))) > 0 &&
         tcp_congestion_pace(connection, net->clock->now_ms, length);) {
        if (!send_stretch(net, connection, transfer->sent, length)) {
            return false;
        }
    }
    return true;
}

/* RFC 8985 7.3: new data if there is any, else the last. A hole comes before both. */
static bool send_loss_probe(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    const struct scoreboard *board = transfer->scoreboard;
    if (board != NULL && board->count > 0) {
        const struct hole *hole = &board->holes[0];
        return send_stretch(net, connection, hole->start,
                            min_of(hole->end - hole->start, full_size(net, connection)));
    }
    uint32_t length = next_length(net, connection, UINT32_MAX);
    if (length > 0) {
        return send_stretch(net, connection, transfer->sent, length);
    }
    length = min_of(transfer->sent, full_size(net, connection));
    transfer->loss_probe_end = transfer->sent;
    return send_stretch(net, connection, transfer->sent - length, length);
}

static bool send_transfer(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    transfer->is_paced = false;
    if (!(transfer->scoreboard != NULL ? send_repairs : send_first_again)(net, connection)) {
        return false;
    }
    transfer->owes_retransmission = false;
    if (transfer->owes_loss_probe && !send_loss_probe(net, connection)) {
        return false;
    }
    transfer->owes_loss_probe = false;
    return send_unsent(net, connection) && (!transfer->owes_probe || send_probe(net, connection));
}

static bool has_delivered_finish(const struct tcp_connection *connection)
{
    const struct tcp_transfer *transfer = connection->transfer;
    return connection->state == TCP_OPEN && transfer->peer_has_finished && !connection->is_paused &&
           !list_is_linked(&transfer->resumed) && tcp_undelivered(connection) == 0;
}

static bool send_all(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    if (transfer != NULL) {
        if (has_delivered_finish(connection)) {
            tcp_begin_closing(net, connection, TCP_CLOSED_BY_PEER);
        }
        if (transfer->held != NULL &&
            (transfer->held->range_count == 0 || connection->state == TCP_CLOSING)) {
            tcp_drop_held(net, transfer);
        }
        if (!send_transfer(net, connection)) {
            return false;
        }
    }
    return !connection->owes_acknowledgement || tcp_send_empty(net, connection, TCP_ACK);
}

static void tidy(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    if (transfer->peer_has_finished && transfer->peer_saw_our_finish) {
        tcp_end(net, connection, connection->ending);
    } else if (tcp_needs_timer(connection)) {
        if (timer_is_running(&transfer->timer)) {
            tcp_arm_timer(net, connection);
        } else {
            tcp_restart_timer(net, connection);
        }
    } else if (transfer->held != NULL || transfer->peer_has_finished) {
        timer_stop(&transfer->timer);
    } else {
        tcp_release_transfer(net, connection);
    }
}

void tcp_schedule(struct net *net, struct tcp_connection *connection)
{
    if (!list_is_linked(&connection->turn)) {
        list_append(&net->tcp.senders, &connection->turn);
    }
}

/* A message then leaves before the bare acknowledgement to its publisher. */
static void let_data_go_first(struct tcp *tcp)
{
    struct list *first = tcp->senders.next;
    if (!list_is_empty(&tcp->senders) && !tcp->found_link_full &&
        CONTAINER_OF(first, struct tcp_connection, turn)->transfer == NULL) {
        list_remove(first);
        list_append(&tcp->senders, first);
    }
}

uint64_t tcp_flush(struct net *net)
{
    struct tcp *tcp = &net->tcp;
    let_data_go_first(tcp);
    for (unsigned count = 0; !list_is_empty(&tcp->senders); count++) {
        if (count == TCP_CONNECTIONS_PER_ROUND) {
            return net->clock->now_ms;
        }
        struct tcp_connection *connection =
            CONTAINER_OF(tcp->senders.next, struct tcp_connection, turn);
        tcp->found_link_full = !send_all(net, connection);
        list_remove(&connection->turn);
        if (tcp->found_link_full) {
            tcp_schedule(net, connection); /* behind the others */
            break;
        }
        if (connection->transfer != NULL) {
            tidy(net, connection);
        }
    }
    bool owes_calls = !list_is_empty(&tcp->dead) || !list_is_empty(&tcp->resumed);
    return owes_calls ? net->clock->now_ms : timer_wheel_deadline(&tcp->timers);
}
