/* The life of one connection, as the transport drives it. */
#include "kernel/broker/client.h"

#include <assert.h>

#include "kernel/broker/absence.h"
#include "kernel/broker/alias.h"
#include "kernel/broker/connect.h"
#include "kernel/broker/input.h"
#include "kernel/broker/outbox.h"
#include "kernel/broker/relay.h"
#include "kernel/broker/replies.h"
#include "kernel/broker/reserve.h"

enum {
    /* What a client may be owed, in replies and in messages not yet acknowledged to it. */
    MAX_REPLIES_COST = 256 * 1024,
    MAX_REPLIES_COST_WHEN_SHORT = 4 * 1024,
    /* With no keep-alive, only the transport can tell that a silent client is gone. */
    PROBE_INTERVAL_MS = 60 * 60 * 1000,
};

void client_stir(struct broker *broker, struct client *client)
{
    if (!list_is_linked(&client->stirred)) {
        list_append(client->is_guest ? &broker->stirred_guests : &broker->stirred,
                    &client->stirred);
    }
}

bool client_open(struct broker *broker, struct client *client, uint32_t address, bool is_plain)
{
    if (!gate_enter(broker, &broker->gates[is_plain], address)) {
        return false;
    }
    broker->traffic.sockets++;
    *client = (struct client){.address = address, .is_plain = is_plain, .is_arriving = true};
    timer_start(&broker->client_timers, &client->timer,
                broker->clock->now_ms + broker->config->limits_connect_timeout_s * 1000);
    return true;
}

void client_identify(struct broker *broker, struct client *client, enum proof proof,
                     struct bytes name)
{
    assert(name.size <= CONFIG_MAX_IDENTITY_SIZE && client->is_plain == (proof == PROOF_PLAIN));
    if (client->state != CLIENT_UNKNOWN) {
        return;
    }
    client->arrival = heap_allocate(broker->heap, sizeof *client->arrival + name.size);
    if (client->arrival == NULL) {
        client_expel_for_memory(broker, client);
        return;
    }
    client->arrival->proof = proof;
    client->arrival->name_size = name.size;
    bytes_copy(client->arrival->name, name);
    client->state = CLIENT_IDENTIFIED;
}

const struct annex *client_annex(const struct client *client)
{
    static const struct annex empty;
    return client->annex != NULL ? client->annex : &empty;
}

struct annex *client_provide_annex(struct broker *broker, struct client *client)
{
    if (client->annex == NULL) {
        client->annex = heap_allocate(broker->heap, sizeof *client->annex);
    }
    return client->annex;
}

bool client_begin_errand(struct broker *broker, struct client *client, struct errand *errand)
{
    if (client_provide_annex(broker, client) == NULL) {
        return false;
    }
    client->annex->errand = errand;
    errand->client = client;
    return true;
}

static bool annex_is_needed(const struct annex *annex)
{
    return annex->will != NULL || annex->aliases != NULL || annex->errand != NULL ||
           annex->held != NULL || annex->publishing.whole_at_ns != 0 ||
           annex->max_packet_size != 0 || annex->receive_maximum != 0 || annex->has_finished;
}

static void resume(struct broker *broker, struct client *client)
{
    input_resume(broker, client);
    if (client->annex != NULL && !annex_is_needed(client->annex)) {
        heap_free(broker->heap, client->annex);
        client->annex = NULL;
    }
}

void client_end_errand(struct broker *broker, struct errand *errand)
{
    struct client *client = errand->client;
    if (client == NULL) {
        return;
    }
    client->annex->errand = NULL;
    resume(broker, client);
}

struct label client_label(const struct client *client)
{
    if (client->state == CLIENT_CONNECTED) {
        return session_label(client->session);
    }
    struct label label = {.address = client->address};
    if (client->state == CLIENT_IDENTIFIED) {
        label.name = bytes_at(client->arrival->name, client->arrival->name_size);
        label.proof = client->arrival->proof;
    }
    return label;
}

/* 3.1.2.10: one and a half times the keep-alive. Behind a relay, the session's core sees to that.
 */
void client_restart_keep_alive(struct broker *broker, struct client *client)
{
    if (client->state == CLIENT_RELAYED && client->keep_alive_s > 0) {
        timer_stop(&client->timer);
        return;
    }
    uint64_t patience_ms =
        client->keep_alive_s > 0 ? client->keep_alive_s * UINT64_C(1500) : PROBE_INTERVAL_MS;
    timer_start(&broker->client_timers, &client->timer, broker->clock->now_ms + patience_ms);
}

/* Closing makes the client try again. */
static void give_up_on_replies(struct broker *broker, struct client *client)
{
    if (!replies_owe_deferred(client, MQTT_CONNACK)) {
        client_expel(broker, client, MQTT_QUOTA_EXCEEDED, NULL,
                     "its packet cannot be acknowledged");
        return;
    }
    if (client->session->is_new) {
        client->session->expiry_s = 0;
    }
    struct label label = client_label(client);
    tally_refusal(broker, label, CONFIG_KEY(storage_mode), "refused: its session cannot be stored");
    client_close(broker, client);
    connect_refuse(broker, client, MQTT_SERVER_UNAVAILABLE);
}

void client_output(struct broker *broker, struct client *client, struct writer *out)
{
    size_t room = writer_room(out);
    if (client->has_relay) {
        relay_output(broker, client->relay, out);
    } else if (client->state != CLIENT_CONNECTED) {
        replies_write(broker, client, out);
    } else if (replies_are_stuck(client)) {
        give_up_on_replies(broker, client);
    } else if (!replies_owe_deferred(client, MQTT_CONNACK)) {
        outbox_finish_packet(broker, client->session, out);
        replies_write(broker, client, out);
        outbox_write(broker, client->session, out);
    }
    broker->traffic.sent.bytes += client->is_guest ? 0 : room - writer_room(out);
}

bool client_is_congested(const struct broker *broker, const struct client *client)
{
    if (input_is_paused(client)) {
        return true;
    }
    if (client->has_relay) {
        return relay_is_congested(client->relay);
    }
    size_t cost = replies_cost(client);
    if (cost <= MAX_REPLIES_COST_WHEN_SHORT) {
        return false;
    }
    /* Its own PUBACKs stand behind what it has published, and may be what it is waiting for. */
    bool must_be_heard =
        client->state == CLIENT_CONNECTED && outbox_awaits_acknowledgement(client->session);
    uint64_t grace = must_be_heard ? broker->config->limits_max_queued_bytes_per_session : 0;
    return cost > MAX_REPLIES_COST + grace || !reserve_allows(broker, RESERVE_FOR_STORING);
}

void client_time_out(struct broker *broker, struct client *client)
{
    if (client->state <= CLIENT_IDENTIFIED) {
        tally_note(broker, client->state == CLIENT_UNKNOWN ? LOG_INFO : LOG_WARNING,
                   client_label(client), CONFIG_KEY(limits_connect_timeout_s),
                   "disconnected: its %s did not finish in time",
                   client->state == CLIENT_UNKNOWN ? "TLS handshake" : "CONNECT");
        client_close(broker, client);
    } else if (client_annex(client)->is_throttled) {
        client->annex->is_throttled = false;
        resume(broker, client);
    } else if (client->keep_alive_s == 0) {
        client->wants_probe = true;
        client_stir(broker, client);
        client_restart_keep_alive(broker, client);
    } else if (input_is_paused(client) || client_may_be_unheard(broker, client) ||
               (replies_are_held(client) && client_is_congested(broker, client))) {
        client_restart_keep_alive(broker, client); /* it is we who are not listening */
    } else {
        tally_note(broker, LOG_INFO, client_label(client), NULL,
                   "disconnected: silent beyond its keep-alive of %u s", client->keep_alive_s);
        client_dismiss(broker, client, MQTT_KEEP_ALIVE_TIMEOUT);
    }
}

static void leave_session(struct broker *broker, struct client *client)
{
    tally_note(broker, LOG_DEBUG, client_label(client), NULL, "gone");
    if (outbox_is_mid_packet(client->session) || replies_owe_deferred(client, MQTT_CONNACK)) {
        replies_discard(broker, client);
    }
    replies_abandon_held(broker, client);
    session_count_client(broker, client->session, false);
    const struct annex *annex = client_annex(client);
    absence_begin(broker, client->session, annex->will, annex->will_delay_s);
    client->session = NULL;
}

static void drop_annex(struct broker *broker, struct client *client)
{
    struct annex *annex = client->annex;
    if (annex == NULL) {
        return;
    }
    if (annex->errand != NULL) {
        annex->errand->client = NULL;
    }
    message_release(&broker->messages, annex->will);
    aliases_free(broker->heap, annex->aliases);
    heap_free(broker->heap, annex->held);
    heap_free(broker->heap, annex);
    client->annex = NULL;
}

void client_close(struct broker *broker, struct client *client)
{
    if (client->state == CLIENT_CLOSED) {
        return;
    }
    if (client->state == CLIENT_CONNECTED) {
        leave_session(broker, client);
    } else if (client->state == CLIENT_RELAYED) {
        relay_leave(broker, client->relay);
    } else if (client->state == CLIENT_IDENTIFIED) {
        heap_free(broker->heap, client->arrival);
        client->arrival = NULL;
    }
    if (client->is_arriving) {
        gate_end_arrival(&broker->gates[client->is_plain], client->address);
    }
    client->state = CLIENT_CLOSED;
    drop_annex(broker, client);
    timer_stop(&client->timer);
    framer_clear(&client->framer, broker->heap);
    client_stir(broker, client);
}

void client_dismiss(struct broker *broker, struct client *client, enum mqtt_reason reason)
{
    if (client->state == CLIENT_CONNECTED && client->version == MQTT_5) {
        uint8_t room[MQTT_MAX_ACKNOWLEDGEMENT_SIZE];
        struct writer packet = writer_of(BUFFER_OF(room));
        mqtt_write_disconnect(&packet, reason);
        replies_add(broker, client, writer_bytes(&packet));
    }
    client_close(broker, client);
}

void client_expel_for_memory(struct broker *broker, struct client *client)
{
    client_expel(broker, client, MQTT_QUOTA_EXCEEDED, CONFIG_KEY(memory_min_free_mb),
                 "memory has run out");
}

void client_forget(struct broker *broker, struct client *client)
{
    client_close(broker, client);
    replies_discard(broker, client);
    list_remove(&client->stirred);
    if (client->has_relay) {
        relay_let_go(broker, client->relay);
    } else if (!client->is_guest) {
        gate_leave(broker, &broker->gates[client->is_plain], client->address);
    }
}
