/* scale_bench: what tests/bench/scale.py measures, as one JSON object on each line. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel/broker/broker.h"
#include "tests/bench/simulator/fleet.h"
#include "tests/unit/dice.h"

static const char usage[] = "usage: scale_bench memory COUNT CORES NAME_SIZE WILLS < BLOB\n"
                            "       scale_bench costs COUNT... < BLOB\n"
                            "       scale_bench crossing COUNT < BLOB\n";

enum {
    MAX_DEVICES = 1500000, /* the first must not outstay its keep-alive before the last is in */
    MAX_FLEETS = 8,
    BATCH = 16, /* of devices that act at once */
    JOINS_PER_MS = 4 * BATCH,
    KEEP_ALIVE_MS = FLEET_KEEP_ALIVE_S * 1000,

    IDLE_S = 20, /* long enough for a refresh of $SYS */

    ROUNDS = 21,
    MESSAGES_PER_ROUND = 10000,
    ACTIVE_DEVICES = 10000,

    /* A timer wheel's worst moment: every keep-alive ends beyond it, and so sits in one slot. */
    GREAT_TURN_MS = 1 << 3 * TIMER_SLOT_BITS,
    BEFORE_THE_TURN_MS = 2 * KEEP_ALIVE_MS,
    AFTER_THE_TURN_MS = 10 * 1000,
};

static struct bytes blob;
static struct dice dice = {1};

static size_t number_in(const char *text, size_t least, size_t most)
{
    char *end;
    size_t number = strtoul(text, &end, 10);
    if (end == text || *end != '\0' || number < least || number > most) {
        fprintf(stderr, "scale_bench: %s is not a number from %zu to %zu\n", text, least, most);
        exit(2);
    }
    return number;
}

static void populate(struct fleet *fleet, size_t count, struct stopwatch *stopwatch)
{
    while (fleet->count < count) {
        fleet_join(fleet);
        if (fleet->count % BATCH == 0 || fleet->count == count) {
            fleet_settle(fleet, stopwatch);
            fleet->stand.now.now_ms += fleet->count % JOINS_PER_MS == 0;
        }
    }
}

static struct footprint footprint_when_idle(struct fleet *fleet)
{
    fleet_idle(fleet, IDLE_S);
    return stand_footprint(&fleet->stand);
}

/* Each device has also sent a message, taken one and pinged, in case that leaves something. */
static void measure_memory(struct fleet *fleet, size_t count)
{
    struct stopwatch unused = {0};
    struct footprint before = footprint_when_idle(fleet);
    populate(fleet, count, &unused);
    for (size_t index = 0; index < count; index++) {
        fleet_command(fleet, index, count - 1 - index);
        fleet_ping(fleet, index);
        if (index % BATCH == 0 || index == count - 1) {
            fleet_settle(fleet, &unused);
        }
    }
    struct footprint after = footprint_when_idle(fleet);
    printf("{\"blocks\": %.1f, \"pages\": %.1f}\n",
           (double)(after.blocks - before.blocks) / (double)count,
           (double)(after.pages - before.pages) / (double)count);
}

/* Some of a fleet's devices. */
struct group {
    size_t count;
    size_t stride;  /* between them, unless they are listed */
    size_t *listed; /* or NULL */
};

static size_t pick(struct group group)
{
    size_t place = dice_below(&dice, group.count);
    return group.listed != NULL ? group.listed[place] : place * group.stride;
}

static int64_t time_a_message(struct fleet *fleet, struct group senders, struct group receivers)
{
    struct stopwatch stopwatch = {0};
    for (size_t sent = 1; sent <= MESSAGES_PER_ROUND; sent++) {
        fleet_command(fleet, pick(senders), pick(receivers));
        if (sent % BATCH == 0) {
            fleet_settle(fleet, &stopwatch);
        }
    }
    return stopwatch.total_ns / MESSAGES_PER_ROUND;
}

/* Each millisecond has a round without frames, and then the pings that are due. */
static void measure_ticks(struct fleet *fleet)
{
    struct stopwatch ticks = {0};
    struct stopwatch pings = {0};
    size_t pinged = 0;
    uint64_t elapsed_ms = 0;
    while (fleet->stand.now.now_ms++ < GREAT_TURN_MS + AFTER_THE_TURN_MS) {
        fleet_settle(fleet, &ticks);
        size_t due = ++elapsed_ms * fleet->count / KEEP_ALIVE_MS;
        while (pinged + BATCH <= due) {
            for (int i = 0; i < BATCH; i++) {
                fleet_ping(fleet, pinged++ % fleet->count);
            }
            fleet_settle(fleet, &pings);
        }
    }
    printf("{\"count\": %zu, \"tick\": %" PRId64 ", \"longest_tick\": %" PRId64
           ", \"ping\": %" PRId64 "}\n",
           fleet->count, ticks.total_ns / (int64_t)max_of(elapsed_ms, 1), ticks.longest_round_ns,
           pings.total_ns / (int64_t)max_of(pinged, 1));
}

/* The fleets take turns, so that other work on the machine disturbs all alike. */
static void measure_costs(char **counts, size_t fleet_count)
{
    struct fleet *fleets[MAX_FLEETS];
    for (size_t i = 0; i < fleet_count; i++) {
        size_t count = number_in(counts[i], ACTIVE_DEVICES, MAX_DEVICES);
        struct stopwatch joins = {0};
        fleets[i] = fleet_create(blob, 1, count);
        fleets[i]->stand.now.now_ms = GREAT_TURN_MS - BEFORE_THE_TURN_MS;
        populate(fleets[i], count, &joins);
        printf("{\"count\": %zu, \"join\": %" PRId64 ", \"longest_join\": %" PRId64 "}\n", count,
               joins.total_ns / (int64_t)count, joins.longest_round_ns);
        measure_ticks(fleets[i]);
    }
    for (size_t turn = 0; turn < ROUNDS * fleet_count; turn++) {
        struct fleet *fleet = fleets[turn % fleet_count];
        struct group all = {fleet->count, .stride = 1};
        struct group active = {ACTIVE_DEVICES, .stride = fleet->count / ACTIVE_DEVICES};
        int64_t among_all = time_a_message(fleet, all, all);
        time_a_message(fleet, active, active); /* brings them into the processor's caches */
        printf("{\"count\": %zu, \"among_all\": %" PRId64 ", \"among_active\": %" PRId64 "}\n",
               fleet->count, among_all, time_a_message(fleet, active, active));
    }
}

/* On two cores. The groups go by the connection's core, and then by the session's. */
static void populate_and_sort(struct fleet *fleet, size_t count, struct group groups[2][2])
{
    const struct broker *second = stand_broker(&fleet->stand, 1);
    for (size_t index = 0; index < count; index++) {
        size_t connections = second->gates[false].connections;
        size_t sessions = second->sessions.count;
        populate(fleet, index + 1, &(struct stopwatch){0});
        struct group *group = &groups[second->gates[false].connections - connections]
                                     [second->sessions.count - sessions];
        group->listed = group->listed != NULL ? group->listed : calloc(count, sizeof(size_t));
        if (group->listed == NULL) {
            give_up("there is too little memory for so many devices");
        }
        group->listed[group->count++] = index;
    }
}

static void measure_crossing(size_t count)
{
    struct fleet *alone = fleet_create(blob, 1, count);
    struct fleet *pair = fleet_create(blob, 2, count);
    static struct group groups[2][2];
    populate(alone, count, &(struct stopwatch){0});
    populate_and_sort(pair, count, groups);
    struct group senders = groups[0][0];
    for (int round = 0; round < ROUNDS; round++) {
        printf("{\"one_core\": %" PRId64, time_a_message(alone, senders, senders));
        printf(", \"same_core\": %" PRId64, time_a_message(pair, senders, senders));
        printf(", \"other_core\": %" PRId64, time_a_message(pair, senders, groups[1][1]));
        printf(", \"relayed\": %" PRId64 "}\n", time_a_message(pair, senders, groups[0][1]));
    }
}

int main(int count, char **arguments)
{
    static uint8_t room[1 << 20];
    const char *workload = count > 2 ? arguments[1] : "";
    bool is_memory = strcmp(workload, "memory") == 0 && count == 6;
    bool is_costs = strcmp(workload, "costs") == 0 && count <= 2 + MAX_FLEETS;
    if (!is_memory && !is_costs && !(strcmp(workload, "crossing") == 0 && count == 3)) {
        fputs(usage, stderr);
        return 2;
    }
    blob = bytes_at(room, fread(room, 1, sizeof room, stdin));
    if (is_memory) {
        size_t devices = number_in(arguments[2], 1, MAX_DEVICES);
        size_t name_size = number_in(arguments[4], FLEET_SHORTEST_NAME, FLEET_LONGEST_NAME);
        bool has_wills = number_in(arguments[5], 0, 1);
        struct fleet *fleet =
            fleet_create(blob, number_in(arguments[3], 1, MESH_MAX_CORES), devices);
        fleet->name_size = name_size;
        fleet->has_wills = has_wills;
        measure_memory(fleet, devices);
    } else if (is_costs) {
        measure_costs(arguments + 2, count - 2);
    } else {
        measure_crossing(number_in(arguments[2], ACTIVE_DEVICES, MAX_DEVICES));
    }
    return 0;
}
