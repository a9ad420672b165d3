/* The lanes between core 0 and the others, with each core's rounds in the test's hands. */
#include "kernel/main/crew_state.h"
#include "kernel/net/stack.h"
#include "tests/sim/wire.h"
#include "tests/unit/fixture.h"
#include "tests/unit/test.h"

#define ROUTER_ADDRESS ADDRESS(192, 0, 2, 9)
#define ROUTER_STATION "\x02\0\0\0\0\x09"
#define FAR_ADDRESS ADDRESS(198, 51, 100, 7)

enum {
    CORES = 3,
    MEMORY_SIZE = 16 << 20,
    FIRST_HEAP_LIMIT = 3 << 20, /* so little that the lanes are at their smallest */
    FLOOD = 1000                /* more small frames than those hold */
};

static struct rig rig;
static struct config config;
static struct crew *crew;
static unsigned wakes[MESH_MAX_CORES];
static bool is_link_full;
static struct frame outgoing;
static struct frame last_segment;
static size_t segment_count;

static void wake(unsigned index)
{
    wakes[index]++;
}

static uint8_t *reserve(struct link *link __attribute__((unused)))
{
    return is_link_full ? NULL : outgoing.data;
}

static void send(struct link *link __attribute__((unused)), size_t size)
{
    outgoing.size = size;
    if (!frame_is_arp(&outgoing)) {
        last_segment = outgoing;
        segment_count++;
    }
}

static struct link link = {{2, 0, 0, 0, 0, 2}, reserve, .send = send};

static bool start(unsigned cores, size_t memory_size, struct writer *why)
{
    rig_init(&rig, memory_size);
    rig.heap.limit = cores == CORES ? FIRST_HEAP_LIMIT : rig.heap.limit;
    rig.log.level = LOG_INFO;
    config = fixture_config();
    wire_configure(&config);
    config.network_gateway = BYTES("\xc0\x00\x02\x09");
    config.memory_min_free_mb = 1;
    is_link_full = false;
    segment_count = 0;
    memset(wakes, 0, sizeof wakes);
    static struct blob blob;
    blob.config = config;
    struct crew_machine machine = {&rig.heap, &rig.log, &rig.clock,   &rig.random,
                                   &link,     cores,    .wake = wake, .heritage.packed = &blob};
    crew = crew_start(&machine, why);
    return crew != NULL;
}

static void stop(void)
{
    crew_stop(crew);
    rig_destroy(&rig);
}

/* True if the core then sleeps. */
static bool run_round(unsigned index)
{
    crew_begin_round(crew, index, rig.clock);
    return crew_poll(crew, index) > rig.clock.now_ms && crew_may_sleep(crew, index);
}

static void run_until_asleep(unsigned index)
{
    for (int rounds = 0; !run_round(index); rounds++) {
        assert_in_range(rounds, 0, 100);
    }
}

static void run_all(void)
{
    for (unsigned i = 0; i < 4 * crew->machine.count; i++) {
        run_until_asleep(i % crew->machine.count);
    }
    memset(wakes, 0, sizeof wakes);
}

static void start_and_run(void)
{
    assert_true(start(CORES, MEMORY_SIZE, &(struct writer){0}));
    run_all();
    rig_take_log(&rig);
}

static size_t count_in(struct bytes text, const char *part)
{
    size_t count = 0;
    for (; text.size > 0; text = bytes_after(text, 1)) {
        count += bytes_start_with(text, bytes_of_string(part));
    }
    return count;
}

static struct segment syn_for(unsigned core, uint32_t address)
{
    for (uint16_t port = 1;; port++) {
        struct segment syn = {address, port, BROKER_PORT, .flags = SYN, .window = 1000};
        struct frame frame = frame_of_segment(&syn);
        unsigned picked;
        if (steering_pick(crew->steering, frame_bytes(&frame), &picked) && picked == core) {
            return syn;
        }
    }
}

static void give(struct frame frame, size_t times)
{
    for (size_t i = 0; i < times; i++) {
        struct frame copy = frame;
        crew_receive(crew, (struct buffer){copy.data, copy.size}, LINK_UNCHECKED);
    }
}

static void knock(unsigned core, uint32_t address, size_t times)
{
    struct segment syn = syn_for(core, address);
    give(frame_of_segment(&syn), times);
}

static void connect_to(unsigned core)
{
    knock(core, PEER_ADDRESS, 1);
    run_all();
    struct segment answer;
    assert_true(frame_read_segment(&last_segment, &answer));
    struct segment ack = syn_for(core, PEER_ADDRESS);
    ack.flags = ACK;
    ack.sequence = 1;
    ack.acknowledgement = answer.sequence + 1;
    give(frame_of_segment(&ack), 1);
    run_all();
}

static struct net *net_of(unsigned core)
{
    return core_net(crew->members[core].core);
}

TEST(ready_comes_once_and_only_when_every_core_runs)
{
    assert_true(start(CORES, MEMORY_SIZE, &(struct writer){0}));
    run_until_asleep(0);
    run_until_asleep(1);
    run_until_asleep(0);
    struct bytes log = rig_take_log(&rig);
    assert_int_equal(count_in(log, "URMQTT READY"), 0);
    assert_int_equal(count_in(log, "net: address"), 1);
    assert_int_equal(count_in(log, "listens on port"), 1);
    run_all();
    assert_bytes_equal(rig_take_log(&rig), BYTES("URMQTT READY\n"));
    stop();
}

TEST(a_batch_costs_a_sleeper_one_wake_up_and_a_busy_core_none)
{
    start_and_run();
    crew_begin_round(crew, 2, rig.clock);
    for (int i = 0; i < 3; i++) {
        knock(1, PEER_ADDRESS, 10);
        knock(2, PEER_ADDRESS, 10);
        run_until_asleep(0);
    }
    assert_memory_equal(wakes, ((unsigned[]){0, 1, 0}), CORES * sizeof *wakes);
    assert_false(crew_may_sleep(crew, 2));
    run_all();
    assert_int_equal(segment_count, 60);
    stop();
}

TEST(a_stalled_core_loses_frames_and_holds_up_no_other)
{
    start_and_run();
    knock(1, PEER_ADDRESS, FLOOD);
    knock(2, PEER_ADDRESS, 5);
    knock(0, PEER_ADDRESS, 5);
    run_until_asleep(0);
    run_until_asleep(2);
    run_until_asleep(0);
    assert_int_equal(segment_count, 10);
    assert_int_equal(count_in(rig_take_log(&rig), "warning cores: core 1 is behind"), 1);
    run_all();
    assert_in_range(crew->members[1].dropped_frames, 1, FLOOD - 200);
    stop();
}

TEST(a_full_link_lets_all_sleep_and_room_wakes_them)
{
    start_and_run();
    is_link_full = true;
    while (!crew->members[1].found_link_full) {
        knock(1, PEER_ADDRESS, 50);
        run_until_asleep(0);
        run_until_asleep(1);
    }
    run_until_asleep(0);
    wakes[1] = 0;
    is_link_full = false;
    run_until_asleep(0);
    assert_in_range(segment_count, 200, FLOOD);
    assert_memory_equal(wakes + 1, ((unsigned[]){1, 0}), 2 * sizeof *wakes);
    stop();
}

TEST(the_mesh_keeps_order_and_wakes_for_items_and_for_room)
{
    static char items[FABRIC_RING_CAPACITY];
    start_and_run();
    struct fabric_port *sender = crew->members[1].port;
    struct fabric_port *receiver = crew->members[2].port;
    fabric_begin_round(sender);
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        assert_true(sender->mesh.send(&sender->mesh, 2, &items[i]));
    }
    assert_false(sender->mesh.send(&sender->mesh, 2, items));
    fabric_press_bells(sender);
    assert_true(fabric_arm(sender, false));
    assert_memory_equal(wakes, ((unsigned[]){0, 0, 1}), CORES * sizeof *wakes);

    assert_false(fabric_arm(receiver, false));
    assert_null(receiver->mesh.receive(&receiver->mesh, 0));
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        assert_ptr_equal(receiver->mesh.receive(&receiver->mesh, 1), &items[i]);
    }
    fabric_press_bells(receiver);
    assert_int_equal(wakes[1], 1);
    assert_false(fabric_arm(sender, false));
    stop();
}

TEST(core_0_puts_in_the_next_hop_for_the_others)
{
    start_and_run();
    knock(1, FAR_ADDRESS, 1);
    run_all();
    assert_memory_equal(last_segment.data, PEER_STATION, LINK_ADDRESS_SIZE);
    give(frame_of_arp(2, ROUTER_STATION, ROUTER_ADDRESS, BROKER_ADDRESS), 1);
    knock(2, FAR_ADDRESS, 1);
    run_all();
    assert_memory_equal(last_segment.data, ROUTER_STATION BROKER_STATION, 2 * LINK_ADDRESS_SIZE);
    stop();
}

TEST(a_core_that_was_behind_learns_that_the_address_was_lost_meanwhile)
{
    start_and_run();
    connect_to(1);
    assert_mentions(rig_take_log(&rig), "info cores: core 1 has its first connection");
    struct interface interface = net_bulletin(net_of(0)).interface;
    knock(1, PEER_ADDRESS, FLOOD);
    knock(2, PEER_ADDRESS, 5);
    run_until_asleep(0);
    run_until_asleep(2);

    segment_count = 0;
    net_configure(net_of(0), &(struct interface){0}, NULL);
    run_until_asleep(0);
    run_until_asleep(2);
    assert_int_equal(segment_count, 0);
    assert_false(net_is_ready(net_of(2)));

    net_configure(net_of(0), &interface, "DHCP");
    run_until_asleep(0);
    wakes[0] = 0;
    crew_begin_round(crew, 1, rig.clock);
    spoke_take_inward(&crew->members[1]);
    fabric_press_bells(crew->members[1].port);
    assert_int_equal(wakes[0], 1);
    assert_int_equal(net_connection_count(net_of(1)), 1);
    run_all();
    assert_int_equal(net_connection_count(net_of(1)), 0);
    assert_true(net_is_ready(net_of(1)) && net_is_ready(net_of(2)));
    stop();
}

TEST(all_cores_share_one_budget_of_lines_and_none_goes_uncounted)
{
    start_and_run();
    rig.clock.now_ms += 60 * 1000;
    run_all();
    for (unsigned core = 1; core < CORES; core++) {
        for (int i = 0; i < 300; i++) {
            log_warning(&crew->members[core].log, "test: %200s\n", "");
        }
    }
    for (int i = 0; i < 300; i++) {
        log_warning(&rig.log, "test: %200s\n", "");
    }
    run_all();
    assert_int_equal(count_in(rig_take_log(&rig), "\n"), LOG_BURST);

    rig.clock.now_ms += 1000;
    run_all();
    uint64_t left_out = rig.log.suppressed + crew->members[1].log.suppressed;
    assert_int_equal(left_out + crew->members[2].log.suppressed, 900 - LOG_BURST);
    log_error(&crew->members[1].log, "test: a\nb");
    run_all();
    uint8_t room[64];
    struct writer expected = writer_of(BUFFER_OF(room));
    write_format(&expected, "log: %u lines were left out%c", (unsigned)left_out, 0);
    struct bytes log = rig_take_log(&rig);
    assert_mentions(log, (const char *)room);
    assert_mentions(log, "error test: a\\x0ab\n");
    stop();
}

TEST(each_core_has_its_own_generator_and_gets_new_seeds)
{
    start_and_run();
    struct csprng before[] = {crew->members[1].random, crew->members[2].random};
    assert_memory_not_equal(before[0].stream.key, before[1].stream.key, CSPRNG_SEED_SIZE);
    crew_reseed(crew);
    assert_false(crew_may_sleep(crew, 0));
    run_all();
    for (unsigned core = 1; core < CORES; core++) {
        assert_memory_not_equal(crew->members[core].random.stream.key, before[core - 1].stream.key,
                                CSPRNG_SEED_SIZE);
    }
    stop();
}

TEST(stopping_resets_the_connections_of_every_core)
{
    start_and_run();
    for (unsigned core = 0; core < CORES; core++) {
        connect_to(core);
    }
    segment_count = 0;
    stop();
    assert_int_equal(segment_count, CORES);
}

TEST(too_little_memory_is_a_refusal_that_leaks_nothing)
{
    size_t size = 8 << 10;
    for (;; size += size / 8) {
        uint8_t room[LOG_MAX_LINE_SIZE];
        struct writer why = writer_of(BUFFER_OF(room));
        if (start(8, size, &why)) {
            break;
        }
        assert_mentions(writer_bytes(&why), "memory");
        rig_destroy(&rig);
    }
    assert_in_range(size, 1 << 20, MEMORY_SIZE);
    stop();
}

/* The kernel goes by it when it decides how many cores to start. */
TEST(crew_cost_is_near_the_truth)
{
    size_t size = 40 << 20;
    assert_true(start(1, size, &(struct writer){0}));
    size_t free_with_one = pool_available(&rig.pool);
    stop();
    assert_true(start(MESH_MAX_CORES, size, &(struct writer){0}));
    size_t cost = crew_cost(MESH_MAX_CORES);
    assert_in_range(free_with_one - pool_available(&rig.pool), cost / 2, cost * 3 / 2);
    stop();
}

TEST(a_new_log_level_in_the_configuration_reaches_every_core)
{
    start_and_run();
    struct config changed = *crew->ops.broker->config;
    const struct config *before = crew->ops.broker->config;
    changed.observability_log_level = LOG_DEBUG;
    crew->ops.broker->config = &changed;
    rig.clock.now_ms += 100;
    run_all();
    log_debug(&crew->members[2].log, "test: a detail");
    run_all();
    assert_mentions(rig_take_log(&rig), "debug test: a detail");
    crew->ops.broker->config = before;
    stop();
}
