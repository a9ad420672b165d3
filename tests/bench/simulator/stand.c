#include "tests/bench/simulator/stand.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "kernel/base/spares.h"
#include "kernel/main/crew_state.h"

enum {
    CALIBRATION_READINGS = 10000
};

static struct stand *running;
static int64_t reading_ns; /* what a look at the clock costs */

void give_up(const char *why)
{
    fprintf(stderr, "scale_bench: %s\n", why);
    exit(1);
}

static int64_t processor_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void calibrate(void)
{
    reading_ns = INT64_MAX;
    for (int i = 0; i < CALIBRATION_READINGS; i++) {
        int64_t before = processor_ns();
        reading_ns = (int64_t)min_of(reading_ns, processor_ns() - before);
    }
}

/* In large pages, as in the kernel, and present, so that Linux's page faults are not timed. */
static struct buffer take_memory(size_t size)
{
    uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        give_up("there is too little memory for so many devices");
    }
    madvise(memory, size, MADV_HUGEPAGE);
    return (struct buffer){memset(memory, 0, size), size};
}

static void wake(unsigned core)
{
    running->due_ms[core] = 0;
}

static uint8_t *reserve_frame(struct link *link)
{
    struct frames *outward = &CONTAINER_OF(link, struct stand, link)->outward;
    return outward->count < STAND_MAX_FRAMES ? outward->each[outward->count].data : NULL;
}

static void send_frame(struct link *link, size_t size)
{
    struct frames *outward = &CONTAINER_OF(link, struct stand, link)->outward;
    outward->each[outward->count++].size = size;
}

static void show_if_unusual(struct log *log, struct bytes line)
{
    (void)log;
    if (memmem(line.data, line.size, "Z warning ", 10) != NULL) {
        fprintf(stderr, "%.*s\n", BYTES_ARG(line));
    }
}

void stand_start(struct stand *stand, struct bytes blob, unsigned core_count, size_t memory_size)
{
    if (running == NULL) {
        calibrate();
    }
    running = stand;
    stand->core_count = core_count;
    stand->clock = stand->now;
    stand->log =
        (struct log){.clock = &stand->clock, .sink = show_if_unusual, .history = &stand->history};
    stand->link = (struct link){.reserve = reserve_frame, .send = send_frame};
    memcpy(stand->link.address, BROKER_STATION, LINK_ADDRESS_SIZE);
    csprng_mix(&stand->random, BYTES("the same seed for every run of a benchmark"));
    pool_init(&stand->pool, take_memory(memory_size));
    heap_init(&stand->heap, &stand->pool, csprng_u64(&stand->random));

    const struct crew_machine machine = {
        .heap = &stand->heap,
        .log = &stand->log,
        .clock = &stand->clock,
        .random = &stand->random,
        .link = &stand->link,
        .count = core_count,
        .wake = wake,
        .heritage.packed = &stand->configuration.blob,
    };
    char reason[LOG_MAX_LINE_SIZE] = {0};
    struct writer why = writer_of((struct buffer){(uint8_t *)reason, sizeof reason - 1});
    const struct config *config = configuration_load(
        &stand->configuration, blob, machine.heritage.policy, false, &stand->log, &why);
    stand->crew = config != NULL ? crew_start(&machine, &why) : NULL;
    if (stand->crew == NULL) {
        give_up(reason);
    }
}

static void run_round(struct stand *stand, unsigned core, struct stopwatch *stopwatch)
{
    int64_t began_ns = processor_ns();
    crew_begin_round(stand->crew, core, stand->now);
    if (core == 0) {
        for (size_t i = 0; i < stand->inward.count; i++) {
            struct frame *frame = &stand->inward.each[i];
            crew_receive(stand->crew, (struct buffer){frame->data, frame->size}, LINK_UNCHECKED);
        }
        stand->inward.count = 0;
    }
    uint64_t deadline_ms = crew_poll(stand->crew, core);
    bool sleeps = deadline_ms > stand->now.now_ms && crew_may_sleep(stand->crew, core);
    stand->due_ms[core] = sleeps ? deadline_ms : 0;

    int64_t took_ns = processor_ns() - began_ns - reading_ns;
    stopwatch->total_ns += took_ns;
    if (took_ns > stopwatch->longest_round_ns) {
        stopwatch->longest_round_ns = took_ns;
    }
}

void stand_run(struct stand *stand, struct stopwatch *stopwatch)
{
    running = stand;
    wake(0);
    for (bool has_run = true; has_run;) {
        has_run = false;
        for (unsigned core = 0; core < stand->core_count; core++) {
            if (stand->due_ms[core] <= stand->now.now_ms) {
                run_round(stand, core, stopwatch);
                has_run = true;
            }
        }
    }
}

struct broker *stand_broker(struct stand *stand, unsigned core)
{
    return core_broker(stand->crew->members[core].core);
}

struct footprint stand_footprint(struct stand *stand)
{
    struct footprint footprint = {0};
    for (unsigned core = 0; core < stand->core_count; core++) {
        struct heap *heap = crew_heap(stand->crew, core);
        spares_release(heap);
        heap_trim(heap);
        footprint.blocks += heap->used;
    }
    size_t pages = stand->pool.page_count - pool_available(&stand->pool) / POOL_PAGE_SIZE;
    footprint.pages = pages * (POOL_PAGE_SIZE + sizeof(struct pool_run));
    return footprint;
}
