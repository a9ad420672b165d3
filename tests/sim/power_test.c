/*
 * The whole promise: the power fails again and again under a broker with its real store, tearing
 * and reordering what was not flushed, and each boot has another number of cores. Still every QoS 2
 * message reaches every subscriber once and in order, and all that was acknowledged is retained and
 * in the journal.
 */
#include <stdio.h>

#include "kernel/arch/hosted/hosted_task.h"
#include "kernel/database/in_process/in_process.h"
#include "kernel/store/journal_reader.h"
#include "kernel/store/store.h"
#include "tests/sim/peers.h"
#include "tests/sim/test_volume.h"
#include "tests/sim/wire.h"
#include "tests/unit/test.h"

enum {
    PRESENT = WATCHER, /* a will does not outlast the power */
    LONGEST_UPTIME_STEPS = 60,
    STEP_MS = 20
};

static struct power_disk power;
static struct disk slow_disk; /* the same, but the cores go on while it works */
static struct task *task;
static struct in_process_sandbox *sandbox;
static struct store *store;
static struct broker *brokers[RIG_MAX_CORES];
static struct dice dice;
static uint64_t elapsed_ms;
static uint64_t cuts;

static void take_a_while(void)
{
    while (!power.is_off && dice_percent(&dice, 50)) {
        task->yield(task);
    }
}

static bool read_slowly(struct disk *disk __attribute__((unused)), uint64_t offset,
                        struct buffer out)
{
    return power.disk.read(&power.disk, offset, out);
}

static bool write_slowly(struct disk *disk __attribute__((unused)), uint64_t offset,
                         struct bytes data)
{
    take_a_while();
    return power.disk.write(&power.disk, offset, data);
}

static bool flush_slowly(struct disk *disk __attribute__((unused)))
{
    take_a_while();
    return power.disk.flush(&power.disk);
}

static bool discard_slowly(struct disk *disk __attribute__((unused)), uint64_t offset,
                           uint64_t size)
{
    return power.disk.discard(&power.disk, offset, size);
}

static bool poll_store(void)
{
    return store_poll(store) <= test.rig.clock.now_ms;
}

static void shut_down(void)
{
    store_stop(store);
    while (store_state(store) == STORE_OPEN) {
        store_poll(store);
    }
    store_destroy(store);
    hosted_task_destroy(task);
    broker_rig_destroy(&test);
    power_disk_reboot(&power);
}

/* False if the power failed meanwhile. */
static bool try_to_boot(uint64_t seed, uint64_t uptime_steps)
{
    static const struct bytes telemetry = BYTES_INIT("fleet/n/+");
    broker_rig_init_with_disk(&test, 1 + dice_below(&dice, 5));
    test.dice = (struct dice){dice_roll(&dice)};
    test.rig.clock.unix_s += (int64_t)elapsed_ms / 1000;
    test.poll_store = poll_store;
    peers_configure(&test.config, &(struct dice){seed});
    test.config.limits_slow_subscriber_timeout_s = 3600;
    test.config.limits_connect_timeout_s = 600;
    test.config.storage_telemetry_topics = (struct config_list){&telemetry, 1};
    test.config.storage_backup_interval_min = 1;
    for (unsigned core = 0; core < test.core_count; core++) {
        brokers[core] = &test.cores[core].broker;
    }
    power.cut_step = uptime_steps > 0 ? power.steps + uptime_steps : 0;
    slow_disk =
        (struct disk){power.disk.geometry, read_slowly, write_slowly, flush_slowly, discard_slowly};
    task = hosted_task_create(NULL, NULL);
    store = store_create(&(struct store_machine){brokers, task, &slow_disk, &sandbox->sandbox});
    while (store_state(store) == STORE_OPENING) {
        store_poll(store);
    }
    if (!power.is_off) {
        assert_bytes_equal(store_refusal(store), BYTES(""));
    }
    return !power.is_off;
}

static void check_retained(void)
{
    struct retained *retained = &brokers[brokers[0]->serving_count - 1]->retained;
    for (unsigned writer = 0; writer < WRITERS; writer++) {
        char topic[] = "fleet/r/0";
        topic[8] = (char)('0' + writer);
        struct retained_walk walk = retained_walk_begin(retained);
        struct message *found = NULL;
        retained_walk_step(retained, &walk, bytes_of_string(topic), &found);
        assert_true((found != NULL ? message_payload(found).data[0] : 0) >=
                    peers[writer].last_retained);
    }
}

static void boot(uint64_t seed, uint64_t uptime_steps)
{
    while (!try_to_boot(seed, uptime_steps)) {
        shut_down();
        cuts++;
        uptime_steps = 1 + dice_below(&dice, LONGEST_UPTIME_STEPS);
    }
    check_retained();
}

static void check_journal(void)
{
    static bool seen[WRITERS][MESSAGES + 1];
    memset(seen, 0, sizeof seen);
    rig_init(&test.rig, 32 << 20);
    struct volume *volume = test_volume_open(&power, &test.rig.heap);
    struct writer why = writer_counting();
    struct journal *journal = journal_open(
        &(struct journal_machine){&test.config, &test.rig.heap, &test.rig.log, &test.rig.clock,
                                  volume_region(volume, REGION_JOURNAL), volume_id(volume), 1},
        &why);
    struct journal_reader *reader = journal_reader_open(journal, JOURNAL_EVERYTHING);
    struct journal_record record;
    for (enum journal_outcome outcome; (outcome = journal_read(reader, &record)) != JOURNAL_END;) {
        if (outcome != JOURNAL_BUSY) {
            assert_int_equal(outcome, JOURNAL_RECORD);
            seen[record.topic.data[8] - '0'][record.payload.data[0]] = true;
        }
    }
    for (unsigned writer = 0; writer < WRITERS; writer++) {
        for (unsigned number = 1; number <= MESSAGES; number++) {
            assert_int_equal(seen[writer][number], number % 3 != 0);
        }
    }
    journal_reader_close(reader);
    journal_close(journal);
    volume_close(volume);
    rig_destroy(&test.rig);
}

static void set_up(uint64_t seed)
{
    dice = (struct dice){seed};
    elapsed_ms = 0;
    power_disk_init(&power, DISK_MIN_SIZE, 2 * DISK_MIN_SIZE, seed);
    rig_init(&test.rig, 32 << 20);
    test_volume_format(&power, &test.rig.heap);
    rig_destroy(&test.rig);
    peers_init(seed);
    boot(seed, seed); /* so that the seeds cut the very first boot at each of its steps */
    power.cut_step = 0;
    peers_dial(PRESENT);
    for (size_t i = WRITERS; i < PRESENT; i++) {
        peer_subscribe(&peers[i]);
    }
    peers_settle();
    power.cut_step = power.steps + seed;
}

static void scenario(uint64_t seed)
{
    set_up(seed);
    for (unsigned step = 0; !peers_are_done() || power.is_off; step++) {
        assert_true(step < 5000000);
        if (power.is_off) {
            shut_down();
            cuts++;
            power.disk.geometry.size += dice_percent(&dice, 3) ? 8 << 20 : 0;
            boot(seed, 1 + dice_below(&dice, LONGEST_UPTIME_STEPS));
            test.lag_percent = dice_below(&dice, 70);
            test.hurry_percent = seed % 2 * dice_below(&dice, 30);
            peers_dial(PRESENT);
        }
        peers_step(PRESENT);
        elapsed_ms += STEP_MS;
        test.rig.clock.now_ms += STEP_MS;
    }
    power.cut_step = 0;
    test.hurry_percent = 0;
    broker_rig_wait(&test, 1);
    peers_settle();
    peers_check_end();
    shut_down();
    check_journal();
    power_disk_destroy(&power);
}

TEST(no_acknowledged_message_is_lost_or_doubled)
{
    sandbox = in_process_sandbox_create(8 << 20);
    for_each_seed(24, scenario);
    in_process_sandbox_destroy(sandbox);
    printf("%llu power cuts\n", (unsigned long long)cuts);
    assert_true(cuts > 0);
}
