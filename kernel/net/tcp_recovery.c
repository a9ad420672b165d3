/*
 * What is lost, for a peer with SACK: RFC 6675, with the reordering window and the loss probes of
 * RFC 8985. Until its first block, and without memory for a scoreboard, NewReno is in charge.
 */
#include "kernel/base/spares.h"
#include "kernel/net/stack.h"

enum {
    REPORTS_FOR_LOSS = 3, /* DupThresh */

    /* RFC 8985 6.2, step 4: a step is a quarter of the round trip, and lasts 16 recoveries. */
    REORDERING_STEP = 16,
    MAX_REORDERING_STEPS = 4,

    MIN_PROBE_DELAY_MS = 10,
    MAX_ACKNOWLEDGEMENT_DELAY_MS = 200,
};

void tcp_drop_scoreboard(struct net *net, struct tcp_transfer *transfer)
{
    spares_put(net->heap, transfer->scoreboard);
    transfer->scoreboard = NULL;
    transfer->is_repairing = false;
    transfer->owes_retransmission = false;
    transfer->judge_at_ms = CLOCK_NEVER;
}

/* RFC 2018 8: the peer may have dropped what it reported, so that is forgotten. */
void tcp_go_back(struct net *net, struct tcp_transfer *transfer)
{
    tcp_drop_scoreboard(net, transfer);
    transfer->sent = 0;
    transfer->loss_probe_end = 0;
    transfer->owes_loss_probe = false;
}

static void provide_scoreboard(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    if (transfer->scoreboard != NULL || transfer->is_recovering) {
        return;
    }
    transfer->scoreboard = spares_take(net->heap, sizeof *transfer->scoreboard);
    if (transfer->scoreboard == NULL) {
        return;
    }
    transfer->duplicates = 0;
    if (transfer->sent < transfer->most_sent) {
        scoreboard_start_over(transfer->scoreboard, transfer->sent, transfer->most_sent,
                              net->clock->now_ms + tcp_round_trip_ms(connection));
        transfer->sent = transfer->most_sent;
    }
}

/* RFC 2883 5 */
bool tcp_reports_a_repeat(const struct tcp_segment *segment)
{
    const struct tcp_block *blocks = segment->blocks;
    return segment->block_count > 0 &&
           (sequence_distance(blocks[0].start, segment->acknowledgement) < 0 ||
            (segment->block_count > 1 && sequence_distance(blocks[0].start, blocks[1].start) >= 0 &&
             sequence_distance(blocks[0].end, blocks[1].end) <= 0));
}

/* RFC 8985 7.4.2: a probe that was not needed draws a second acknowledgement of the same data. */
static void settle_probe(struct tcp_connection *connection, const struct tcp_segment *segment,
                         uint32_t acknowledged)
{
    bool is_repeat = tcp_reports_a_repeat(segment);
    if (is_repeat && !connection->has_probed) {
        connection->reordering = min_of(connection->reordering + REORDERING_STEP,
                                        MAX_REORDERING_STEPS * REORDERING_STEP);
    }
    if (is_repeat || (acknowledged == 0 && segment->payload.size == 0)) {
        connection->probe_may_have_repaired = false;
    }
    struct tcp_transfer *transfer = connection->transfer;
    if (transfer == NULL || (acknowledged == 0 && !is_repeat)) {
        return;
    }
    if (connection->probe_may_have_repaired && transfer->recovery_end == 0) {
        tcp_congestion_on_loss(connection);
    }
    connection->probe_may_have_repaired =
        !is_repeat && transfer->loss_probe_end != 0 && acknowledged >= transfer->loss_probe_end;
    transfer->loss_probe_end -=
        is_repeat ? transfer->loss_probe_end : min_of(transfer->loss_probe_end, acknowledged);
}

/*
 * Those that lie in what is still in flight, as offsets. They ascend, or a lower one would look as
 * if it had been overtaken.
 */
static size_t sort_blocks(const struct tcp_connection *connection,
                          const struct tcp_segment *segment, uint32_t acknowledged,
                          struct tcp_block *sorted)
{
    size_t count = 0;
    for (size_t i = 0; i < segment->block_count; i++) {
        struct tcp_block block = {segment->blocks[i].start - connection->send_unacknowledged,
                                  segment->blocks[i].end - connection->send_unacknowledged};
        if (acknowledged < block.start && block.start < block.end &&
            block.end <= tcp_in_flight(connection)) {
            size_t place = count++;
            for (; place > 0 && sorted[place - 1].start > block.start; place--) {
                sorted[place] = sorted[place - 1];
            }
            sorted[place] = block;
        }
    }
    return count;
}

uint32_t tcp_take_blocks(struct net *net, struct tcp_connection *connection,
                         const struct tcp_segment *segment, uint32_t acknowledged)
{
    settle_probe(connection, segment, acknowledged);
    struct tcp_block blocks[TCP_MAX_BLOCKS];
    size_t count = sort_blocks(connection, segment, acknowledged, blocks);
    if (count > 0) {
        provide_scoreboard(net, connection);
    }
    struct scoreboard *board = tcp_scoreboard(connection);
    if (board == NULL) {
        return acknowledged;
    }
    uint64_t now_ms = net->clock->now_ms;
    uint32_t news = acknowledged > 0 ? scoreboard_mark(board, 0, acknowledged, now_ms) : 0;
    for (size_t i = 0; i < count; i++) {
        news += scoreboard_mark(board, blocks[i].start, blocks[i].end, now_ms);
    }
    if (board->saw_overtaking) {
        connection->reordering = max_of(connection->reordering, REORDERING_STEP);
        board->saw_overtaking = false;
    }
    return news;
}

/* RFC 8985 6.2, step 4 */
static uint64_t reordering_window_ms(const struct tcp_connection *connection)
{
    const struct tcp_transfer *transfer = connection->transfer;
    bool is_evident = transfer->recovery_end > 0 ||
                      transfer->scoreboard->reports >= REPORTS_FOR_LOSS ||
                      scoreboard_arrived(transfer->scoreboard) >
                          (REPORTS_FOR_LOSS - 1U) * connection->segment_size;
    if (connection->reordering == 0 && is_evident) {
        return 0;
    }
    unsigned steps = max_of(1, (connection->reordering + REORDERING_STEP - 1) / REORDERING_STEP);
    return 1 + steps * tcp_round_trip_ms(connection) / MAX_REORDERING_STEPS;
}

/* RFC 6675 5, step 4 */
static void begin_repairs(struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    uint32_t floor = tcp_congestion_floor(connection);
    transfer->has_overshot = floor > 0 && connection->congestion_window > floor + floor / 2;
    if (!transfer->has_overshot) {
        path_note_recovery(&transfer->path, connection->segment_size);
    }
    tcp_congestion_on_loss(connection);
    transfer->recovery_end = transfer->most_sent;
    transfer->is_repairing = true;
    transfer->owes_retransmission = true;
    transfer->loss_probe_end = 0;
    connection->probe_may_have_repaired = false;
    connection->reordering -= connection->reordering > 0;
}

void tcp_judge_holes(struct net *net, struct tcp_connection *connection)
{
    struct tcp_transfer *transfer = connection->transfer;
    struct scoreboard *board = transfer->scoreboard;
    uint32_t repaired = scoreboard_repaired(board);
    uint32_t lost = scoreboard_judge(board, net->clock->now_ms, reordering_window_ms(connection),
                                     &transfer->judge_at_ms);
    if (scoreboard_repaired(board) < repaired) {
        tcp_congestion_on_loss(connection); /* RFC 5681 4.3: a repair is lost, so once more */
    }
    if (transfer->recovery_end == 0) {
        transfer->is_repairing = false;
        if (scoreboard_has_loss(board)) {
            begin_repairs(connection);
        }
    }
    if (lost > 0 && !(transfer->is_repairing && transfer->has_overshot)) {
        uint32_t floor = tcp_congestion_floor(connection);
        path_note_loss(&transfer->path, lost);
        if (tcp_congestion_floor(connection) < floor) {
            tcp_congestion_on_loss(connection); /* the recovery began as if the loss were random */
        }
    }
    if (transfer->recovery_end == 0 && board->end == 0) {
        tcp_drop_scoreboard(net, transfer);
    }
}

/*
 * RFC 8985 7.2. Unlike there, a probe may also go out during a recovery, where a lost
 * retransmission with nothing behind it would wait for the timeout.
 */
uint64_t tcp_loss_probe_due_ms(const struct tcp_connection *connection, uint64_t now_ms)
{
    const struct tcp_transfer *transfer = connection->transfer;
    if (!connection->uses_sack || connection->has_probed || connection->smoothed_round_trip == 0 ||
        connection->send_window == 0 || transfer->sent == 0 || transfer->is_recovering) {
        return CLOCK_NEVER;
    }
    uint64_t delay_ms = max_of(2 * tcp_round_trip_ms(connection), MIN_PROBE_DELAY_MS);
    if (transfer->last_segment == 0 && transfer->scoreboard == NULL) {
        delay_ms += MAX_ACKNOWLEDGEMENT_DELAY_MS;
    }
    uint64_t sent_ms = now_ms - (uint32_t)((uint32_t)now_ms - connection->last_sent_ms);
    return min_of(max_of(sent_ms, transfer->progress_ms) + delay_ms, transfer->timeout_at_ms);
}
