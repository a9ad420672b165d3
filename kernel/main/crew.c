#include <assert.h>

#include "kernel/main/crew_state.h"
#include "kernel/ops/timekeeper.h"
#include "kernel/store/store.h"

enum {
    /* Of a lane for frames. All those lanes together take one part in so many of the memory. */
    MIN_LANE_CAPACITY = 16 << 10,
    MAX_LANE_CAPACITY = 1 << 20,
    LANES_MEMORY_SHARE = 16,

    REPORTS_CAPACITY = 8 << 10,
    IDLE_STACK_SIZE = 256 << 10 /* about what core_start() takes from the pool */
};

static size_t lane_room_size(unsigned count, size_t capacity)
{
    return count * (2 * capacity + REPORTS_CAPACITY + 3 * LANE_OVERHANG);
}

size_t crew_cost(unsigned count)
{
    return count == 1 ? 0
                      : fabric_size(count) + lane_room_size(count, MIN_LANE_CAPACITY) +
                            (count - 1) * (sizeof(struct member) + IDLE_STACK_SIZE);
}

static uint8_t *carve_lane(struct lane *lane, uint8_t *room, size_t capacity)
{
    lane_init(lane, (struct buffer){room, capacity + LANE_OVERHANG});
    return room + capacity + LANE_OVERHANG;
}

static bool make_lanes(struct crew *crew)
{
    const struct crew_machine *machine = &crew->machine;
    size_t budget = heap_available(machine->heap) / LANES_MEMORY_SHARE;
    size_t capacity = MAX_LANE_CAPACITY;
    while (capacity > MIN_LANE_CAPACITY && lane_room_size(machine->count, capacity) > budget) {
        capacity /= 2;
    }
    crew->lane_room = heap_allocate_pages(machine->heap, lane_room_size(machine->count, capacity));
    uint8_t *room = crew->lane_room;
    for (unsigned index = 0; room != NULL && index < machine->count; index++) {
        struct member *member = &crew->members[index];
        room = carve_lane(&member->inward, room, capacity);
        room = carve_lane(&member->outward, room, capacity);
        room = carve_lane(&member->reports, room, REPORTS_CAPACITY);
    }
    return room != NULL;
}

static bool make_steering(struct crew *crew, const struct config *config)
{
    crew->steering = heap_allocate(crew->machine.heap, sizeof *crew->steering);
    if (crew->steering == NULL) {
        return false;
    }
    uint8_t key[STEERING_KEY_SIZE];
    csprng_fill(crew->machine.random, BUFFER_OF(key));
    steering_init(crew->steering, key,
                  broker_serving_count(crew->machine.count, crew->machine.disk != NULL),
                  config->limits_max_connections_per_ip != 0);
    wipe(key, sizeof key);
    return true;
}

static struct core_machine equip(struct crew *crew, struct member *member)
{
    const struct crew_machine *first = &crew->machine;
    if (member == crew->members) {
        return (struct core_machine){first->heap, first->log, first->clock, first->random,
                                     .link = first->link};
    }
    heap_init(&member->heap, first->heap->pool, csprng_u64(first->random));
    member->heap.tag = first->heap->tag;
    member->clock = *first->clock;
    uint8_t seed[CSPRNG_SEED_SIZE];
    csprng_fill(first->random, BUFFER_OF(seed));
    csprng_mix(&member->random, BYTES_OF(seed));
    wipe(seed, sizeof seed);
    spoke_init(member);
    return (struct core_machine){&member->heap, &member->log, &member->clock, &member->random,
                                 .link = &member->link};
}

static bool start_cores(struct crew *crew, const struct config *config, struct writer *why)
{
    uint8_t common_seed[CSPRNG_SEED_SIZE];
    csprng_fill(crew->machine.random, BUFFER_OF(common_seed));
    bool has_all = true;
    for (unsigned index = 0; has_all && index < crew->machine.count; index++) {
        struct member *member = &crew->members[index];
        member->crew = crew;
        member->port = &crew->fabric.ports[index];
        struct core_machine machine = equip(crew, member);
        machine.mesh = &member->port->mesh;
        machine.watch = crew->machine.watches != NULL ? &crew->machine.watches[index] : NULL;
        machine.common_seed = common_seed;
        machine.has_disk = crew->machine.disk != NULL;

        member->log.level = LOG_ANNOUNCEMENT; /* it would only say again what core 0 has said */
        member->core = core_start(&machine, config, why);
        member->log.level = crew->machine.log->level;
        has_all = member->core != NULL;
    }
    wipe(common_seed, sizeof common_seed);
    return has_all;
}

static const char lack[] = "there is too little memory to start; give the machine more";

static bool start_ops(struct crew *crew, struct writer *why)
{
    struct core *core = crew->members[0].core;
    crew->ops.broker = core_broker(core);
    crew->ops.net = core_net(core);
    core_run_ops(core, &crew->ops);
    return ops_start(&crew->ops) || refuse(why, lack);
}

static void begin_all_rounds(struct crew *crew)
{
    for (unsigned index = 0; index < crew->machine.count; index++) {
        crew_begin_round(crew, index, crew->lone_time);
    }
}

static void hear_floor(struct floor_listener *listener)
{
    struct crew *crew = CONTAINER_OF(listener, struct crew, floor_listener);
    timekeeper_hear_store(crew->ops.timekeeper);
    begin_all_rounds(crew);
}

static bool start_store(struct crew *crew, const struct config *config, struct writer *why)
{
    const struct crew_machine *machine = &crew->machine;
    if (!store_is_wanted(config, machine->disk != NULL)) {
        return true;
    }
    for (unsigned index = 0; index < machine->count; index++) {
        crew->brokers[index] = core_broker(crew->members[index].core);
    }
    crew->floor_listener.hear = hear_floor;
    crew->brokers[0]->ledger.floor_listener = &crew->floor_listener;
    crew->brokers[machine->count - 1]->ledger.is_on_trial = machine->heritage.slots.is_trial;
    crew->store = store_create(
        &(struct store_machine){crew->brokers, machine->task, machine->disk, machine->sandbox});
    if (crew->store == NULL) {
        return refuse(why, lack);
    }
    core_run_store(crew->members[machine->count - 1].core, crew->store);
    return machine->disk != NULL || crew_open_store(crew, *machine->clock, why) == CREW_OPEN;
}

struct crew *crew_start(const struct crew_machine *machine, struct writer *why)
{
    struct crew *crew =
        heap_allocate_pages(machine->heap, sizeof *crew + machine->count * sizeof *crew->members);
    if (crew == NULL) {
        write_string(why, lack);
        return NULL;
    }
    crew->machine = *machine;
    crew->ops = (struct ops){machine->heap, machine->heritage, machine->diagnosis,
                             .take_step = core_take_step};
    const struct config *config = ops_prepare(&crew->ops, machine->random);
    bool has_memory = config != NULL &&
                      fabric_init(&crew->fabric, machine->heap, machine->count, machine->wake) &&
                      (machine->count == 1 || (make_lanes(crew) && make_steering(crew, config)));
    if (has_memory ? start_cores(crew, config, why) && start_ops(crew, why) &&
                         start_store(crew, config, why)
                   : refuse(why, lack)) {
        return crew;
    }
    crew_stop(crew);
    return NULL;
}

const struct clock *crew_store_clock(const struct crew *crew)
{
    return crew->brokers[crew->machine.count - 1]->clock;
}

/* One core stands in for all, so the store's lines can go straight to the console. */
static enum store_state poll_store_alone(struct crew *crew, struct clock now)
{
    crew->lone_time = now;
    begin_all_rounds(crew);
    struct member *last = &crew->members[crew->machine.count - 1];
    store_poll(crew->store);
    if (last != crew->members) {
        hub_drain(crew, last);
    }
    return store_state(crew->store);
}

enum crew_opening crew_open_store(struct crew *crew, struct clock now, struct writer *why)
{
    enum store_state state = poll_store_alone(crew, now);
    if (state == STORE_REFUSED) {
        write_bytes(why, store_refusal(crew->store));
        return CREW_REFUSED;
    }
    return state == STORE_OPENING ? CREW_OPENING : CREW_OPEN;
}

/* What a core has taken from a client may still be on its way to the store. */
static void deliver_letters(struct crew *crew)
{
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (unsigned index = 0; index < crew->machine.count; index++) {
            is_busy |= broker_pass_letters(core_broker(crew->members[index].core));
        }
    }
}

bool crew_close_store(struct crew *crew, struct clock now)
{
    if (crew->store == NULL) {
        return false;
    }
    deliver_letters(crew);
    store_stop(crew->store);
    enum store_state state = poll_store_alone(crew, now);
    return state == STORE_OPENING || state == STORE_OPEN;
}

void crew_begin_round(struct crew *crew, unsigned index, struct clock now)
{
    struct member *member = &crew->members[index];
    *(index == 0 ? crew->machine.clock : &member->clock) =
        timekeeper_correct(crew->ops.timekeeper, now);
    fabric_begin_round(member->port);
}

void crew_receive(struct crew *crew, struct buffer frame, enum link_checksum checksum)
{
    if (crew->machine.count == 1) {
        core_receive(crew->members[0].core, frame, checksum);
    } else {
        hub_steer(crew, frame, checksum);
    }
}

uint64_t crew_poll(struct crew *crew, unsigned index)
{
    if (index > 0) {
        return spoke_poll(&crew->members[index]);
    }
    struct core *core = crew->members[0].core;
    uint64_t deadline = crew->machine.count == 1 ? core_poll(core) : hub_poll(crew);
    if (!crew->was_ready && net_is_ready(core_net(core)) && hub_has_everyone(crew)) {
        crew->was_ready = true;
        if (crew->machine.before_ready != NULL) {
            crew->machine.before_ready();
        }
        log_announce(crew->machine.log, "URMQTT READY");
    }
    return deadline;
}

bool crew_wants_restart(const struct crew *crew)
{
    return crew->ops.restart_at_ms != 0 && crew->ops.restart_at_ms <= crew->machine.clock->now_ms;
}

bool crew_may_sleep(struct crew *crew, unsigned index)
{
    if (index > 0) {
        return spoke_may_sleep(&crew->members[index]);
    }
    return crew->machine.count == 1 || hub_may_sleep(crew);
}

void crew_reseed(struct crew *crew)
{
    for (unsigned index = 1; index < crew->machine.count; index++) {
        crew->members[index].is_owed_a_seed = true;
    }
}

struct log *crew_log(struct crew *crew, unsigned index)
{
    return index == 0 ? crew->machine.log : &crew->members[index].log;
}

struct heap *crew_heap(struct crew *crew, unsigned index)
{
    return index == 0 ? crew->machine.heap : &crew->members[index].heap;
}

/* Core 0 comes last, because the others' resets leave through its stack. */
static void halt_cores(struct crew *crew, unsigned started)
{
    for (unsigned index = started; index-- > 0;) {
        core_halt(crew->members[index].core);
        if (index > 0) {
            hub_drain(crew, &crew->members[index]);
        }
    }
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (unsigned index = 0; index < started; index++) {
            is_busy |= core_settle(crew->members[index].core);
        }
    }
}

void crew_stop(struct crew *crew)
{
    unsigned started = 0;
    while (started < crew->machine.count && crew->members[started].core != NULL) {
        started++;
    }
    while (crew->machine.disk == NULL && crew_close_store(crew, *crew->machine.clock)) {
    }
    if (crew->store != NULL) {
        store_destroy(crew->store);
    }
    crew->is_stopping = true;
    ops_halt(&crew->ops);
    halt_cores(crew, started);
    ops_destroy(&crew->ops);
    for (unsigned index = 0; index < started; index++) {
        struct member *member = &crew->members[index];
        core_destroy(member->core);
        if (index > 0) {
            assert(member->heap.blocks == 0);
            heap_trim(&member->heap);
        }
    }
    struct heap *heap = crew->machine.heap;
    heap_free(heap, crew->steering);
    heap_free(heap, crew->lane_room);
    fabric_destroy(&crew->fabric, heap);
    heap_free(heap, crew);
}
