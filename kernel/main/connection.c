#include "kernel/main/connection.h"

enum {
    CROWDED_RECORD_SIZE = 256 - TLS_SEAL_OVERHEAD, /* sealed, it fits a ring of 256 bytes */
    PLAIN_PIECE_SIZE = 4096
};

/* One allocation, and all that an idle client costs beside its session. */
struct connection {
    struct tcp_connection tcp;
    struct client client;
    struct tls_connection tls[]; /* one, unless it is plain */
};

static struct port *port_of(struct tcp_listener *tcp)
{
    return CONTAINER_OF(tcp, struct port, tcp);
}

static struct connection *connection_of(struct tcp_connection *tcp)
{
    return CONTAINER_OF(tcp, struct connection, tcp);
}

static void reset_for_memory(struct listener *listener, struct connection *connection)
{
    tally_refusal(listener->broker, (struct label){.address = connection->tcp.peer_address},
                  CONFIG_KEY(memory_min_free_mb), "reset, as memory has run out");
    tcp_abort(listener->net, &connection->tcp);
    client_close(listener->broker, &connection->client);
}

/* What is not sent leaves a hole in the stream, so the connection cannot go on. */
static bool transmit(struct listener *listener, struct connection *connection, struct bytes data)
{
    if (data.size == 0 || tcp_send(listener->net, &connection->tcp, data)) {
        return true;
    }
    reset_for_memory(listener, connection);
    return false;
}

static bool on_admit(struct tcp_listener *tcp, uint32_t peer_address)
{
    const struct port *port = port_of(tcp);
    return broker_admits(port->listener->broker, peer_address, port->is_plain);
}

/* Asks again, for any number of SYNs may have been admitted before their first ACK came back. */
static struct tcp_connection *on_accept(struct tcp_listener *tcp, uint32_t peer_address)
{
    const struct port *port = port_of(tcp);
    struct broker *broker = port->listener->broker;
    size_t size = sizeof(struct connection) + !port->is_plain * sizeof(struct tls_connection);
    bool has_room = gate_has_room(broker, &broker->gates[port->is_plain], peer_address);
    struct connection *connection = has_room ? heap_allocate(broker->heap, size) : NULL;
    if (connection == NULL ||
        !client_open(broker, &connection->client, peer_address, port->is_plain)) {
        heap_free(broker->heap, connection);
        return NULL;
    }
    if (port->is_plain) {
        client_identify(broker, &connection->client, PROOF_PLAIN, BYTES(""));
    }
    return &connection->tcp;
}

static enum proof proof_of(const struct tls_result *result)
{
    if (result->identity.size == 0) {
        return PROOF_PASSWORD;
    }
    return result->is_bootstrap ? PROOF_BOOTSTRAP : PROOF_CERTIFICATE;
}

/* False once there is nothing more to take from this input. */
static bool take_event(struct listener *listener, struct connection *connection,
                       struct buffer *input)
{
    struct broker *broker = listener->broker;
    uint32_t address = connection->tcp.peer_address;
    struct tls_result result;
    enum tls_event event = tls_receive(listener->tls, connection->tls, input, &result);
    if (!transmit(listener, connection, result.reply)) {
        return false;
    }
    if (event != TLS_FAILED && !tls_awaits_hello(connection->tls)) {
        handshakes_note_begun(&listener->handshakes, &connection->client);
    }
    switch (event) {
    case TLS_ESTABLISHED:
        log_debug(broker->log, "tls: " IPV4_FORMAT " %s%.*s%s", IPV4_ARG(address),
                  result.identity.size > 0 ? "is " : "shows no certificate",
                  BYTES_ARG(result.identity), result.is_resumed ? ", resumed" : "");
        ++*(result.is_resumed ? &broker->traffic.resumed_handshakes
                              : &broker->traffic.full_handshakes);
        client_identify(broker, &connection->client, proof_of(&result), result.identity);
        return true;
    case TLS_DATA:
        client_receive(broker, &connection->client, bytes_of_buffer(result.data));
        wipe(result.data.data, result.data.size); /* it may hold a password, or a pushed key */
        return true;
    case TLS_FAILED:
        tally_tls_failure(broker, address,
                          connection->client.state == CLIENT_UNKNOWN ? "refused" : "disconnected",
                          result.why);
        client_close(broker, &connection->client);
        break;
    case TLS_CLOSED:
        client_finish(broker, &connection->client);
        break;
    case TLS_NEED_MORE:
        break;
    }
    return false;
}

static void drop_if_convicted(struct broker *broker, struct client *client)
{
    if (watch_convicts(broker->watch) && client->state != CLIENT_CLOSED) {
        client_expel(broker, client, MQTT_QUOTA_EXCEEDED, CONFIG_KEY(watchdog_action),
                     "it kept the core beyond watchdog.handler_budget_ms");
    }
}

static void take_input(struct listener *listener, struct connection *connection, struct buffer data)
{
    watch_enter(listener->broker->watch, "a client's input");
    if (connection->client.is_plain) {
        client_receive(listener->broker, &connection->client, bytes_of_buffer(data));
    } else {
        while (connection->client.state != CLIENT_CLOSED &&
               take_event(listener, connection, &data) && data.size > 0) {
        }
    }
    drop_if_convicted(listener->broker, &connection->client);
    if (client_is_congested(listener->broker, &connection->client)) {
        tcp_pause(listener->net, &connection->tcp);
    }
}

/* The handshake goes on, unless either side has closed meanwhile. */
static void end_waiting(struct listener *listener, struct connection *connection,
                        bool peer_has_gone)
{
    struct broker *broker = listener->broker;
    struct client *client = &connection->client;
    struct buffer flight = handshakes_release(&listener->handshakes, client);
    if (client->state != CLIENT_CLOSED && peer_has_gone) {
        tally_note(broker, LOG_INFO, (struct label){.address = client->address},
                   CONFIG_KEY(limits_max_handshake_wait_ms),
                   "it gave up waiting for its handshake");
        client_close(broker, client);
    }
    take_input(listener, connection, flight);
    heap_free(broker->heap, flight.data);
}

static void on_receive(struct tcp_listener *tcp, struct tcp_connection *from, struct buffer data)
{
    struct listener *listener = port_of(tcp)->listener;
    struct connection *connection = connection_of(from);
    switch (handshakes_offer(&listener->handshakes, &connection->client, bytes_of_buffer(data))) {
    case OFFER_TAKE_NOW:
        take_input(listener, connection, data);
        break;
    case OFFER_KEPT:
        break;
    case OFFER_KEPT_AND_FULL:
        tcp_pause(listener->net, from);
        break;
    case OFFER_LOST:
        reset_for_memory(listener, connection);
        break;
    }
}

static void on_writable(struct tcp_listener *tcp, struct tcp_connection *writable)
{
    client_stir(port_of(tcp)->listener->broker, &connection_of(writable)->client);
}

static void on_closed(struct tcp_listener *tcp, struct tcp_connection *closed,
                      enum tcp_ending ending)
{
    struct listener *listener = port_of(tcp)->listener;
    struct connection *connection = connection_of(closed);
    watch_enter(listener->broker->watch, "a client's end");
    log_debug(listener->broker->log, "tcp: " IPV4_FORMAT ": %s", IPV4_ARG(closed->peer_address),
              tcp_ending_text(ending));
    if (connection->client.is_waiting) {
        end_waiting(listener, connection, true);
    }
    client_forget(listener->broker, &connection->client);
    if (!connection->client.is_plain) {
        tls_free(listener->tls, connection->tls);
    }
    heap_free(listener->broker->heap, connection);
}

static void open_port(struct listener *listener, uint16_t number, bool is_plain)
{
    struct port *port = &listener->ports[is_plain];
    *port = (struct port){
        {on_admit, on_accept, on_receive, on_writable, on_closed}, listener, is_plain};
    tcp_listen(listener->net, number, &port->tcp);
}

void listener_start(struct listener *listener, struct net *net, struct tls_server *tls,
                    struct broker *broker)
{
    listener->net = net;
    listener->tls = tls;
    listener->broker = broker;
    handshakes_init(&listener->handshakes, broker);
    open_port(listener, broker->config->network_mqtt_tls_port, false);
    if (broker->config->plaintext_enabled) {
        open_port(listener, broker->config->plaintext_port, true);
    }
}

static size_t full_record_size(const struct listener *listener, const struct connection *connection)
{
    return connection->client.is_plain ? PLAIN_PIECE_SIZE
                                       : tls_max_plaintext(listener->tls, connection->tls);
}

/*
 * A message is shared, but each subscriber's records are its own, so a wide fan-out could fill the
 * heap with them. Once they crowd it, a client gets one small record at a time: that keeps every
 * one moving, and its acknowledgement brings the next turn.
 */
static size_t next_record_size(const struct listener *listener, const struct connection *connection)
{
    if (tcp_send_room(&connection->tcp) == 0) {
        return 0;
    }
    if (tcp_queues_are_crowded(listener->net)) {
        return tcp_queue_is_empty(&connection->tcp) ? CROWDED_RECORD_SIZE : 0;
    }
    return full_record_size(listener, connection);
}

/* Sends one record of the client's output. True if it was full, so that there may be more. */
static bool send_output(struct listener *listener, struct connection *connection, size_t size)
{
    struct writer plaintext = writer_of((struct buffer){listener->plaintext, size});
    client_output(listener->broker, &connection->client, &plaintext);
    if (plaintext.size == 0) {
        return false;
    }
    struct writer record = writer_of(BUFFER_OF(listener->record));
    if (connection->client.is_plain) {
        record = plaintext;
    } else if (!tls_seal(listener->tls, connection->tls, writer_bytes(&plaintext), &record)) {
        return false;
    }
    return transmit(listener, connection, writer_bytes(&record)) && plaintext.size == size;
}

static void hang_up(struct listener *listener, struct connection *connection)
{
    while (send_output(listener, connection, full_record_size(listener, connection))) {
    }
    if (!connection->client.is_plain) {
        struct writer record = writer_of(BUFFER_OF(listener->record));
        tls_close(listener->tls, connection->tls, &record);
        transmit(listener, connection, writer_bytes(&record));
        tls_free(listener->tls, connection->tls);
    }
    tcp_close(listener->net, &connection->tcp);
}

static void serve(struct listener *listener, struct connection *connection)
{
    struct client *client = &connection->client;
    if (client->is_waiting) {
        if (client->state != CLIENT_CLOSED && !handshakes_is_called(client)) {
            return;
        }
        /* With nothing queued, only a connection that is closing has no room. */
        end_waiting(listener, connection,
                    tcp_queue_is_empty(&connection->tcp) && tcp_send_room(&connection->tcp) == 0);
    }
    watch_enter(listener->broker->watch, "a client's output");
    for (size_t size; (size = next_record_size(listener, connection)) > 0 &&
                      send_output(listener, connection, size);) {
    }
    drop_if_convicted(listener->broker, client);
    if (client->state == CLIENT_CLOSED) {
        hang_up(listener, connection);
        return;
    }
    if (!client_is_congested(listener->broker, client)) {
        tcp_resume(listener->net, &connection->tcp);
    }
    if (client->wants_probe) {
        client->wants_probe = !tcp_probe(listener->net, &connection->tcp);
    }
}

void listener_serve(struct listener *listener)
{
    struct list turns;
    broker_take_stirred(listener->broker, &turns);
    for (struct list *node; (node = list_pop(&turns)) != NULL;) {
        serve(listener, CONTAINER_OF(node, struct connection, client.stirred));
    }
    handshakes_call_next(&listener->handshakes);
}

void listener_review(struct listener *listener, struct tcp_connection *tcp, struct review *review)
{
    struct connection *connection = connection_of(tcp);
    const struct config_key *key =
        connection->client.is_plain ? NULL : tls_bars(listener->tls, connection->tls);
    if (key != NULL) {
        review_disconnect(listener->broker, review, &connection->client, key);
    }
}
