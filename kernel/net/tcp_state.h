/* What the files of TCP share. */
#pragma once

#include "kernel/base/timer.h"
#include "kernel/net/ipv4.h"
#include "kernel/net/path_model.h"
#include "kernel/net/reassembly.h"
#include "kernel/net/scoreboard.h"
#include "kernel/net/send_queue.h"
#include "kernel/net/syn_cookie.h"
#include "kernel/net/tcp.h"
#include "kernel/net/throttle.h"

enum {
    TCP_RECEIVE_SHIFT = 3,
    TCP_HEADERS_SIZE = IPV4_HEADER_SIZE + TCP_HEADER_SIZE,
    TCP_MIN_SEND_ROOM = 4096,
    TCP_MAX_SEND_ROOM = 240 * 1024, /* a ring of 256 KiB also takes a record beyond it */
    TCP_AMPLE_SEND_ROOM = 1008 * 1024,
    TCP_AMPLE_MEMORY = 32 << 20,
    TCP_TICKS_PER_MS = 8, /* of a smoothed round trip */
    TCP_GIVE_UP_MS = 120 * 1000,
    TCP_LINGER_MS = 30 * 1000,
    TCP_LAST_ACK_MS = 3 * 1000,
    TCP_PROBE_MS = 10 * 1000,
    TCP_PROBE_INTERVAL_MS = 1000,
    TCP_GAP_MS = 30 * 1000,
    TCP_CONNECTIONS_PER_ROUND = 512, /* that send, or time out: a whole fleet may want to at once */
};

static_assert(REASSEMBLY_CAPACITY >> TCP_RECEIVE_SHIFT <= UINT16_MAX, "the window fits its field");

/*
 * Cookies stand in for the states before ESTABLISHED, and there is no TIME-WAIT. The rest of
 * RFC 9293 3.3.2 is these, with the two flags in tcp_transfer that say whose FIN has arrived.
 */
enum tcp_state {
    TCP_OPEN,
    TCP_CLOSING, /* our FIN follows the queue */
    TCP_DEAD,    /* out of the table, and waiting for closed() */
};

/* What a connection has only while something is under way. */
struct tcp_transfer {
    struct tcp_connection *connection;
    struct send_queue queue;
    struct reassembly *held;       /* or NULL */
    struct scoreboard *scoreboard; /* NULL until SACK shows a hole */
    struct list resumed;
    struct path_model path;

    struct timer timer;
    uint64_t timeout_at_ms;
    uint64_t judge_at_ms; /* when a hole will count as lost; or CLOCK_NEVER */
    uint64_t progress_ms; /* since when the peer has owed us an acknowledgement */
    uint64_t deadline_ms; /* of the closing or the probing; or CLOCK_NEVER */
    uint64_t timed_at_ms;

    /* Offsets from send_unacknowledged, so that none of them wraps. Our FIN counts as a byte. */
    uint32_t sent;           /* SND.NXT; a timeout takes it back to 0 */
    uint32_t most_sent;      /* the highest that it has been */
    uint32_t recovery_end;   /* "recover" of RFC 6582; 0 once it is acknowledged */
    uint32_t timed_end;      /* of the segment whose round trip is being measured; or 0 */
    uint32_t last_segment;   /* where the newest one starts */
    uint32_t loss_probe_end; /* if it was a retransmission; or 0 */

    uint8_t duplicates;
    uint8_t window_probes;
    bool is_recovering; /* by NewReno */
    bool is_repairing;  /* by the scoreboard */
    bool has_overshot; /* the window was far above its floor, which is not to blame for this loss */
    bool is_paced;     /* it has more to send in the next millisecond */
    bool has_ample_memory;
    bool is_probing;
    bool owes_retransmission;
    bool owes_probe;
    bool owes_loss_probe;
    bool peer_has_finished;
    bool peer_saw_our_finish;
};

struct tcp {
    struct table connections;
    struct siphash_key table_key;
    struct timer_wheel timers;
    struct list senders; /* connections that may have something to send */
    struct list resumed; /* transfers whose held data may flow again */
    struct list dead;
    struct reassembly_pool pool;
    size_t queue_memory; /* the rings of all send queues */
    struct syn_cookies cookies;
    struct throttle resets;
    bool found_link_full; /* at the last try; then nobody may lose a turn */
    size_t listener_count;
    struct tcp_listener *listeners[TCP_MAX_LISTENERS];
    uint16_t ports[TCP_MAX_LISTENERS];
};

/* How far `a` is past `b` in the sequence space; negative if it is before. */
static inline int32_t sequence_distance(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b);
}

/* The queue, and our FIN if that is still to be acknowledged. */
static inline uint32_t tcp_unacknowledged(const struct tcp_connection *connection)
{
    const struct tcp_transfer *transfer = connection->transfer;
    if (transfer == NULL) {
        return 0;
    }
    return transfer->queue.size +
           (connection->state == TCP_CLOSING && !transfer->peer_saw_our_finish);
}

/* SND.MAX - SND.UNA */
static inline uint32_t tcp_in_flight(const struct tcp_connection *connection)
{
    return connection->transfer != NULL ? connection->transfer->most_sent : 0;
}

static inline struct scoreboard *tcp_scoreboard(const struct tcp_connection *connection)
{
    return connection->transfer != NULL ? connection->transfer->scoreboard : NULL;
}

static inline uint64_t tcp_round_trip_ms(const struct tcp_connection *connection)
{
    return connection->smoothed_round_trip / TCP_TICKS_PER_MS;
}

/* Acknowledged to the peer, but not yet delivered. */
static inline uint32_t tcp_undelivered(const struct tcp_connection *connection)
{
    const struct tcp_transfer *transfer = connection->transfer;
    return transfer != NULL && transfer->held != NULL ? reassembly_ready(transfer->held) : 0;
}

/* Its right edge is a fixed distance past what was delivered, so it never moves back. */
static inline uint32_t tcp_receive_window(const struct tcp_connection *connection)
{
    uint32_t capacity = connection->scales_windows ? REASSEMBLY_CAPACITY : UINT16_MAX;
    return capacity - tcp_undelivered(connection);
}

/* tcp.c: a connection's life. */
void tcp_init(struct net *net);
void tcp_destroy(struct net *net);
struct tcp_connection *tcp_find(struct net *net, const struct flow *flow);
struct tcp_transfer *tcp_provide_transfer(struct net *net, struct tcp_connection *connection);
void tcp_drop_held(struct net *net, struct tcp_transfer *transfer);
void tcp_drop_queued(struct net *net, struct tcp_transfer *transfer, size_t size);
void tcp_release_transfer(struct net *net, struct tcp_connection *connection);
void tcp_begin_closing(struct net *net, struct tcp_connection *connection, enum tcp_ending ending);
void tcp_end(struct net *net, struct tcp_connection *connection, enum tcp_ending ending);
void tcp_end_all(struct net *net, enum tcp_ending ending);
void tcp_report_dead(struct net *net);

/* tcp_handshake.c: a segment that belongs to no connection. Returns the one it opens, if any. */
struct tcp_connection *tcp_greet(struct net *net, const struct peer *peer, const struct flow *flow,
                                 const struct tcp_segment *segment);

/* tcp_input.c */
void tcp_receive(struct net *net, const struct peer *peer, const struct ipv4_packet *packet);
void tcp_deliver_held(struct net *net, struct tcp_connection *connection);
void tcp_lower_path_mtu(struct net *net, const struct flow *flow, uint32_t sequence, unsigned mtu);

/* tcp_output.c: what sends is false while the link is full. */
bool tcp_send_stateless(struct net *net, const struct peer *peer,
                        const struct tcp_segment *segment);
bool tcp_send_empty(struct net *net, struct tcp_connection *connection, uint8_t flags);
bool tcp_report_repeat(struct net *net, struct tcp_connection *connection, struct tcp_block repeat);
void tcp_schedule(struct net *net, struct tcp_connection *connection);
uint64_t tcp_flush(struct net *net);

/* tcp_recovery.c. The blocks are taken before the offsets move; the result is the bytes of news. */
uint32_t tcp_take_blocks(struct net *net, struct tcp_connection *connection,
                         const struct tcp_segment *segment, uint32_t acknowledged);
bool tcp_reports_a_repeat(const struct tcp_segment *segment);
void tcp_judge_holes(struct net *net, struct tcp_connection *connection);
uint64_t tcp_loss_probe_due_ms(const struct tcp_connection *connection, uint64_t now_ms);
void tcp_go_back(struct net *net, struct tcp_transfer *transfer);
void tcp_drop_scoreboard(struct net *net, struct tcp_transfer *transfer);

/* tcp_congestion.c: how much may be in flight, and how fast it may leave. */
void tcp_congestion_init(struct tcp_connection *connection);
void tcp_congestion_wake(struct tcp_connection *connection, uint64_t now_ms);
uint32_t tcp_congestion_room(const struct tcp_connection *connection);
uint32_t tcp_congestion_floor(const struct tcp_connection *connection);
bool tcp_congestion_pace(struct tcp_connection *connection, uint64_t now_ms, uint32_t size);
void tcp_congestion_on_delivery(struct tcp_connection *connection, uint32_t size);
void tcp_congestion_on_round_trip(struct tcp_connection *connection, uint32_t elapsed_ms);
void tcp_congestion_on_loss(struct tcp_connection *connection);
void tcp_congestion_on_progress(struct tcp_connection *connection, uint32_t acknowledged);
void tcp_congestion_on_duplicate(struct tcp_connection *connection);
void tcp_congestion_on_timeout(struct tcp_connection *connection);

/* tcp_timer.c */
void tcp_note_round_trip(struct tcp_connection *connection, uint64_t elapsed_ms);
uint64_t tcp_retransmission_timeout(const struct tcp_connection *connection);
void tcp_restart_timer(struct net *net, struct tcp_connection *connection);
void tcp_arm_timer(struct net *net, struct tcp_connection *connection);
bool tcp_needs_timer(const struct tcp_connection *connection);
void tcp_run_timers(struct net *net);
