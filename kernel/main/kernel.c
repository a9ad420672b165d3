/* Brings the machine up, lends it to the crew, and runs each core's loop. */
#include "kernel/base/history.h"
#include "kernel/base/instructions.h"
#include "kernel/base/stack_protector.h"
#include "kernel/crypto/self_test.h"
#include "kernel/main/boot_disk.h"
#include "kernel/main/configuration.h"
#include "kernel/main/console.h"
#include "kernel/main/cores.h"
#include "kernel/main/devices.h"
#include "kernel/main/diagnostic.h"
#include "kernel/main/edition.h"
#include "kernel/main/extras.h"
#include "kernel/main/storage.h"
#include "kernel/main/watchdog.h"

enum {
    FRAMES_PER_TURN = 64, /* so that a flood cannot keep timers and output waiting */
    UPKEEP_INTERVAL_MS = 60 * 1000,
    MIN_HEAP_SIZE = 16 << 20
};

static struct platform_boot boot;
static struct clock clock;
static _Atomic int64_t unix_ms_at_start; /* core 0 sets it for all */
static struct history history;
static struct log log = {
    .clock = &clock, .level = LOG_INFO, .sink = console_write_line, .history = &history};
static struct configuration configuration;
static const struct config *config;
static struct devices devices;
static struct pool pool;
static struct heap heap;
static struct crew *crew;
static struct watch *watches;
static struct block_device *disk; /* NULL if the data stays in RAM */

static struct clock read_clock(void)
{
    uint64_t now_ms = platform_now_ms();
    return clock_at(now_ms, unix_ms_at_start + (int64_t)now_ms);
}

/* The host keeps the real-time clock right, while our own count drifts and misses pauses. */
static bool set_date(void)
{
    struct date date;
    if (!platform_read_date(&date)) {
        return false;
    }
    unix_ms_at_start = date_to_unix(date) * 1000 + 500 - (int64_t)platform_now_ms();
    return true;
}

static void log_board(void)
{
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer line = writer_of(BUFFER_OF(room));
    board_describe(&line, boot.board);
    log_info(&log, "board: %.*s", BYTES_ARG(writer_bytes(&line)));
}

static void log_boot_time(void)
{
    uint64_t us = platform_us_since_entry();
    log_info(&log, "boot: %u.%u ms since the kernel's entry", (unsigned)(us / 1000),
             (unsigned)(us / 100 % 10));
}

static bool start_platform(struct writer *why)
{
    console_start_serial();
    if (!platform_start_memory(&boot, why)) {
        return false;
    }
    console_start_the_rest(&boot);
    if (boot_disk_is_trial(&boot)) {
        console_retreat_on_failure();
    }
    log_announce(&log, "urMQTT " URMQTT_VERSION "%s",
                 edition.policy.is_development_build ? ", development build" : "");
    return platform_start_time(why);
}

static bool check_date(struct writer *why)
{
    if (!set_date()) {
        return refuse(why, "the real-time clock shows no valid date, and certificates need one");
    }
    clock = read_clock();
    return true;
}

static bool check_cryptography(struct writer *why)
{
    instructions_use(instructions_present());
    if (!crypto_self_test(why)) {
        return false;
    }
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer names = writer_of(BUFFER_OF(room));
    instructions_write_names(&names, instructions_in_use);
    log_info(&log, "crypto: the known-answer tests pass, with %.*s",
             BYTES_ARG(writer_bytes(&names)));
    return true;
}

/* True if there is a configuration, and all that it takes to serve it. */
static bool start_devices(struct writer *why)
{
    bool has_date = check_date(why);
    log_board();
    if (has_date && check_cryptography(why)) {
        config = configuration_load(&configuration, boot_disk_slot(&boot), edition.policy,
                                    boot_disk_is_installed(&boot), &log, why);
    }
    return devices_start(&devices, &boot, config, &log, why) && config != NULL;
}

static bool start_heap(struct writer *why)
{
    if (edition.before_taking_heap != NULL) {
        edition.before_taking_heap(&boot, &devices.entropy.random);
    }
    if (!storage_reserve(&devices, why)) {
        return false;
    }
    size_t memory_size = configuration_memory_size(config, platform_ram_left());
    if (!cores_take_stacks(memory_size, &devices.entropy.random, &log, why)) {
        return false;
    }
    struct buffer region = platform_take_heap(csprng_u64(&devices.entropy.random));
    if (region.size < MIN_HEAP_SIZE) {
        return refuse(why, "only %zu MiB of memory are free; give the machine 64 MB or more",
                      region.size >> 20);
    }
    region.size = configuration_memory_size(config, region.size);
    pool_init(&pool, region);
    extras_lend_pool(&pool);
    heap_init(&heap, &pool, csprng_u64(&devices.entropy.random));
    heap.tag = platform_heap_tagger();
    log_info(&log, "memory: %zu MiB of heap", pool_available(&pool) >> 20);
    return true;
}

static bool seal(struct writer *why)
{
    if (edition.before_sealing != NULL) {
        edition.before_sealing(&boot, &pool);
    }
    if (!platform_seal(why)) {
        return false;
    }
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer names = writer_of(BUFFER_OF(room));
    platform_name_defences(&names);
    log_info(&log, "defences: page tables sealed and audited%s%.*s", names.size > 0 ? ", " : "",
             BYTES_ARG(writer_bytes(&names)));
    return true;
}

static void begin_round(unsigned core, struct clock now)
{
    crew_begin_round(crew, core, now);
    watch_begin_round(&watches[core], crew_log(crew, core));
}

/* CPU jitter is slow by design, and the more so where the counter is coarse. */
static void reseed(void)
{
    watch_enter(&watches[0], "reseeding");
    watch_excuse(&watches[0]);
    entropy_reseed(&devices.entropy);
    crew_reseed(crew);
    watch_enter(&watches[0], "its loop");
}

static void sleep_if_idle(unsigned core, uint64_t deadline_ms, uint64_t now_ms)
{
    deadline_ms = min_of(deadline_ms, watch_due_ms(&watches[core]));
    if (edition.in_each_round != NULL) {
        deadline_ms = min_of(deadline_ms, edition.in_each_round(core));
    }
    if (deadline_ms > now_ms && crew_may_sleep(crew, core)) {
        platform_sleep_until(deadline_ms);
    }
}

static _Noreturn void serve_on_other_core(unsigned core)
{
    if (disk != NULL && core == cores_count() - 1) {
        storage_move_here(crew_log(crew, core));
    }
    if (edition.before_looping != NULL) {
        edition.before_looping(&boot, core, crew_heap(crew, core));
    }
    watchdog_start(core);
    for (;;) {
        struct clock now = read_clock();
        begin_round(core, now);
        sleep_if_idle(core, crew_poll(crew, core), now.now_ms);
    }
}

static _Noreturn void serve_on_first_core(void)
{
    if (edition.before_looping != NULL) {
        edition.before_looping(&boot, 0, &heap);
    }
    uint64_t upkeep_ms = clock.now_ms + UPKEEP_INTERVAL_MS;
    watchdog_start(0);
    for (;;) {
        begin_round(0, read_clock());
        if (clock.now_ms >= upkeep_ms) {
            upkeep_ms = clock.now_ms + UPKEEP_INTERVAL_MS;
            reseed();
            set_date();
        }
        struct virtio_net_frame frame;
        for (int i = 0; i < FRAMES_PER_TURN && virtio_net_receive(&devices.card, &frame); i++) {
            crew_receive(crew, frame.content, frame.checksum);
        }
        uint64_t deadline_ms = min_of(crew_poll(crew, 0), upkeep_ms);
        if (crew_wants_restart(crew)) {
            platform_reset_after(0);
        }
        watch_enter(&watches[0], "the devices");
        sleep_if_idle(0, min_of(deadline_ms, devices_poll(&devices)), clock.now_ms);
    }
}

static _Noreturn void run_broker(size_t index __attribute__((unused)))
{
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer why = writer_of(BUFFER_OF(room));
    watches = watchdog_prepare(config, &pool);
    struct crew_machine machine = {
        .heap = &heap,
        .log = &log,
        .clock = &clock,
        .random = &devices.entropy.random,
        .link = &devices.card.link,
        .count = cores_count(),
        .wake = cores_wake,
        .watches = watches,
        .before_ready = log_boot_time,
        .heritage = {.packed = &configuration.blob, .policy = edition.policy},
        .diagnosis = diagnostic_run(&devices, &heap, &clock, read_clock),
    };
    if (edition.before_serving != NULL) {
        edition.before_serving(&boot, &machine);
    }
    if (!boot_disk_choose(&devices, &heap, &clock, read_clock, &machine.heritage, &disk, &why) ||
        (disk != NULL && !storage_lend(disk, &machine, &why))) {
        console_refuse(writer_bytes(&why));
    }
    clock = read_clock();
    configuration_settle(&configuration, &machine.heritage, &log);
    crew = crew_start(&machine, &why);
    if (crew == NULL || (disk != NULL && !storage_open(crew, read_clock, &why))) {
        console_refuse(writer_bytes(&why));
    }
    cores_release(serve_on_other_core);
    serve_on_first_core();
}

void kernel_main(void)
{
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer why = writer_of(BUFFER_OF(room));
    if (!start_platform(&why) || !start_devices(&why) || !start_heap(&why) || !seal(&why)) {
        console_refuse(writer_bytes(&why));
    }

    /* Only here, where no function that saw the old value will return. Its zero stops strings. */
    __stack_chk_guard = csprng_u64(&devices.entropy.random) << 8;

    cores_start(&log);
    cores_enter(run_broker);
}
