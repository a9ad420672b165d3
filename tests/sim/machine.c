#include "tests/sim/machine.h"

#include <assert.h>

#include "kernel/base/spares.h"

enum {
    CARD_FRAMES = 512,
    ROUNDS_PER_STEP = 64,
    MAX_ROUNDS_IN_AN_INSTANT = 100000, /* more is a core that spins */
    LONGEST_STALL_MS = 400
};

struct sim_core {
    uint64_t due_ms;
    uint64_t stalled_until_ms;
};

static struct {
    struct wire *wire;
    struct crew *crew;
    unsigned count;
    unsigned stall_percent; /* of all rounds */
    struct sim_core cores[MESH_MAX_CORES];
    size_t frame_count;
    bool link_was_full;
    uint64_t instant_ms;
    unsigned rounds_in_instant;
    unsigned served;
} machine;

static struct frame card[CARD_FRAMES];

static void wake(unsigned index)
{
    machine.cores[index].due_ms = 0;
}

static void receive(struct wire *wire, struct buffer frame)
{
    (void)wire;
    if (machine.frame_count < CARD_FRAMES) {
        card[machine.frame_count++] = frame_of(bytes_of_buffer(frame));
        wake(0);
    }
}

static void run_round(unsigned index)
{
    struct clock now = machine.wire->rig.clock;
    machine.rounds_in_instant =
        now.now_ms == machine.instant_ms ? machine.rounds_in_instant + 1 : 0;
    machine.instant_ms = now.now_ms;
    assert(machine.rounds_in_instant < MAX_ROUNDS_IN_AN_INSTANT);

    crew_begin_round(machine.crew, index, now);
    if (index == 0) {
        for (size_t i = 0; i < machine.frame_count; i++) {
            crew_receive(machine.crew, (struct buffer){card[i].data, card[i].size}, LINK_UNCHECKED);
        }
        machine.frame_count = 0;
        if (dice_percent(&machine.wire->dice, 1)) {
            crew_reseed(machine.crew);
        }
    }
    uint64_t deadline = crew_poll(machine.crew, index);
    bool sleeps = deadline > now.now_ms && crew_may_sleep(machine.crew, index);
    machine.cores[index].due_ms = sleeps ? deadline : 0;
}

static uint64_t next_round_ms(unsigned index)
{
    return max_of(machine.cores[index].due_ms, machine.cores[index].stalled_until_ms);
}

/* False if no core has anything to do now. */
static bool run_or_stall_a_core(void)
{
    struct dice *dice = &machine.wire->dice;
    uint64_t now_ms = machine.wire->rig.clock.now_ms;
    unsigned ready[MESH_MAX_CORES];
    unsigned ready_count = 0;
    for (unsigned index = 0; index < machine.count; index++) {
        ready[ready_count] = index;
        ready_count += next_round_ms(index) <= now_ms;
    }
    if (ready_count == 0) {
        return false;
    }
    unsigned index = ready[dice_below(dice, ready_count)];
    if (dice_percent(dice, machine.stall_percent)) {
        uint64_t longest_ms = dice_percent(dice, 20) ? LONGEST_STALL_MS : 10;
        machine.cores[index].stalled_until_ms = now_ms + 1 + dice_below(dice, longest_ms);
    } else {
        run_round(index);
    }
    return true;
}

static uint64_t run_cores(struct wire *wire)
{
    if (machine.link_was_full) {
        wake(0);
    }
    for (int i = 0; i < ROUNDS_PER_STEP && run_or_stall_a_core(); i++) {
    }
    machine.link_was_full = wire->link_room == 0;
    uint64_t due_ms = CLOCK_NEVER;
    for (unsigned index = 0; index < machine.count; index++) {
        due_ms = min_of(due_ms, next_round_ms(index));
    }
    return due_ms;
}

void sim_machine_start(struct wire *wire, const struct config *config, unsigned cores)
{
    struct rig *rig = &wire->rig;
    static struct blob blob;
    blob.config = *config;
    const struct crew_machine lent = {
        &rig->heap,  &rig->log, &rig->clock,  &rig->random,
        &wire->link, cores,     .wake = wake, .heritage.packed = &blob,
    };
    struct writer why = writer_counting();
    memset(&machine, 0, sizeof machine);
    machine.wire = wire;
    machine.count = cores;
    machine.stall_percent = cores > 1 ? dice_below(&wire->dice, 20) : 0;
    machine.crew = crew_start(&lent, &why);
    assert(machine.crew != NULL);
    wire->broker_receive = receive;
    wire->broker_poll = run_cores;
}

void sim_machine_stop(void)
{
    crew_stop(machine.crew);
}

void sim_machine_never_stall(void)
{
    machine.stall_percent = 0;
}

size_t sim_machine_heap_used(void)
{
    size_t used = 0;
    for (unsigned index = 0; index < machine.count; index++) {
        used += spares_aside(crew_heap(machine.crew, index));
    }
    return used;
}

unsigned sim_machine_cores_that_served(void)
{
    struct bytes log = rig_take_log(&machine.wire->rig);
    for (; log.size > 0; log = bytes_after(log, 1)) {
        machine.served += bytes_start_with(log, BYTES("has its first connection"));
    }
    return machine.served;
}
