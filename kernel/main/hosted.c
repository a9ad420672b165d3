/* urmqtt-hosted: the kernel's stack as a Linux process, with a TAP device for a network card. */
#include <assert.h>
#include <getopt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cfgformat/image.h"
#include "kernel/arch/hosted/process.h"
#include "kernel/arch/hosted/tap.h"
#include "kernel/arch/hosted/thread_ticker.h"
#include "kernel/base/history.h"
#include "kernel/base/watch.h"
#include "kernel/crypto/csprng.h"
#include "kernel/crypto/self_test.h"
#include "kernel/main/configuration.h"
#include "kernel/main/crew.h"
#include "kernel/main/hosted_disk.h"
#include "kernel/main/hosted_storage.h"

enum {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE,

    FRAMES_PER_ROUND = 256, /* so that a flood cannot hold up timers and answers */
    BUSY_FRAMES = 6,        /* more in one round than a question and its answer bring */
    GATHERING_US = 150,
};

static const char usage[] =
    "usage: urmqtt-hosted IMAGE --tap NAME [--cores N] [--disk FILE]\n"
    "\n"
    "Runs the broker that IMAGE configures as a Linux process, until SIGTERM or SIGINT.\n"
    "\n"
    "  IMAGE        an ISO from `urmqtt-config pack`, or a bare configuration blob\n"
    "  --tap NAME   the TAP device to serve on, which must exist\n"
    "  --cores N    serve in N threads, from 1 to 64; the default is 1\n"
    "  --disk FILE  keep the data there: on an installed disk, or in a file of zeros, as from\n"
    "               `truncate -s 1G FILE`; without it, all is in RAM\n"
    "  --help       print this\n"
    "  --version    print the version\n";

struct options {
    const char *path;
    const char *tap_name;
    const char *disk_path;
    unsigned cores;
};

struct thread {
    pthread_t id;
    struct bell bell;
    struct thread_ticker ticker;
};

static struct {
    struct watch watches[MESH_MAX_CORES];
    struct tap tap;
    struct link link;
    struct pool pool;
    struct heap heap;
    struct clock clock;
    struct log log;
    struct history history;
    struct csprng random;
    struct configuration configuration;
    uint8_t outgoing[LINK_MAX_FRAME_SIZE];
    uint8_t incoming[LINK_MAX_FRAME_SIZE];
    uint8_t image[IMAGE_MAX_SIZE];

    struct hosted_disk choice;
    struct hosted_storage storage;
    struct crew *crew;
    struct thread threads[MESH_MAX_CORES]; /* the first is the process's own */
    unsigned thread_count;
    char **arguments;
    atomic_bool is_stopping;
    bool wants_restart;
} hosted;

static uint8_t *reserve_frame(struct link *link)
{
    (void)link;
    return hosted.outgoing;
}

static void send_frame(struct link *link, size_t size)
{
    (void)link;
    tap_write(&hosted.tap, bytes_at(hosted.outgoing, size));
}

static void print_line(struct log *log, struct bytes line)
{
    (void)log;
    printf("%.*s\n", BYTES_ARG(line));
}

static struct clock read_clock(void)
{
    return clock_at(process_uptime_ms(), process_unix_ms());
}

static void wake(unsigned core)
{
    bell_ring(&hosted.threads[core].bell);
}

/* As abrupt as a machine's reset, and safe in a signal handler. */
static void reset(struct bytes why)
{
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer line = writer_of(BUFFER_OF(room));
    write_format(&line, "%.*s; restarting\n", BYTES_ARG(why));
    (void)!write(STDOUT_FILENO, room, line.size);
    pid_t child = hosted.storage.sandbox.child;
    if (child != 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    execv("/proc/self/exe", hosted.arguments);
    _exit(EXIT_FAILED);
}

static void tick(struct thread_ticker *ticker)
{
    const struct thread *thread = CONTAINER_OF(ticker, struct thread, ticker);
    watch_tick(&hosted.watches[thread - hosted.threads], false);
}

/* No thread checks on another: none can shut its ticks out, and one that waits is not stuck. */
static struct watch *prepare_watches(const struct config *config, unsigned count)
{
    for (unsigned core = 0; core < count; core++) {
        watch_init(&hosted.watches[core],
                   &(struct watch_setting){config, core, &hosted.pool, .reset = reset});
        hosted.threads[core].ticker = (struct thread_ticker){WATCH_TICK_MS, .tick = tick};
    }
    return hosted.watches;
}

static void start_ticks(unsigned core)
{
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer why = writer_of(BUFFER_OF(room));
    if (!thread_ticker_start(&hosted.threads[core].ticker, &why)) {
        log_error(crew_log(hosted.crew, core), "watchdog: core %u is not watched: %.*s", core,
                  BYTES_ARG(writer_bytes(&why)));
    }
}

static bool open_bells(unsigned count, struct writer *why)
{
    for (unsigned core = 0; core < count; core++) {
        if (!bell_open(&hosted.threads[core].bell, why)) {
            return false;
        }
    }
    return true;
}

static bool lend_disk(const struct options *options, const struct config *config,
                      struct crew_machine *machine, struct writer *why)
{
    hosted.choice = (struct hosted_disk){.path = options->disk_path,
                                         .config = config,
                                         .heap = &hosted.heap,
                                         .log = &hosted.log,
                                         .random = &hosted.random};
    hosted.storage.bell = &hosted.threads[options->cores - 1].bell;
    hosted.storage.read_clock = read_clock;
    return hosted_disk_choose(&hosted.choice, why) &&
           (hosted.choice.disk == NULL ||
            (heritage_read(&machine->heritage, hosted.choice.disk, &hosted.heap, BYTES(""), why) &&
             hosted_storage_lend(&hosted.storage, hosted.choice.disk, config, machine, why)));
}

static bool start_crew(const struct options *options, struct writer *why)
{
    struct buffer image = BUFFER_OF(hosted.image);
    struct bytes slot;
    struct buffer memory;
    uint8_t seed[CSPRNG_SEED_SIZE];
    if (!crypto_self_test(why) || !process_read_file(options->path, &image, why) ||
        !image_find_slot(bytes_of_buffer(image), &slot, why) ||
        !tap_open(&hosted.tap, options->tap_name, why) || !process_map_memory(&memory, why) ||
        !open_bells(options->cores, why) || !process_get_entropy(BUFFER_OF(seed), why)) {
        return false;
    }
    csprng_mix(&hosted.random, BYTES_OF(seed));
    wipe(seed, sizeof seed);
    const struct configuration_policy policy = {.is_development_build = true};
    const struct config *config = configuration_load(&hosted.configuration, slot, policy,
                                                     options->disk_path != NULL, &hosted.log, why);
    if (config == NULL) {
        return false;
    }
    memory.size = configuration_memory_size(config, memory.size);
    pool_init(&hosted.pool, memory);
    heap_init(&hosted.heap, &hosted.pool, csprng_u64(&hosted.random));
    hosted.link =
        (struct link){.finishes_checksums = true, .reserve = reserve_frame, .send = send_frame};
    memcpy(hosted.link.address, hosted.tap.address, LINK_ADDRESS_SIZE);

    struct crew_machine machine = {
        .heap = &hosted.heap,
        .log = &hosted.log,
        .clock = &hosted.clock,
        .random = &hosted.random,
        .link = &hosted.link,
        .count = options->cores,
        .wake = wake,
        .watches = prepare_watches(config, options->cores),
        .heritage = {.packed = &hosted.configuration.blob, .policy = policy},
    };
    if (!lend_disk(options, config, &machine, why)) {
        return false;
    }
    configuration_settle(&hosted.configuration, &machine.heritage, &hosted.log);
    hosted.crew = crew_start(&machine, why);
    return hosted.crew != NULL &&
           (machine.disk == NULL || hosted_storage_open(&hosted.storage, hosted.crew, why));
}

static void begin_round(unsigned core, struct clock now)
{
    crew_begin_round(hosted.crew, core, now);
    watch_begin_round(&hosted.watches[core], crew_log(hosted.crew, core));
}

/* Ends the round, and returns until when the core may sleep; 0 if it may not. */
static uint64_t poll_core(unsigned core, uint64_t now_ms)
{
    uint64_t deadline_ms = crew_poll(hosted.crew, core);
    deadline_ms = min_of(deadline_ms, watch_due_ms(&hosted.watches[core]));
    return deadline_ms > now_ms && crew_may_sleep(hosted.crew, core) ? deadline_ms : 0;
}

static void *serve_on_other_core(void *argument)
{
    struct thread *thread = argument;
    unsigned core = thread - hosted.threads;
    start_ticks(core);
    for (bool goes_on = true; goes_on && !hosted.is_stopping;) {
        struct clock now = read_clock();
        begin_round(core, now);
        uint64_t deadline_ms = poll_core(core, now.now_ms);
        goes_on = deadline_ms == 0 || process_wait(-1, &thread->bell, deadline_ms);
    }
    thread_ticker_stop(&thread->ticker);
    return NULL;
}

static bool start_threads(unsigned count, struct writer *why)
{
    for (hosted.thread_count = 1; hosted.thread_count < count; hosted.thread_count++) {
        struct thread *thread = &hosted.threads[hosted.thread_count];
        int error = pthread_create(&thread->id, NULL, serve_on_other_core, thread);
        if (error != 0) {
            return refuse(why, "cannot start a thread: %s; lower --cores", strerror(error));
        }
    }
    return true;
}

static void stop_threads(void)
{
    hosted.is_stopping = true;
    for (unsigned core = 1; core < hosted.thread_count; core++) {
        wake(core);
        pthread_join(hosted.threads[core].id, NULL);
    }
}

/* False if the device has gone. */
static bool receive_frames(unsigned *count)
{
    for (*count = 0; *count < FRAMES_PER_ROUND; ++*count) {
        struct buffer frame = BUFFER_OF(hosted.incoming);
        enum link_checksum checksum;
        enum tap_reading reading = tap_read(&hosted.tap, &frame, &checksum);
        if (reading != TAP_FRAME) {
            return reading == TAP_EMPTY;
        }
        crew_receive(hosted.crew, frame, checksum);
    }
    return true;
}

/*
 * A TAP device has no interrupt moderation. Woken by each frame of a stream, the core would spend
 * all its time on rounds of a frame or two, each with its own acknowledgement and record.
 */
static bool rest(unsigned frame_count, uint64_t deadline_ms)
{
    const struct bell *bell = &hosted.threads[0].bell;
    if (deadline_ms != 0 && frame_count >= BUSY_FRAMES && frame_count < FRAMES_PER_ROUND) {
        return process_nap(bell, GATHERING_US);
    }
    return process_wait(hosted.tap.descriptor, bell, deadline_ms);
}

/* False if the device has gone. */
static bool serve_on_first_core(void)
{
    unsigned frame_count;
    do {
        begin_round(0, read_clock());
        if (!receive_frames(&frame_count)) {
            return false;
        }
    } while (!crew_wants_restart(hosted.crew) &&
             rest(frame_count, poll_core(0, hosted.clock.now_ms)));
    return true;
}

static int serve(const struct options *options)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    hosted.clock = read_clock();
    hosted.log = (struct log){.clock = &hosted.clock, .level = LOG_INFO, .sink = print_line};
    hosted.log.history = &hosted.history;

    char reason[LOG_MAX_LINE_SIZE];
    struct writer why = writer_of(BUFFER_OF(reason));
    bool has_started = start_crew(options, &why);
    process_catch_signals();
    if (!has_started || !start_threads(options->cores, &why)) {
        stop_threads();
        log_announce(&hosted.log, "refusing to serve: %.*s", BYTES_ARG(writer_bytes(&why)));
        return EXIT_FAILED;
    }
    start_ticks(0);
    bool has_device = serve_on_first_core();
    thread_ticker_stop(&hosted.threads[0].ticker);
    if (!has_device) {
        log_error(&hosted.log, "net: the device %s was removed", options->tap_name);
    }
    hosted.wants_restart = crew_wants_restart(hosted.crew);
    stop_threads();
    if (hosted.choice.disk != NULL) {
        hosted_storage_close(&hosted.storage, hosted.crew);
        file_disk_close(&hosted.choice.file);
    }
    crew_stop(hosted.crew);
    tap_close(&hosted.tap);
    assert(hosted.heap.blocks == 0);
    return has_device ? EXIT_DONE : EXIT_FAILED;
}

static bool parse_cores(const char *text, unsigned *cores)
{
    char *end;
    long number = strtol(text, &end, 10);
    *cores = number;
    return *end == '\0' && number >= 1 && number <= MESH_MAX_CORES;
}

int main(int count, char **arguments)
{
    static const struct option known[] = {
        {"tap", required_argument, .val = 't'},  {"cores", required_argument, .val = 'c'},
        {"disk", required_argument, .val = 'd'}, {"help", no_argument, .val = 'h'},
        {"version", no_argument, .val = 'v'},    {0},
    };
    process_sandbox_divert(arguments);
    struct options options = {.cores = 1};
    for (int option; (option = getopt_long(count, arguments, "h", known, NULL)) != -1;) {
        switch (option) {
        case 't':
            options.tap_name = optarg;
            break;
        case 'c':
            if (!parse_cores(optarg, &options.cores)) {
                fprintf(stderr, "urmqtt-hosted: --cores must be from 1 to %d\n", MESH_MAX_CORES);
                return EXIT_USAGE;
            }
            break;
        case 'd':
            options.disk_path = optarg;
            break;
        case 'h':
            fputs(usage, stdout);
            return EXIT_DONE;
        case 'v':
            puts("urmqtt-hosted " URMQTT_VERSION);
            return EXIT_DONE;
        default:
            fputs(usage, stderr);
            return EXIT_USAGE;
        }
    }
    if (options.tap_name == NULL || optind != count - 1) {
        fprintf(stderr, "urmqtt-hosted: %s\n%s",
                optind != count - 1 ? "give one IMAGE" : "--tap is missing", usage);
        return EXIT_USAGE;
    }
    options.path = arguments[optind];
    hosted.arguments = arguments;
    int status = serve(&options);
    if (hosted.wants_restart) {
        execv("/proc/self/exe", arguments);
        perror("urmqtt-hosted: cannot restart");
        return EXIT_FAILED;
    }
    return status;
}
