#include "kernel/broker/relay.h"

#include "kernel/broker/client.h"
#include "kernel/broker/reserve.h"

enum {
    WINDOW = 32 * 1024,
    PARCEL_SIZE = 4000,
    /* Each subscriber's parcels are its own, so a wide fan-out could fill the heap with them. */
    PARCEL_SIZE_WHEN_SHORT = 200,
};

struct parcel {
    struct letter letter;
    struct relay *from;
    struct parcel *next;
    uint32_t size;
    uint32_t taken;
    uint8_t data[];
};

struct guest {
    struct relay relay; /* first, so that freeing either end is the same */
    struct client client;
};

struct relay *relay_create(struct broker *broker)
{
    return heap_allocate(broker->heap, sizeof(struct relay));
}

struct relay *relay_create_guest(struct broker *broker, struct relay *peer, unsigned peer_core)
{
    struct guest *guest = heap_allocate(broker->heap, sizeof *guest);
    if (guest == NULL) {
        return NULL;
    }
    guest->relay = (struct relay){.peer = peer, .peer_core = peer_core, .client = &guest->client};
    guest->client.is_guest = true;
    return &guest->relay;
}

void relay_join(struct broker *broker, struct relay *relay, struct client *client,
                struct relay *peer, unsigned peer_core)
{
    *relay = (struct relay){.peer = peer, .peer_core = peer_core, .client = client};
    if (client == NULL) {
        relay_leave(broker, relay);
    }
}

/* After the peer's farewell nothing of the peer's can come, and so nothing points here. */
static void free_if_done(struct broker *broker, struct relay *relay)
{
    if (relay->client == NULL && relay->farewell_is_back && relay->peer_has_left &&
        relay->away == 0) {
        if (relay->counts_at_gate) {
            gate_leave(broker, &broker->gates[relay->is_plain], relay->address);
        }
        heap_free(broker->heap, relay);
    }
}

bool relay_is_congested(const struct relay *relay)
{
    return relay->away >= WINDOW;
}

static void on_parcel_back(struct broker *broker, struct letter *letter)
{
    struct parcel *parcel = CONTAINER_OF(letter, struct parcel, letter);
    struct relay *relay = parcel->from;
    relay->away -= sizeof *parcel + parcel->size;
    spares_put(broker->heap, parcel);
    if (relay->client != NULL) {
        client_stir(broker, relay->client);
    }
    free_if_done(broker, relay);
}

static void keep(struct relay *relay, struct parcel *parcel)
{
    parcel->next = relay->newest != NULL ? relay->newest->next : parcel;
    if (relay->newest != NULL) {
        relay->newest->next = parcel;
    }
    relay->newest = parcel;
}

static void return_oldest(struct broker *broker, struct relay *relay)
{
    struct parcel *oldest = relay->newest->next;
    relay->newest->next = oldest->next;
    relay->newest = oldest != relay->newest ? relay->newest : NULL;
    post_return(broker, &oldest->letter, on_parcel_back);
}

static void return_all(struct broker *broker, struct relay *relay)
{
    while (relay->newest != NULL) {
        return_oldest(broker, relay);
    }
}

static void on_parcel(struct broker *broker, struct letter *letter)
{
    struct parcel *parcel = CONTAINER_OF(letter, struct parcel, letter);
    struct relay *relay = parcel->from->peer;
    if (relay->has_left) {
        post_return(broker, letter, on_parcel_back);
        return;
    }
    keep(relay, parcel);
    if (relay->client->is_guest) {
        client_receive(broker, relay->client, bytes_at(parcel->data, parcel->size));
    }
    client_stir(broker, relay->client);
}

bool relay_send(struct broker *broker, struct relay *relay, struct bytes data)
{
    if (data.size == 0) {
        return true;
    }
    struct parcel *parcel = spares_take(broker->heap, sizeof *parcel + data.size);
    if (parcel == NULL) {
        return false;
    }
    parcel->from = relay;
    parcel->size = data.size;
    bytes_copy(parcel->data, data);
    relay->away += sizeof *parcel + parcel->size;
    post_send(broker, relay->peer_core, &parcel->letter, on_parcel);
    return true;
}

void relay_output(struct broker *broker, struct relay *relay, struct writer *out)
{
    while (relay->newest != NULL && writer_room(out) > 0) {
        struct parcel *oldest = relay->newest->next;
        struct bytes rest = bytes_after(bytes_at(oldest->data, oldest->size), oldest->taken);
        struct bytes fitting = bytes_head(rest, writer_room(out));
        write_bytes(out, fitting);
        oldest->taken += fitting.size;
        if (oldest->taken == oldest->size) {
            return_oldest(broker, relay);
        }
    }
}

static void on_farewell_back(struct broker *broker, struct letter *letter)
{
    struct relay *relay = CONTAINER_OF(letter, struct relay, farewell);
    relay->farewell_is_back = true;
    free_if_done(broker, relay);
}

static void on_farewell(struct broker *broker, struct letter *letter)
{
    struct relay *relay = CONTAINER_OF(letter, struct relay, farewell)->peer;
    bool is_shut_out = relay->peer->is_shut_out;
    post_return(broker, letter, on_farewell_back);
    relay->peer_has_left = true;
    if (relay->client != NULL && is_shut_out) {
        client_close(broker, relay->client);
    } else if (relay->client != NULL) {
        client_finish(broker, relay->client);
    }
    free_if_done(broker, relay);
}

void relay_leave(struct broker *broker, struct relay *relay)
{
    relay->has_left = true;
    post_send(broker, relay->peer_core, &relay->farewell, on_farewell);
}

void relay_let_go(struct broker *broker, struct relay *relay)
{
    return_all(broker, relay);
    relay->counts_at_gate = !relay->client->is_guest;
    relay->is_plain = relay->client->is_plain;
    relay->address = relay->client->address;
    relay->client = NULL;
    free_if_done(broker, relay);
}

static size_t next_parcel_size(const struct broker *broker, const struct guest *guest)
{
    const struct relay *relay = &guest->relay;
    if (relay->peer_has_left) {
        return 0;
    }
    if (guest->client.state == CLIENT_CLOSED) {
        return PARCEL_SIZE;
    }
    if (!reserve_allows(broker, RESERVE_FOR_STORING)) {
        return relay->away == 0 ? PARCEL_SIZE_WHEN_SHORT : 0;
    }
    return relay_is_congested(relay) ? 0 : PARCEL_SIZE;
}

/* False if output was lost, so that nothing may follow it. */
static bool send_output(struct broker *broker, struct guest *guest)
{
    uint8_t room[PARCEL_SIZE];
    for (size_t size; (size = next_parcel_size(broker, guest)) > 0;) {
        struct writer out = writer_of((struct buffer){room, size});
        bool was_closed = guest->client.state == CLIENT_CLOSED;
        client_output(broker, &guest->client, &out);
        if (!relay_send(broker, &guest->relay, writer_bytes(&out))) {
            return false;
        }
        if (out.size < size && was_closed == (guest->client.state == CLIENT_CLOSED)) {
            break;
        }
    }
    return true;
}

static void serve(struct broker *broker, struct guest *guest)
{
    struct client *client = &guest->client;
    if (!send_output(broker, guest)) {
        client_expel_for_memory(broker, client);
    }
    if (client->state == CLIENT_CLOSED) {
        client_forget(broker, client);
        relay_leave(broker, &guest->relay);
        relay_let_go(broker, &guest->relay);
    } else if (!client_is_congested(broker, client)) {
        return_all(broker, &guest->relay);
    }
}

void relay_serve_guests(struct broker *broker)
{
    struct list turns;
    list_move_all(&broker->stirred_guests, &turns);
    for (struct list *node; (node = list_pop(&turns)) != NULL;) {
        watch_enter(broker->watch, "a relayed client's output");
        serve(broker, CONTAINER_OF(node, struct guest, client.stirred));
    }
}
