/*
 * The server's half of TCP. The owner embeds a tcp_connection in its own struct, hands it over in
 * accept() and gets it back in closed().
 *
 * A listener is called only from net_receive(), net_run_timers() and net_destroy(), never from a
 * function of this header. It may call any of these, on any connection that is not yet closed().
 */
#pragma once

#include <assert.h>

#include "kernel/base/table.h"
#include "kernel/net/net.h"

enum {
    TCP_MAX_LISTENERS = 4
};

enum tcp_ending {
    TCP_CLOSED_BY_PEER,  /* it sent FIN first, and all its data was delivered */
    TCP_CLOSED_BY_OWNER, /* tcp_close(), tcp_abort() or net_destroy() */
    TCP_RESET_BY_PEER,
    TCP_TIMED_OUT,    /* the peer stopped answering */
    TCP_WINDOW_STUCK, /* the peer stopped reading */
    TCP_ADDRESS_LOST, /* our own lease ended */
};

/* All that an idle connection costs. The owner reads the peer's address and port, and no more. */
struct tcp_connection {
    struct table_node by_peer;
    struct list turn;              /* for the link; or, once dead, for closed() */
    struct tcp_transfer *transfer; /* NULL while idle */

    uint32_t peer_address;
    uint16_t peer_port;
    uint8_t peer_link_address[LINK_ADDRESS_SIZE]; /* where its last segment came from */

    /* RFC 9293 3.3.1 */
    uint32_t receive_next;
    uint32_t send_unacknowledged;
    uint32_t send_window;
    uint32_t send_window_sequence; /* SND.WL1 */
    uint32_t largest_send_window;  /* RFC 5961 5.2 */

    /* RFC 5681 and RFC 6298 */
    uint32_t congestion_window;
    uint32_t slow_start_threshold;
    uint32_t smoothed_round_trip; /* in eighths of a millisecond; 0 until measured */
    uint32_t round_trip_variation;
    uint32_t last_sent_ms;

    uint16_t segment_size;
    uint16_t last_challenge_tick;
    uint8_t backoff;
    uint8_t listener;
    uint8_t state;
    uint8_t ending;
    uint8_t reordering; /* how much of it the path has shown lately */
    uint8_t send_shift : 4;
    bool scales_windows : 1;
    bool owes_acknowledgement : 1;
    bool is_paused : 1;
    bool uses_sack : 1;
    bool has_probed : 1; /* or timed out, since the round trip was last measured */
    bool probe_may_have_repaired : 1;
};

static_assert(sizeof(struct tcp_connection) <= 96, "a million of these must stay small");

/* Embedded in the owner's state too, which the callbacks find with CONTAINER_OF. */
struct tcp_listener {
    /* Asked at each SYN, whose source may be forged. On false the peer hears nothing. */
    bool (*admit)(struct tcp_listener *listener, uint32_t peer_address);

    /*
     * The peer has proved its address. Returns room for the connection, which is filled in only
     * after the call; or NULL, and then the peer hears nothing and tries again.
     */
    struct tcp_connection *(*accept)(struct tcp_listener *listener, uint32_t peer_address);

    /* The next 1 to 4096 bytes of the stream, to be consumed whole. They may be changed. */
    void (*receive)(struct tcp_listener *listener, struct tcp_connection *connection,
                    struct buffer data);

    /* tcp_send_room() has grown, or the queue has become empty. */
    void (*writable)(struct tcp_listener *listener, struct tcp_connection *connection);

    /* The last call for every accepted connection, however it ends. The owner may free it. */
    void (*closed)(struct tcp_listener *listener, struct tcp_connection *connection,
                   enum tcp_ending ending);
};

/* Each port once. The listener must outlive the stack. */
void tcp_listen(struct net *net, uint16_t port, struct tcp_listener *listener);

/*
 * How many more bytes it is sensible to queue now. It follows the peer's window and the congestion
 * window, is at least 4096 while nothing is queued, and is 0 once the connection is closing.
 */
size_t tcp_send_room(const struct tcp_connection *connection);

bool tcp_queue_is_empty(const struct tcp_connection *connection);

/* The send queues take more than this core's share of what is left, so queue very little. */
bool tcp_queues_are_crowded(const struct net *net);

/*
 * Queues a copy of all of `data`, even beyond the room; or, without memory, nothing, and is false.
 * A connection that is closing takes the data and drops it. A peer's FIN starts the closing at the
 * next net_flush(), so answers to its last data still go out.
 */
bool tcp_send(struct net *net, struct tcp_connection *connection, struct bytes data);

/*
 * No more receive() until tcp_resume(). What the peer sends is held, its FIN too, and its window
 * closes as that piles up. Delivery starts again at the next net_run_timers().
 */
void tcp_pause(struct net *net, struct tcp_connection *connection);
void tcp_resume(struct net *net, struct tcp_connection *connection);

/* Sends what is queued, then FIN. Only closed() follows, within 30 s. Calling twice is harmless. */
void tcp_close(struct net *net, struct tcp_connection *connection);

/* Sends RST and drops what is queued. Only closed() follows, at the next net_run_timers(). */
void tcp_abort(struct net *net, struct tcp_connection *connection);

/* Sends keep-alives until the peer answers; after 10 s it has timed out. False without memory. */
bool tcp_probe(struct net *net, struct tcp_connection *connection);

/* As table_scan(), over the `by_peer` of each connection. `visit` must end none. */
bool tcp_scan(struct net *net, uint64_t *cursor, table_visit_fn *visit, void *context);

/* For the log, as in "reset by the peer". */
const char *tcp_ending_text(enum tcp_ending ending);
