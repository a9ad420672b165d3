/* The table of connections, the owner's calls, and the ways in which a connection ends. */
#include "kernel/base/spares.h"
#include "kernel/crypto/csprng.h"
#include "kernel/net/stack.h"

static struct flow flow_of(const struct tcp *tcp, const struct tcp_connection *connection)
{
    return (struct flow){connection->peer_address, connection->peer_port,
                         tcp->ports[connection->listener]};
}

static uint64_t hash_flow(const struct tcp *tcp, struct flow flow)
{
    return siphash(&tcp->table_key, bytes_at(&flow, sizeof flow));
}

static uint64_t hash_node(const struct table *table, const struct table_node *node)
{
    const struct tcp *tcp = CONTAINER_OF(table, struct tcp, connections);
    return hash_flow(tcp, flow_of(tcp, CONTAINER_OF(node, struct tcp_connection, by_peer)));
}

void tcp_init(struct net *net)
{
    struct tcp *tcp = &net->tcp;
    table_init(&tcp->connections, net->heap, hash_node);
    csprng_fill(net->random, BUFFER_OF(tcp->table_key.bytes));
    csprng_fill(net->random, BUFFER_OF(tcp->cookies.key.bytes));
    timer_wheel_init(&tcp->timers, net->clock->now_ms);
    list_init(&tcp->senders);
    list_init(&tcp->resumed);
    list_init(&tcp->dead);
    tcp->pool.heap = net->heap;
    tcp->pool.other_pools = net->core_count - 1;
}

void tcp_listen(struct net *net, uint16_t port, struct tcp_listener *listener)
{
    struct tcp *tcp = &net->tcp;
    assert(tcp->listener_count < TCP_MAX_LISTENERS);
    tcp->ports[tcp->listener_count] = port;
    tcp->listeners[tcp->listener_count++] = listener;
}

struct tcp_connection *tcp_find(struct net *net, const struct flow *flow)
{
    struct tcp *tcp = &net->tcp;
    struct table_node *node = table_chain(&tcp->connections, hash_flow(tcp, *flow));
    for (; node != NULL; node = node->next) {
        struct tcp_connection *connection = CONTAINER_OF(node, struct tcp_connection, by_peer);
        if (connection->peer_address == flow->peer_address &&
            connection->peer_port == flow->peer_port &&
            tcp->ports[connection->listener] == flow->local_port) {
            return connection;
        }
    }
    return NULL;
}

/* NULL without memory. The next flush gives it back if it has no use. */
struct tcp_transfer *tcp_provide_transfer(struct net *net, struct tcp_connection *connection)
{
    tcp_schedule(net, connection);
    if (connection->transfer == NULL) {
        connection->transfer = spares_take(net->heap, sizeof *connection->transfer);
        if (connection->transfer != NULL) {
            connection->transfer->connection = connection;
            connection->transfer->deadline_ms = CLOCK_NEVER;
            connection->transfer->judge_at_ms = CLOCK_NEVER;
        }
    }
    return connection->transfer;
}

/* Never on behalf of the owner, who may be in the middle of reading a held page. */
void tcp_drop_held(struct net *net, struct tcp_transfer *transfer)
{
    if (transfer->held != NULL) {
        reassembly_clear(transfer->held, &net->tcp.pool);
        heap_free(net->heap, transfer->held);
        transfer->held = NULL;
    }
}

void tcp_drop_queued(struct net *net, struct tcp_transfer *transfer, size_t size)
{
    size_t capacity = transfer->queue.capacity;
    send_queue_drop(&transfer->queue, net->heap, size);
    net->tcp.queue_memory -= capacity - transfer->queue.capacity;
}

void tcp_release_transfer(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    if (transfer != NULL) {
        timer_stop(&transfer->timer);
        list_remove(&transfer->resumed);
        tcp_drop_scoreboard(net, transfer);
        tcp_drop_held(net, transfer);
        tcp_drop_queued(net, transfer, transfer->queue.size);
        spares_put(net->heap, transfer);
        connection->transfer = NULL;
    }
}

/* There is always some room, because only queued data keeps a closed window probed. */
size_t tcp_send_room(const struct tcp_connection *connection)
{
    if (connection->state != TCP_OPEN) {
        return 0;
    }
    /* What has arrived beyond a hole stays in the queue, but has left the congestion window. */
    const struct scoreboard *board = tcp_scoreboard(connection);
    size_t wanted = 2 * (size_t)connection->congestion_window + (board != NULL ? board->end : 0);
    bool is_ample = connection->transfer != NULL && connection->transfer->has_ample_memory;
    wanted = min_of(wanted, is_ample ? TCP_AMPLE_SEND_ROOM : TCP_MAX_SEND_ROOM);
    wanted = max_of(TCP_MIN_SEND_ROOM, min_of(wanted, connection->send_window));
    return wanted - min_of(wanted, tcp_unacknowledged(connection));
}

bool tcp_queue_is_empty(const struct tcp_connection *connection)
{
    return connection->transfer == NULL || connection->transfer->queue.size == 0;
}

bool tcp_queues_are_crowded(const struct net *net)
{
    return net->tcp.queue_memory * net->core_count > heap_available(net->heap);
}

static bool enqueue(struct net *net, struct tcp_transfer *transfer, struct bytes data)
{
    size_t capacity = transfer->queue.capacity;
    bool is_queued = send_queue_append(&transfer->queue, net->heap, data);
    net->tcp.queue_memory += transfer->queue.capacity - capacity;
    transfer->has_ample_memory = heap_available(net->heap) / net->core_count >= TCP_AMPLE_MEMORY;
    return is_queued;
}

bool tcp_send(struct net *net, struct tcp_connection *connection, struct bytes data)
{
    if (connection->state != TCP_OPEN || data.size == 0) {
        return true;
    }
    struct tcp_transfer *transfer = tcp_provide_transfer(net, connection);
    if (transfer == NULL || !enqueue(net, transfer, data)) {
        return false;
    }
    if (transfer->queue.size == data.size) {
        transfer->progress_ms = net->clock->now_ms;
        tcp_congestion_wake(connection, net->clock->now_ms);
        tcp_restart_timer(net, connection);
    }
    return true;
}

void tcp_pause(struct net *net, struct tcp_connection *connection)
{
    (void)net;
    connection->is_paused = true;
}

void tcp_resume(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    if (connection->is_paused && connection->state == TCP_OPEN && transfer != NULL &&
        !list_is_linked(&transfer->resumed)) {
        list_append(&net->tcp.resumed, &transfer->resumed);
    }
    connection->is_paused = false;
}

bool tcp_probe(struct net *net, struct tcp_connection *connection)
{
    if (connection->state != TCP_OPEN) {
        return true;
    }
    struct tcp_transfer *transfer = tcp_provide_transfer(net, connection);
    if (transfer != NULL && !transfer->is_probing) {
        transfer->is_probing = true;
        transfer->owes_probe = true;
        transfer->deadline_ms = net->clock->now_ms + TCP_PROBE_MS;
        tcp_restart_timer(net, connection);
    }
    return transfer != NULL;
}

void tcp_begin_closing(struct net *net, struct tcp_connection *connection, enum tcp_ending ending)
{
    struct tcp_transfer *transfer = tcp_provide_transfer(net, connection);
    if (transfer == NULL) {
        /* Nothing is queued. Closing is what frees memory, so it must work without any. */
        tcp_send_empty(net, connection, TCP_FIN | TCP_ACK);
        tcp_end(net, connection, ending);
        return;
    }
    uint64_t now_ms = net->clock->now_ms;
    bool is_formality = transfer->peer_has_finished && transfer->queue.size == 0;
    if (transfer->queue.size == 0) {
        transfer->progress_ms = now_ms;
    }
    transfer->deadline_ms = now_ms + (is_formality ? TCP_LAST_ACK_MS : TCP_LINGER_MS);
    transfer->is_probing = false;
    connection->state = TCP_CLOSING;
    connection->ending = ending;
    tcp_restart_timer(net, connection);
}

void tcp_close(struct net *net, struct tcp_connection *connection)
{
    if (connection->state == TCP_OPEN) {
        tcp_begin_closing(net, connection, TCP_CLOSED_BY_OWNER);
    }
}

void tcp_abort(struct net *net, struct tcp_connection *connection)
{
    if (connection->state != TCP_DEAD) {
        tcp_send_empty(net, connection, TCP_RST | TCP_ACK);
        tcp_end(net, connection, TCP_CLOSED_BY_OWNER);
    }
}

/* Once a connection is closing, why it began to is what counts. */
void tcp_end(struct net *net, struct tcp_connection *connection, enum tcp_ending ending)
{
    if (connection->state == TCP_OPEN) {
        connection->ending = ending;
    }
    connection->state = TCP_DEAD;
    table_remove(&net->tcp.connections, &connection->by_peer);
    list_remove(&connection->turn);
    list_append(&net->tcp.dead, &connection->turn);
    if (connection->transfer != NULL) {
        timer_stop(&connection->transfer->timer);
        list_remove(&connection->transfer->resumed);
    }
}

/* RFC 2131 4.4.5: nothing more may be sent from an address that is lost, not even a reset. */
void tcp_end_all(struct net *net, enum tcp_ending ending)
{
    size_t cursor = 0;
    for (struct table_node *node; (node = table_any(&net->tcp.connections, &cursor)) != NULL;) {
        struct tcp_connection *connection = CONTAINER_OF(node, struct tcp_connection, by_peer);
        if (ending != TCP_ADDRESS_LOST) {
            tcp_send_empty(net, connection, TCP_RST | TCP_ACK);
        }
        tcp_end(net, connection, ending);
    }
}

bool tcp_scan(struct net *net, uint64_t *cursor, table_visit_fn *visit, void *context)
{
    return table_scan(&net->tcp.connections, cursor, visit, context);
}

void tcp_report_dead(struct net *net)
{
    for (struct list *node; (node = list_pop(&net->tcp.dead)) != NULL;) {
        struct tcp_connection *connection = CONTAINER_OF(node, struct tcp_connection, turn);
        struct tcp_listener *listener = net->tcp.listeners[connection->listener];
        tcp_release_transfer(net, connection);
        listener->closed(listener, connection, connection->ending);
    }
}

void tcp_destroy(struct net *net)
{
    tcp_end_all(net, TCP_CLOSED_BY_OWNER);
    tcp_report_dead(net);
    assert(net->tcp.queue_memory == 0);
}

const char *tcp_ending_text(enum tcp_ending ending)
{
    static const char *const texts[] = {
        [TCP_CLOSED_BY_PEER] = "closed by the peer",
        [TCP_CLOSED_BY_OWNER] = "closed by the broker",
        [TCP_RESET_BY_PEER] = "reset by the peer",
        [TCP_TIMED_OUT] = "the peer stopped answering",
        [TCP_WINDOW_STUCK] = "the peer stopped reading",
        [TCP_ADDRESS_LOST] = "the broker lost its address",
    };
    return texts[ending];
}
