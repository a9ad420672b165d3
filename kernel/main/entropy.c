#include "kernel/main/entropy.h"

enum {
    DEVICE_TIMEOUT_MS = 5000,
    MIN_DIFFERENT_BYTES = CSPRNG_SEED_SIZE / 2, /* a sound seed has fewer once in over 2^50 */

    /* Less work than this mostly takes the same time again on an idle processor. */
    WORK_STEPS = 2048,
    WORK_SIZE = 64 << 10, /* more than a first-level cache holds */
    WORK_STRIDE = 4096 + 64 + 1
};

/* The work depends on no data, so a counter that follows the instructions shows as constant. */
static uint64_t time_work(unsigned doublings)
{
    static volatile uint8_t memory[WORK_SIZE]; /* on the stack it could jump the guard */
    uint64_t start = platform_ticks();
    for (size_t step = 0; step < (size_t)WORK_STEPS << doublings; step++) {
        memory[step * WORK_STRIDE % sizeof memory] = step;
    }
    return platform_ticks() - start;
}

/* It cannot prove a seed good, but finds a source that is stuck, or has written nothing. */
static bool is_varied(struct bytes seed)
{
    size_t different = 0;
    for (size_t i = 0; i < seed.size; i++) {
        bool is_new = true;
        for (size_t earlier = 0; earlier < i; earlier++) {
            is_new &= seed.data[earlier] != seed.data[i];
        }
        different += is_new;
    }
    return different >= MIN_DIFFERENT_BYTES;
}

/* Mixes the seed in if it counts as one, and wipes it. */
static void take_seed(struct entropy *entropy, struct buffer seed, const char *source,
                      struct writer *names)
{
    if (seed.size >= CSPRNG_SEED_SIZE && is_varied(bytes_of_buffer(seed))) {
        csprng_mix(&entropy->random, bytes_of_buffer(seed));
        write_format(names, "%s%s", names->size > 0 ? " and " : "", source);
    }
    wipe(seed.data, seed.size);
}

/* Whether the device has given a whole seed by now. */
static bool gather(struct entropy *entropy)
{
    if (entropy->has_device && writer_room(&entropy->gathered) > 0) {
        virtio_rng_read(&entropy->device, &entropy->gathered);
    }
    return writer_room(&entropy->gathered) == 0;
}

/* Logs the sources that gave a whole seed, and is true if there was one. */
static bool mix_sources(struct entropy *entropy, enum log_level level, const char *verb)
{
    uint8_t names_room[ENTROPY_MAX_NAMES_SIZE - 1];
    struct writer names = writer_of(BUFFER_OF(names_room));
    if (gather(entropy)) {
        take_seed(entropy, BUFFER_OF(entropy->gathered_room), "virtio-rng", &names);
        entropy->gathered.size = 0;
    }
    uint8_t seed[2 * CSPRNG_SEED_SIZE];
    const char *generator = platform_random(BUFFER_OF(seed));
    if (generator != NULL) {
        take_seed(entropy, BUFFER_OF(seed), generator, &names);
    }
    if (entropy->firmware_seed.size > 0) {
        take_seed(entropy, entropy->firmware_seed, "the firmware", &names);
        entropy->firmware_seed.size = 0;
    }
    if (names.size > 0) {
        log_write(entropy->log, level, "entropy: %s from %.*s", verb,
                  BYTES_ARG(writer_bytes(&names)));
    }
    if (entropy->sources[0] == '\0') {
        bytes_copy(entropy->sources, writer_bytes(&names));
    }
    return names.size > 0;
}

static bool await_device(struct entropy *entropy, struct writer *why)
{
    uint64_t deadline_ms = platform_now_ms() + DEVICE_TIMEOUT_MS;
    while (!gather(entropy) && platform_now_ms() < deadline_ms) {
        platform_sleep_until(platform_now_ms() + 1);
    }
    const char *fault = entropy->device.requests.ring.fault;
    if (!gather(entropy)) {
        return refuse(why, "%s", fault != NULL ? fault : "gave no seed in time");
    }
    return is_varied(writer_bytes(&entropy->gathered)) ||
           refuse(why, "gives bytes that are not random");
}

static void start_device(struct entropy *entropy, const struct pci_function *function)
{
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer why = writer_of(BUFFER_OF(room));
    entropy->has_device = virtio_rng_start(&entropy->device, function, &why);
    if (!entropy->has_device || !await_device(entropy, &why)) {
        log_warning(entropy->log, "entropy: virtio-rng at " PCI_FORMAT " %.*s",
                    PCI_ARG(function->address), BYTES_ARG(writer_bytes(&why)));
    }
}

static bool fall_back(struct entropy *entropy, struct writer *why)
{
    static const char advice[] = "give the machine a virtio-rng device, or the host's processor";
    if (!entropy->may_use_jitter) {
        return refuse(why, "no source of entropy, and entropy.fallback is \"none\"; %s", advice);
    }
    while (!jitter_gather(&entropy->jitter, &entropy->random)) {
        if (entropy->jitter.failure != NULL) {
            return refuse(why, "no source of entropy, and CPU jitter fails the %s test; %s",
                          entropy->jitter.failure, advice);
        }
    }
    bytes_copy(entropy->sources, BYTES("CPU jitter"));
    log_announce(entropy->log, "entropy: seeded from CPU jitter alone; %s", advice);
    return true;
}

bool entropy_start(struct entropy *entropy, const struct pci *pci, struct buffer firmware_seed,
                   bool may_use_jitter, struct log *log, struct writer *why)
{
    *entropy = (struct entropy){.log = log,
                                .firmware_seed = firmware_seed,
                                .may_use_jitter = may_use_jitter,
                                .jitter.time_work = time_work};
    entropy->gathered = writer_of(BUFFER_OF(entropy->gathered_room));
    const struct pci_function *function = virtio_find(pci, VIRTIO_ENTROPY);
    if (function != NULL) {
        start_device(entropy, function);
    }
    return mix_sources(entropy, LOG_INFO, "seeded") || fall_back(entropy, why);
}

void entropy_reseed(struct entropy *entropy)
{
    const char *fault = entropy->has_device ? virtio_fault(&entropy->device.device) : NULL;
    if (fault != NULL) {
        entropy->has_device = false;
        log_error(entropy->log, "virtio-rng: no longer in use, because it %s", fault);
    }
    if (mix_sources(entropy, LOG_DEBUG, "reseeded") || !entropy->may_use_jitter ||
        entropy->jitter.failure != NULL) {
        return;
    }
    if (jitter_gather(&entropy->jitter, &entropy->random)) {
        log_debug(entropy->log, "entropy: reseeded from CPU jitter");
    } else if (entropy->jitter.failure != NULL) {
        log_warning(entropy->log, "entropy: CPU jitter fails the %s test, and is no longer used",
                    entropy->jitter.failure);
    }
}
