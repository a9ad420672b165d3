/* Bulk transfers in both directions at once, in bad weather, checked byte for byte. */
#include <assert.h>

#include "kernel/net/tcp.h"
#include "tests/sim/wire.h"
#include "tests/unit/test.h"

enum {
    FLOWS = 2,
    MAX_SIZE = 400 * 1000,
    PATTERN_SIZE = 2 * MAX_SIZE,
};

/* Both ends of one connection. */
struct exchange {
    struct sim_client client;
    struct bytes upload;
    struct bytes download;
    bool client_closes_first;

    struct tcp_connection connection;
    bool is_open;
    bool is_closed;
    bool is_paused;
    bool may_write;
    size_t received;
    size_t queued;
};

static struct {
    struct wire wire;
    struct net *net;
    struct tcp_listener listener;
    struct exchange exchanges[FLOWS];
    struct exchange *greeted; /* the one whose frame is being handled */
    unsigned pause_chance;
    unsigned famine_chance;
    size_t baseline;
    size_t full_limit;
    uint8_t pattern[PATTERN_SIZE];
} world;

static struct exchange *exchange_of(struct tcp_connection *connection)
{
    return CONTAINER_OF(connection, struct exchange, connection);
}

static bool admit(struct tcp_listener *listener, uint32_t peer_address)
{
    return listener == &world.listener && peer_address == PEER_ADDRESS;
}

static struct tcp_connection *accept(struct tcp_listener *listener, uint32_t peer_address)
{
    struct exchange *exchange = world.greeted;
    assert(admit(listener, peer_address) && !exchange->is_open);
    if (exchange->is_closed || dice_percent(&world.wire.dice, world.famine_chance)) {
        return NULL;
    }
    exchange->is_open = true;
    exchange->may_write = true;
    return &exchange->connection;
}

static void receive(struct tcp_listener *listener, struct tcp_connection *connection,
                    struct buffer data)
{
    assert(listener == &world.listener);
    struct exchange *exchange = exchange_of(connection);
    assert(exchange->is_open && !exchange->is_paused && data.size > 0 && data.size <= 4096);
    assert(
        bytes_start_with(bytes_after(exchange->upload, exchange->received), bytes_of_buffer(data)));
    exchange->received += data.size;
    memset(data.data, 0, data.size);
    if (dice_percent(&world.wire.dice, world.pause_chance)) {
        exchange->is_paused = true;
        tcp_pause(world.net, connection);
    }
}

static void writable(struct tcp_listener *listener, struct tcp_connection *connection)
{
    assert(listener == &world.listener);
    exchange_of(connection)->may_write = true;
}

static void closed(struct tcp_listener *listener, struct tcp_connection *connection,
                   enum tcp_ending ending)
{
    assert(listener == &world.listener);
    struct exchange *exchange = exchange_of(connection);
    assert(exchange->is_open && exchange->received == exchange->upload.size);
    assert(ending == (exchange->client_closes_first ? TCP_CLOSED_BY_PEER : TCP_CLOSED_BY_OWNER));
    exchange->is_open = false;
    exchange->is_closed = true;
    memset(connection, 0xff, sizeof *connection);
}

/* Having used up the room, it writes again only when it is told to. True if it has more to do. */
static bool serve(struct exchange *exchange)
{
    struct dice *dice = &world.wire.dice;
    struct tcp_connection *connection = &exchange->connection;
    while (exchange->may_write && exchange->queued < exchange->download.size) {
        struct bytes piece = bytes_head(bytes_after(exchange->download, exchange->queued),
                                        1 + dice_below(dice, 5000));
        exchange->may_write = tcp_send_room(connection) > 0;
        if (exchange->may_write && !tcp_send(world.net, connection, piece)) {
            return true;
        }
        exchange->queued += exchange->may_write ? piece.size : 0;
    }
    if (exchange->is_paused && dice_percent(dice, 5)) {
        exchange->is_paused = false;
        tcp_resume(world.net, connection);
    }
    /* A close leaves the rest only so long, which a slow reader in bad weather may exceed. */
    if (!exchange->client_closes_first && exchange->received == exchange->upload.size &&
        exchange->client.received == exchange->download.size) {
        tcp_close(world.net, connection);
    }
    return exchange->is_paused;
}

static void broker_receive(struct wire *wire, struct buffer frame)
{
    (void)wire;
    world.greeted = &world.exchanges[frame.data[FRAME_TRANSPORT + 1] % FLOWS];
    net_receive(world.net, frame, LINK_UNCHECKED);
}

static uint64_t broker_poll(struct wire *wire)
{
    uint64_t deadline = CLOCK_NEVER;
    net_run_timers(world.net);
    for (size_t i = 0; i < FLOWS; i++) {
        if (world.exchanges[i].is_open && serve(&world.exchanges[i])) {
            deadline = wire->rig.clock.now_ms + 20;
        }
    }
    return min_of(deadline, net_flush(world.net));
}

static struct bytes roll_stream(struct dice *dice)
{
    size_t size = 1 + dice_below(dice, dice_percent(dice, 15) ? MAX_SIZE : MAX_SIZE / 10);
    return bytes_at(world.pattern + dice_below(dice, MAX_SIZE), size);
}

static void begin(uint64_t seed)
{
    struct wire *wire = &world.wire;
    struct rig *rig = &wire->rig;
    wire_init(wire, seed);
    wire->broker_receive = broker_receive;
    wire->broker_poll = broker_poll;

    struct config config;
    config_set_defaults(&config);
    wire_configure(&config);
    struct net_machine machine = {&rig->heap, &rig->log, &rig->clock, &rig->random,
                                  .link = &wire->link};
    world.net = net_create(&machine, &config);
    world.listener = (struct tcp_listener){admit, accept, receive, writable, closed};
    tcp_listen(world.net, BROKER_PORT, &world.listener);
    world.baseline = rig->heap.used;
    world.full_limit = rig->heap.limit;
    world.pause_chance = dice_percent(&wire->dice, 50) ? 0 : 10;

    for (size_t i = 0; i < FLOWS; i++) {
        struct exchange *exchange = &world.exchanges[i];
        *exchange = (struct exchange){.upload = roll_stream(&wire->dice)};
        exchange->download = roll_stream(&wire->dice);
        exchange->client_closes_first = dice_percent(&wire->dice, 50);
        sim_client_connect(&exchange->client, wire, 40000 + i);
        sim_client_write(&exchange->client, exchange->upload);
    }
}

/* True when both ends are done. */
static bool use(struct exchange *exchange)
{
    struct sim_client *client = &exchange->client;
    if (dice_percent(&world.wire.dice, 50)) {
        struct bytes expected = bytes_after(exchange->download, client->consumed);
        assert(bytes_start_with(expected,
                                sim_client_read(client, dice_below(&world.wire.dice, 30000))));
    }
    bool has_all = client->consumed == exchange->download.size;
    if (has_all && (exchange->client_closes_first || sim_client_saw_end(client))) {
        sim_client_close(client);
    }
    assert(!client->was_reset || client->received == exchange->download.size);
    return has_all && exchange->is_closed;
}

/* For a while, from nothing at all to a few pages. */
static void ration_memory(void)
{
    struct heap *heap = &world.wire.rig.heap;
    struct dice *dice = &world.wire.dice;
    if (dice_percent(dice, 20)) {
        size_t spare = dice_below(dice, UINT64_C(1) << dice_below(dice, 17));
        heap->limit =
            dice_percent(dice, world.famine_chance) ? heap->used + spare : world.full_limit;
    }
}

static void transfer(uint64_t seed)
{
    begin(seed);
    for (size_t done = 0; done < FLOWS;) {
        ration_memory();
        wire_step(&world.wire, 100);
        done = 0;
        for (size_t i = 0; i < FLOWS; i++) {
            done += use(&world.exchanges[i]);
        }
    }
    assert(world.wire.rig.heap.used == world.baseline);
    net_destroy(world.net);
    wire_destroy(&world.wire);
}

static void transfer_for_each_seed(unsigned famine_chance)
{
    dice_fill(&(struct dice){0}, BUFFER_OF(world.pattern));
    world.famine_chance = famine_chance;
    for_each_seed(150, transfer);
}

TEST(streams_arrive_whole_and_the_heap_returns_to_its_baseline)
{
    transfer_for_each_seed(0);
}

TEST(streams_arrive_whole_while_memory_comes_and_goes)
{
    transfer_for_each_seed(50);
}
