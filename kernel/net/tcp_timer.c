/* A transfer has one timer. What it stands for follows from what the transfer is waiting for. */
#include "kernel/net/stack.h"

enum {
    INITIAL_TIMEOUT_MS = 1000,
    MIN_MARGIN_MS = 200, /* over the round trip, for a peer that delays its acknowledgements */
    MAX_BACKED_OFF_MS = 16 * 1000,
    MAX_TIMEOUT_MS = 60 * 1000,
    MAX_DOUBLINGS = 7,
};

enum wait {
    WAIT_FOR_NOTHING,
    WAIT_FOR_ACKNOWLEDGEMENT,
    WAIT_FOR_WINDOW,
    WAIT_FOR_SIGN_OF_LIFE,
    WAIT_FOR_FINISH,
    WAIT_FOR_GAP,
};

/* RFC 6298 2.2 and 2.3 */
void tcp_note_round_trip(struct tcp_connection *connection, uint64_t elapsed_ms)
{
    uint32_t sample = TCP_TICKS_PER_MS * max_of(1, min_of(elapsed_ms, MAX_TIMEOUT_MS));
    uint32_t smoothed = connection->smoothed_round_trip;
    if (smoothed == 0) {
        connection->round_trip_variation = sample / 2;
        connection->smoothed_round_trip = sample;
    } else {
        uint32_t error = max_of(sample, smoothed) - min_of(sample, smoothed);
        connection->round_trip_variation = (3 * connection->round_trip_variation + error) / 4;
        connection->smoothed_round_trip = (7 * smoothed + sample) / 8;
    }
    connection->backoff = 0;
    connection->has_probed = false;
    if (connection->uses_sack) {
        tcp_congestion_on_round_trip(connection, sample / TCP_TICKS_PER_MS);
    }
}

static uint64_t backed_off_timeout(const struct tcp_connection *connection, unsigned doublings)
{
    uint64_t timeout_ms = INITIAL_TIMEOUT_MS;
    if (connection->smoothed_round_trip != 0) {
        uint64_t margin =
            max_of(4 * connection->round_trip_variation, TCP_TICKS_PER_MS * MIN_MARGIN_MS);
        timeout_ms =
            min_of((connection->smoothed_round_trip + margin) / TCP_TICKS_PER_MS, MAX_TIMEOUT_MS);
    }
    return max_of(timeout_ms, min_of(timeout_ms << doublings, MAX_BACKED_OFF_MS));
}

uint64_t tcp_retransmission_timeout(const struct tcp_connection *connection)
{
    return backed_off_timeout(connection, connection->backoff);
}

static enum wait wait_of(const struct tcp_connection *connection)
{
    const struct tcp_transfer *transfer = connection->transfer;
    if (transfer->queue.size > 0 && connection->send_window == 0) {
        return WAIT_FOR_WINDOW;
    }
    if (tcp_unacknowledged(connection) > 0) {
        return WAIT_FOR_ACKNOWLEDGEMENT;
    }
    if (transfer->is_probing) {
        return WAIT_FOR_SIGN_OF_LIFE;
    }
    if (connection->state == TCP_CLOSING) {
        return WAIT_FOR_FINISH;
    }
    return transfer->held != NULL && tcp_undelivered(connection) == 0 ? WAIT_FOR_GAP
                                                                      : WAIT_FOR_NOTHING;
}

bool tcp_needs_timer(const struct tcp_connection *connection)
{
    return wait_of(connection) != WAIT_FOR_NOTHING;
}

static uint64_t patience_ms(const struct tcp_connection *connection)
{
    switch (wait_of(connection)) {
    case WAIT_FOR_ACKNOWLEDGEMENT:
        return tcp_retransmission_timeout(connection);
    case WAIT_FOR_WINDOW:
        return backed_off_timeout(connection, connection->transfer->window_probes);
    case WAIT_FOR_SIGN_OF_LIFE:
        return TCP_PROBE_INTERVAL_MS;
    case WAIT_FOR_FINISH:
        return TCP_LINGER_MS;
    default:
        return TCP_GAP_MS;
    }
}

static uint64_t give_up_at_ms(const struct tcp_connection *connection)
{
    const struct tcp_transfer *transfer = connection->transfer;
    if (tcp_unacknowledged(connection) == 0) {
        return transfer->deadline_ms;
    }
    return min_of(transfer->deadline_ms, transfer->progress_ms + TCP_GIVE_UP_MS);
}

void tcp_arm_timer(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    uint64_t now_ms = net->clock->now_ms;
    uint64_t due_ms = min_of(transfer->timeout_at_ms, give_up_at_ms(connection));
    due_ms = min_of(due_ms, transfer->is_paced ? now_ms + 1 : CLOCK_NEVER);
    due_ms = min_of(due_ms, transfer->judge_at_ms);
    due_ms = min_of(due_ms, tcp_loss_probe_due_ms(connection, now_ms));
    if (!timer_is_running(&transfer->timer) || transfer->timer.due_ms != due_ms) {
        timer_start(&net->tcp.timers, &transfer->timer, due_ms);
    }
}

void tcp_restart_timer(struct net *net, struct tcp_connection *connection)
{
    connection->transfer->timeout_at_ms = net->clock->now_ms + patience_ms(connection);
    tcp_arm_timer(net, connection);
}

static void time_out(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    enum wait wait = wait_of(connection);
    if (wait == WAIT_FOR_ACKNOWLEDGEMENT && transfer->sent > 0) { /* RFC 6298 5.4 to 5.6 */
        tcp_congestion_on_timeout(connection);
        connection->backoff = min_of(connection->backoff + 1, MAX_DOUBLINGS);
        connection->has_probed = true;
        connection->probe_may_have_repaired = false;
        tcp_go_back(net, transfer);
    } else if (wait == WAIT_FOR_WINDOW) { /* RFC 9293 3.8.6.1 */
        transfer->window_probes = min_of(transfer->window_probes + 1, MAX_DOUBLINGS);
        transfer->owes_probe = true;
        tcp_go_back(net, transfer);
    } else if (wait == WAIT_FOR_SIGN_OF_LIFE) {
        transfer->owes_probe = true;
    } else if (wait == WAIT_FOR_GAP) {
        tcp_drop_held(net, transfer);
    }
}

static void expire(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    uint64_t now_ms = net->clock->now_ms;
    if (now_ms >= give_up_at_ms(connection)) {
        bool is_stuck = wait_of(connection) == WAIT_FOR_WINDOW && !transfer->is_probing;
        tcp_send_empty(net, connection, TCP_RST | TCP_ACK);
        tcp_end(net, connection, is_stuck ? TCP_WINDOW_STUCK : TCP_TIMED_OUT);
        return;
    }
    transfer->is_paced = false;
    if (now_ms >= transfer->judge_at_ms) {
        tcp_judge_holes(net, connection);
    } else if (now_ms >= tcp_loss_probe_due_ms(connection, now_ms)) { /* RFC 8985 7.3 */
        transfer->owes_loss_probe = true;
        connection->has_probed = true;
        tcp_restart_timer(net, connection);
    } else if (now_ms >= transfer->timeout_at_ms) {
        time_out(net, connection);
        tcp_restart_timer(net, connection);
    }
    tcp_arm_timer(net, connection);
    tcp_schedule(net, connection);
}

/* Only those that were resumed before: a listener that keeps resuming must not keep us here. */
static void deliver_resumed(struct net *net)
{
    struct list end_of_round;
    list_append(&net->tcp.resumed, &end_of_round);
    for (struct list *node; (node = list_pop(&net->tcp.resumed)) != &end_of_round;) {
        struct tcp_connection *connection =
            CONTAINER_OF(node, struct tcp_transfer, resumed)->connection;
        tcp_schedule(net, connection);
        tcp_deliver_held(net, connection);
    }
}

void tcp_run_timers(struct net *net)
{
    for (unsigned count = 0; count < TCP_CONNECTIONS_PER_ROUND; count++) {
        struct timer *timer = timer_next_expired(&net->tcp.timers, net->clock->now_ms);
        if (timer == NULL) {
            break;
        }
        expire(net, CONTAINER_OF(timer, struct tcp_transfer, timer)->connection);
    }
    deliver_resumed(net);
    tcp_report_dead(net);
}
