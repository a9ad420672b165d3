#include "tests/unit/broker_rig.h"

#include <assert.h>

static bool send_item(struct mesh *mesh, unsigned receiver, void *item)
{
    struct broker_rig *test = CONTAINER_OF(mesh, struct rig_core, mesh)->test;
    struct rig_ring *ring = &test->cores[receiver].inboxes[mesh->index];
    assert(receiver != mesh->index && receiver < mesh->count);
    if (ring->count == RIG_RING_SIZE) {
        return false;
    }
    ring->items[ring->count++] = item;
    return true;
}

static void *receive_item(struct mesh *mesh, unsigned sender)
{
    struct rig_core *core = CONTAINER_OF(mesh, struct rig_core, mesh);
    struct rig_ring *ring = &core->inboxes[sender];
    if (core->test->hurry_percent > 0 &&
        dice_percent(&core->test->dice, core->test->hurry_percent)) {
        core->watch.stage = WATCH_HURRIED;
    }
    if (ring->count == 0 || dice_percent(&core->test->dice, core->test->lag_percent)) {
        return NULL;
    }
    void *item = ring->items[0];
    memmove(ring->items, ring->items + 1, --ring->count * sizeof item);
    return item;
}

static void init(struct broker_rig *test, unsigned core_count, bool has_disk)
{
    static const uint8_t seed[CSPRNG_SEED_SIZE];
    rig_init(&test->rig, 32 << 20);
    config_set_defaults(&test->config);
    test->config.memory_min_free_mb = 1;
    test->core_count = core_count;
    test->lag_percent = 0;
    test->hurry_percent = 0;
    test->poll_store = NULL;
    test->store_is_busy = false;
    test->client_count = 0;
    for (unsigned index = 0; index < core_count; index++) {
        struct rig_core *core = &test->cores[index];
        memset(core, 0, sizeof *core);
        core->test = test;
        core->mesh = (struct mesh){index, core_count, send_item, receive_item};
        heap_init(&core->heap, &test->rig.pool, csprng_u64(&test->rig.random));
        core->broker.config = &test->config;
        core->broker.heap = index == 0 ? &test->rig.heap : &core->heap;
        core->broker.log = &test->rig.log;
        core->broker.clock = &test->rig.clock;
        core->broker.random = &test->rig.random;
        core->broker.mesh = &core->mesh;
        core->broker.watch = &core->watch;
        core->broker.common_seed = seed;
        core->broker.ledger = (struct ledger){.has_database = has_disk, .has_journal = has_disk};
        bool started = broker_init(&core->broker);
        assert(started);
    }
}

void broker_rig_init(struct broker_rig *test, unsigned core_count)
{
    init(test, core_count, false);
}

void broker_rig_init_with_disk(struct broker_rig *test, unsigned core_count)
{
    init(test, core_count, true);
}

void broker_rig_destroy(struct broker_rig *test)
{
    ledger_close(&test->cores[test->core_count - 1].broker);
    for (size_t i = 0; i < test->client_count; i++) {
        client_forget(test->clients[i].broker, &test->clients[i].client);
    }
    test->lag_percent = 0;
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (unsigned index = 0; index < test->core_count; index++) {
            is_busy |= broker_settle(&test->cores[index].broker);
        }
    }
    for (unsigned index = 0; index < test->core_count; index++) {
        struct broker *broker = &test->cores[index].broker;
        assert(broker->gates[false].present.arrivals == 0 &&
               broker->gates[true].present.arrivals == 0);
        broker_destroy(broker);
        assert(broker->messages.count == 0 && broker->messages.payload_bytes == 0);
    }
    assert(broker_rig_blocks(test) == 0);
    rig_destroy(&test->rig);
}

/* The connection itself is given room, whatever limit a test has put on the heap. */
static void open_on(struct broker *broker, struct rig_client *slot, enum proof proof,
                    const char *name)
{
    size_t limit = broker->heap->limit;
    broker->heap->limit += 1024;
    slot->broker = broker;
    bool opened = client_open(broker, &slot->client, RIG_ADDRESS, proof == PROOF_PLAIN);
    assert(opened);
    broker->heap->limit = max_of(limit, broker->heap->used);
    client_identify(broker, &slot->client, proof, bytes_of_string(name));
}

struct client *broker_rig_open_as(struct broker_rig *test, enum proof proof, const char *name)
{
    assert(test->client_count < COUNT_OF(test->clients));
    struct rig_client *slot = &test->clients[test->client_count];
    open_on(&test->cores[test->client_count++ % test->core_count].broker, slot, proof, name);
    return &slot->client;
}

void broker_rig_reopen(struct broker_rig *test, struct client *client, unsigned core,
                       const char *identity)
{
    client_forget(broker_of(client), client);
    open_on(&test->cores[core % test->core_count].broker,
            CONTAINER_OF(client, struct rig_client, client), PROOF_CERTIFICATE, identity);
}

void broker_rig_turn(struct broker_rig *test, unsigned core)
{
    broker_run(&test->cores[core].broker);
    if (test->poll_store != NULL && core == test->core_count - 1) {
        test->store_is_busy = test->poll_store();
    }
    broker_flush(&test->cores[core].broker);
}

static bool has_work(const struct rig_core *core)
{
    const struct broker *broker = &core->broker;
    bool has_mail = broker->post.waiting != 0 || broker->post.was_hurried ||
                    (core->test->store_is_busy && core->mesh.index == core->mesh.count - 1);
    for (unsigned sender = 0; sender < core->mesh.count; sender++) {
        has_mail |= core->inboxes[sender].count > 0;
    }
    return has_mail || !list_is_empty(&broker->stirred_guests) ||
           !list_is_empty(&broker->logins.queue);
}

bool broker_rig_run(struct broker_rig *test)
{
    unsigned turns = 0;
    for (unsigned before = 1; turns != before;) {
        before = turns;
        for (unsigned index = 0; index < test->core_count; index++) {
            if (has_work(&test->cores[index])) {
                broker_rig_turn(test, index);
                turns++;
            }
        }
    }
    return turns > 0;
}

void broker_rig_wait(struct broker_rig *test, uint64_t ms)
{
    test->rig.clock.now_ms += ms;
    for (unsigned index = 0; index < test->core_count; index++) {
        broker_rig_turn(test, index);
    }
    broker_rig_run(test);
}

struct bytes broker_rig_drain(struct broker_rig *test, struct client *client)
{
    enum {
        PIECE_SIZE = 13
    };
    static uint8_t all[4 << 20];
    size_t size = 0;
    broker_rig_run(test);
    /* Like the transport, it comes back only if the piece was filled or the client is stirred. */
    for (bool more = list_is_linked(&client->stirred); more;) {
        list_remove(&client->stirred);
        assert(size + PIECE_SIZE <= sizeof all);
        struct writer piece = writer_of((struct buffer){all + size, PIECE_SIZE});
        client_output(broker_of(client), client, &piece);
        assert(writer_ok(&piece));
        size += piece.size;
        broker_rig_run(test);
        more = piece.size == PIECE_SIZE || list_is_linked(&client->stirred);
    }
    return bytes_at(all, size);
}

size_t broker_rig_blocks(const struct broker_rig *test)
{
    size_t blocks = 0;
    for (unsigned index = 0; index < test->core_count; index++) {
        blocks += test->cores[index].broker.heap->blocks;
    }
    return blocks;
}
