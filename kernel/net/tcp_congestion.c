/*
 * NewReno: RFC 5681 and RFC 6582. With SACK, path_model.h adds a floor under the window, and
 * pacing. Each event is reported before the transfer's offsets move.
 */
#include "kernel/net/tcp_state.h"

enum {
    INITIAL_SEGMENTS = 10, /* RFC 6928 */
    DUPLICATES_FOR_LOSS = 3,
    MAX_WINDOW = 4 * 1024 * 1024,

    /* The pace is above one window for each round trip, so that it only spreads out bursts. */
    SLOW_START_PACE_PERCENT = 200,
    PACE_PERCENT = 125,
};

static uint32_t segments(const struct tcp_connection *connection, unsigned count)
{
    return count * connection->segment_size;
}

static void widen(struct tcp_connection *connection, uint64_t size)
{
    connection->congestion_window = min_of(connection->congestion_window + size, MAX_WINDOW);
}

/* RFC 5681 3.1, equation 4 */
static void halve_threshold(struct tcp_connection *connection)
{
    uint32_t flight = min_of(tcp_in_flight(connection), connection->congestion_window);
    connection->slow_start_threshold = max_of(flight / 2, segments(connection, 2));
}

void tcp_congestion_init(struct tcp_connection *connection)
{
    connection->congestion_window = segments(connection, INITIAL_SEGMENTS);
    connection->slow_start_threshold = MAX_WINDOW;
}

/* RFC 5681 4.1: after a silence, what was learnt about the path is out of date. */
void tcp_congestion_wake(struct tcp_connection *connection, uint64_t now_ms)
{
    if ((uint32_t)now_ms - connection->last_sent_ms > tcp_retransmission_timeout(connection)) {
        connection->congestion_window =
            min_of(connection->congestion_window, segments(connection, INITIAL_SEGMENTS));
    }
}

/*
 * RFC 6675 4 has the "pipe". Without a scoreboard, RFC 3042 lets out a new segment for each of the
 * first two duplicates, to draw the third.
 */
uint32_t tcp_congestion_room(const struct tcp_connection *connection)
{
    const struct tcp_transfer *transfer = connection->transfer;
    const struct scoreboard *board = transfer->scoreboard;
    uint32_t pipe =
        board != NULL ? transfer->sent - board->end + scoreboard_under_way(board) : transfer->sent;
    uint32_t window = connection->congestion_window + segments(connection, transfer->duplicates);
    return window - min_of(window, pipe);
}

uint32_t tcp_congestion_floor(const struct tcp_connection *connection)
{
    return path_floor(&connection->transfer->path, connection->segment_size);
}

bool tcp_congestion_pace(struct tcp_connection *connection, uint64_t now_ms, uint32_t size)
{
    uint64_t window = connection->congestion_window;
    unsigned percent =
        window < connection->slow_start_threshold ? SLOW_START_PACE_PERCENT : PACE_PERCENT;
    connection->transfer->is_paced =
        !path_pace(&connection->transfer->path, now_ms, window * percent / 100, size);
    return !connection->transfer->is_paced;
}

void tcp_congestion_on_delivery(struct tcp_connection *connection, uint32_t size)
{
    path_note_delivery(&connection->transfer->path, size);
    uint32_t floor = tcp_congestion_floor(connection);
    if (connection->congestion_window < floor) {
        widen(connection, min_of(size, floor - connection->congestion_window));
    }
}

/* As in RFC 9406, a queue that has begun to grow ends the slow start before it overflows. */
void tcp_congestion_on_round_trip(struct tcp_connection *connection, uint32_t elapsed_ms)
{
    struct path_model *path = &connection->transfer->path;
    path_end_round_trip(path, elapsed_ms);
    if (path_has_queue(path) &&
        tcp_congestion_floor(connection) > segments(connection, 2 * INITIAL_SEGMENTS)) {
        connection->slow_start_threshold =
            min_of(connection->slow_start_threshold, connection->congestion_window);
    }
}

/* RFC 9438 4.6 too starts from the window, which cannot have grown far beyond its use. */
void tcp_congestion_on_loss(struct tcp_connection *connection)
{
    uint32_t window = connection->congestion_window;
    uint32_t kept = max_of(window / 2, min_of(window, tcp_congestion_floor(connection)));
    connection->slow_start_threshold = max_of(kept, segments(connection, 2));
    connection->congestion_window = min_of(window, connection->slow_start_threshold);
}

/* RFC 6582 3.2, step 3 */
static void recover(struct tcp_connection *connection, uint32_t acknowledged)
{
    struct tcp_transfer *transfer = connection->transfer;
    uint32_t one = segments(connection, 1);
    transfer->is_recovering = acknowledged < transfer->recovery_end;
    transfer->owes_retransmission = transfer->is_recovering;
    if (transfer->is_recovering) {
        uint32_t window = connection->congestion_window;
        window = window - min_of(window, acknowledged) + (acknowledged >= one ? one : 0);
        connection->congestion_window = max_of(window, one);
    } else {
        uint32_t flight = tcp_in_flight(connection) - acknowledged;
        connection->congestion_window =
            min_of(connection->slow_start_threshold, max_of(flight, one) + one);
    }
}

/* RFC 3465 counts bytes. A window that is not being used has proved nothing, and does not grow. */
void tcp_congestion_on_progress(struct tcp_connection *connection, uint32_t acknowledged)
{
    uint32_t window = connection->congestion_window;
    connection->transfer->duplicates = 0;
    if (connection->transfer->is_recovering) {
        recover(connection, acknowledged);
    } else if (connection->transfer->is_repairing || tcp_unacknowledged(connection) < window / 2) {
        return;
    } else if (window < connection->slow_start_threshold) {
        bool follows_timeout = connection->transfer->recovery_end > 0;
        widen(connection, min_of(acknowledged, segments(connection, follows_timeout ? 1 : 2)));
    } else {
        widen(connection,
              max_of(1, segments(connection, 1) * min_of(acknowledged, window) / window));
    }
}

/* RFC 6582 3.2, step 2: duplicates that our own retransmissions drew are no sign of loss. */
void tcp_congestion_on_duplicate(struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    if (transfer->is_recovering) {
        widen(connection, segments(connection, 1));
    } else if (transfer->recovery_end == 0 && ++transfer->duplicates == DUPLICATES_FOR_LOSS) {
        halve_threshold(connection);
        connection->congestion_window =
            connection->slow_start_threshold + segments(connection, DUPLICATES_FOR_LOSS);
        transfer->duplicates = 0;
        transfer->recovery_end = transfer->most_sent;
        transfer->is_recovering = true;
        transfer->owes_retransmission = true;
    }
}

/* RFC 5681 3.1 and RFC 6582 3.2, step 4. One loss lowers the threshold once. */
void tcp_congestion_on_timeout(struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    if (transfer->recovery_end == 0) {
        halve_threshold(connection);
    }
    connection->congestion_window = segments(connection, 1);
    path_note_timeout(&transfer->path);
    transfer->duplicates = 0;
    transfer->recovery_end = transfer->most_sent;
    transfer->is_recovering = false;
    transfer->owes_retransmission = false;
}
