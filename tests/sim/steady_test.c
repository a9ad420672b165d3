/* What a steady stream of messages costs the whole stack, in calls to the heap and in frames. */
#include <assert.h>

#include "tests/sim/machine.h"
#include "tests/sim/user.h"
#include "tests/unit/fixture.h"
#include "tests/unit/test.h"

enum {
    AUDIENCE = 3,
    WINDOW = 16,
    BURSTS = 4,
    MAX_TRIALS = 8,
    SMALL_PAYLOAD_SIZE = 64,
    LARGE_PAYLOAD_SIZE = 1600, /* more than a segment */

    PUBLISH = 0x30,
    PUBREC = 0x50,
    PUBREL = 0x62,
    PUBCOMP = 0x70,
};

struct stream {
    unsigned cores;
    uint8_t qos;
    size_t payload_size;
};

struct cost {
    size_t allocations;
    size_t frames;
};

static struct {
    struct wire wire;
    struct user publisher;
    struct user subscribers[AUDIENCE];
    size_t awaited; /* packets that end an exchange */
    struct cost cost;
    void (*send)(struct link *link, size_t size);
} world;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(heap_allocate) __real_heap_allocate, __wrap_heap_allocate;

void *__wrap_heap_allocate(struct heap *heap, size_t size)
{
    world.cost.allocations++;
    return __real_heap_allocate(heap, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void count_frame(struct link *link, size_t size)
{
    world.cost.frames++;
    world.send(link, size);
}

static void answer(struct user *user, struct user_packet packet)
{
    if (packet.first_byte == PUBREC) {
        user_send(user, PUBREL, packet.body);
        return;
    }
    struct reader in = reader_of(packet.body);
    read_prefixed(&in, 2);
    if (packet.first_byte == (PUBLISH | 2 << 1)) {
        user_send(user, PUBREC, read_bytes(&in, 2));
        return;
    }
    if (packet.first_byte == PUBLISH_AT_QOS_1) {
        user_send(user, PUBACK, read_bytes(&in, 2));
    } else if (packet.first_byte == PUBREL) {
        user_send(user, PUBCOMP, packet.body);
    }
    assert(world.awaited > 0);
    world.awaited--;
}

static void pump(struct user *user)
{
    for (struct user_packet packet; user->tls != NULL && user_take(user, &packet);) {
        answer(user, packet);
    }
}

static void await(size_t packets)
{
    for (world.awaited = packets; world.awaited > 0;) {
        wire_step(&world.wire, 100);
        pump(&world.publisher);
        for (size_t i = 0; i < AUDIENCE; i++) {
            pump(&world.subscribers[i]);
        }
    }
}

static void send_bursts(struct stream stream)
{
    world.cost = (struct cost){0};
    for (int burst = 0; burst < BURSTS; burst++) {
        for (unsigned packet_id = 1; packet_id <= WINDOW; packet_id++) {
            uint8_t room[USER_MAX_PACKET_SIZE];
            struct writer out = writer_of(BUFFER_OF(room));
            write_prefixed(&out, 2, BYTES("devices/device-1/t"));
            write_be(&out, stream.qos > 0 ? 2 : 0, packet_id);
            write_repeated(&out, 'x', stream.payload_size);
            user_send(&world.publisher, PUBLISH | stream.qos << 1, writer_bytes(&out));
        }
        await((size_t)WINDOW * (AUDIENCE + (stream.qos > 0)));
    }
}

/* Of the last trial. The spares grow until they have met the most that is under way at once. */
static struct cost cost_of(struct stream stream)
{
    static struct config config;
    config = fixture_config();
    wire_configure(&config);
    config.memory_min_free_mb = 1;
    memset(&world, 0, sizeof world);
    wire_init(&world.wire, 1);
    world.wire.weather = (struct weather){.delay_ms = 1, .frames_per_round = 256};
    world.send = world.wire.link.send;
    world.wire.link.send = count_frame;
    user_seed_openssl(&world.wire.dice);
    sim_machine_start(&world.wire, &config, stream.cores);
    sim_machine_never_stall();

    const struct bytes hello = BYTES("\0\4MQTT\4\2\0\0\0\0");
    user_join(&world.publisher, &world.wire, "device-1", hello);
    await(1);
    for (size_t i = 0; i < AUDIENCE; i++) {
        user_join(&world.subscribers[i], &world.wire, "backend", hello);
        await(1);
        user_send(&world.subscribers[i], SUBSCRIBE, BYTES("\0\1\0\013devices/+/t\2"));
        await(1);
    }
    send_bursts(stream);
    assert_int_not_equal(world.cost.allocations, 0);
    for (int trial = 0; trial < MAX_TRIALS && world.cost.allocations > 0; trial++) {
        send_bursts(stream);
    }
    struct cost cost = world.cost;

    user_free(&world.publisher);
    for (size_t i = 0; i < AUDIENCE; i++) {
        user_free(&world.subscribers[i]);
    }
    sim_machine_stop();
    wire_destroy(&world.wire);
    return cost;
}

TEST(a_steady_stream_allocates_nothing)
{
    for (unsigned cores = 1; cores <= 4; cores *= 4) {
        for (uint8_t qos = 0; qos <= 2; qos++) {
            assert_int_equal(cost_of((struct stream){cores, qos, SMALL_PAYLOAD_SIZE}).allocations,
                             0);
        }
        assert_int_equal(cost_of((struct stream){cores, 1, LARGE_PAYLOAD_SIZE}).allocations, 0);
    }
}

TEST(small_packets_share_their_segments)
{
    size_t packets = (size_t)BURSTS * WINDOW * (AUDIENCE + 1);
    assert_in_range(cost_of((struct stream){1, 1, SMALL_PAYLOAD_SIZE}).frames, 1, packets / 4);
}
