#include "kernel/main/extras.h"

#include <inttypes.h>

#include "kernel/drivers/virtio_balloon.h"
#include "kernel/drivers/virtio_console.h"
#include "kernel/drivers/virtio_gpu.h"
#include "kernel/drivers/virtio_input.h"
#include "kernel/drivers/virtio_vsock.h"
#include "kernel/main/console.h"

enum {
    POLL_INTERVAL_MS = 100, /* for one without interrupts */
    STATUS_INTERVAL_MS = 1000,
    SHOW_TIMEOUT_MS = 5000,
    BALLOON_RESERVE_FACTOR = 4 /* of memory.min_free_mb */
};

/* The last words must find them with no argument to go by. */
static struct {
    const struct config *config;
    struct log *log;
    struct pool *pool;
    uint64_t next_status_ms;
    struct virtio_gpu gpu;
    struct virtio_console console;
    struct virtio_input input;
    struct virtio_balloon balloon;
    struct virtio_vsock vsock;
} state;

static bool start_gpu(const struct pci_function *function, struct writer *why)
{
    return virtio_gpu_start(&state.gpu, function, why);
}

static bool start_console(const struct pci_function *function, struct writer *why)
{
    return virtio_console_start(&state.console, function, why);
}

static bool start_input(const struct pci_function *function, struct writer *why)
{
    return virtio_input_start(&state.input, function, why);
}

static bool start_balloon(const struct pci_function *function, struct writer *why)
{
    return virtio_balloon_start(&state.balloon, function, why);
}

static bool start_vsock(const struct pci_function *function, struct writer *why)
{
    return virtio_vsock_start(&state.vsock, function, why);
}

static bool show_on_gpu(void)
{
    return virtio_gpu_poll(&state.gpu, console_read);
}

static bool show_on_console(void)
{
    return virtio_console_poll(&state.console, console_read);
}

static bool show_on_vsock(void)
{
    return virtio_vsock_poll(&state.vsock, console_read);
}

static uint64_t tend_input(uint64_t now_ms)
{
    if (virtio_input_poll(&state.input) && now_ms >= state.next_status_ms) {
        state.next_status_ms = now_ms + STATUS_INTERVAL_MS;
        log_announce(state.log, "status: %.*s is up for %" PRIu64 " s, with %zu MiB of memory free",
                     BYTES_ARG(state.config->name), now_ms / 1000,
                     pool_available(state.pool) >> 20);
    }
    return CLOCK_NEVER;
}

static uint64_t tend_balloon(uint64_t now_ms)
{
    virtio_balloon_poll(&state.balloon, now_ms);
    return state.balloon.next_check_ms;
}

/* Each has one of the last two. Those that show the log come last, to show what the others add. */
static const struct extra {
    const char *name;
    enum virtio_type type;
    const struct config_key *key;
    struct virtio *device;
    bool (*start)(const struct pci_function *function, struct writer *why);
    uint64_t (*tend)(uint64_t now_ms); /* returns when it is due again */
    bool (*show)(void);                /* true once it has shown the whole log */
} extras[] = {
    {"virtio-input", VIRTIO_INPUT, CONFIG_KEY(devices_virtio_input), &state.input.device,
     start_input, .tend = tend_input},
    {"virtio-balloon", VIRTIO_BALLOON, CONFIG_KEY(devices_virtio_balloon), &state.balloon.device,
     start_balloon, .tend = tend_balloon},
    {"virtio-gpu", VIRTIO_GPU, CONFIG_KEY(console_virtio_gpu), &state.gpu.device, start_gpu,
     .show = show_on_gpu},
    {"virtio-console", VIRTIO_CONSOLE, CONFIG_KEY(devices_virtio_console), &state.console.device,
     start_console, .show = show_on_console},
    {"virtio-vsock", VIRTIO_SOCKET, CONFIG_KEY(devices_virtio_vsock), &state.vsock.device,
     start_vsock, .show = show_on_vsock},
};

static bool is_running[COUNT_OF(extras)];

void extras_show_log(void)
{
    uint64_t deadline_ms = platform_now_ms() + SHOW_TIMEOUT_MS;
    for (bool is_done = false; !is_done && platform_now_ms() < deadline_ms;) {
        is_done = true;
        for (size_t i = 0; i < COUNT_OF(extras); i++) {
            if (is_running[i] && extras[i].show != NULL && !virtio_fault(extras[i].device)) {
                is_done &= extras[i].show();
            }
        }
    }
}

static bool is_in_use(const struct virtio *device)
{
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        if (extras[i].device == device && is_running[i]) {
            return virtio_fault(device) == NULL;
        }
    }
    return false;
}

void extras_show_picture(const struct picture *picture)
{
    if (is_in_use(&state.gpu.device)) {
        virtio_gpu_draw(&state.gpu, picture);
    }
    extras_show_log();
}

bool extras_read_key(uint8_t *key)
{
    return is_in_use(&state.input.device) && virtio_input_read(&state.input, key);
}

/* A BIOS loader reports a text screen even on a machine that has no VGA card. */
static bool has_other_display(const struct pci *pci, const struct platform_screen *screen)
{
    bool has_vga = false;
    for (size_t i = 0; i < pci->count; i++) {
        has_vga |= pci->functions[i].kind == PCI_KIND_VGA;
    }
    return screen->kind == PLATFORM_SCREEN_TEXT ? has_vga : screen->kind != PLATFORM_SCREEN_NONE;
}

/* Takes the first that starts. If none does, `trouble` says what was wrong with the last. */
static bool start_any(const struct extra *extra, const struct pci *pci, struct writer *trouble)
{
    for (size_t i = 0; i < pci->count; i++) {
        const struct pci_function *function = &pci->functions[i];
        if (virtio_type_of(function) != extra->type) {
            continue;
        }
        trouble->size = 0;
        write_format(trouble, "%s at " PCI_FORMAT " ", extra->name, PCI_ARG(function->address));
        if (extra->start(function, trouble)) {
            log_info(state.log, "%s: in use at " PCI_FORMAT, extra->name,
                     PCI_ARG(function->address));
            return true;
        }
    }
    return false;
}

static bool start_extra(const struct extra *extra, const struct pci *pci, uint64_t choice,
                        struct writer *why)
{
    const char *key = extra->key->name;
    if (choice == CONFIG_DEVICE_OFF) {
        if (virtio_find(pci, extra->type) != NULL) {
            log_info(state.log, "%s: not in use; see %s", extra->name, key);
        }
        return false;
    }
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer trouble = writer_of(BUFFER_OF(room));
    if (start_any(extra, pci, &trouble)) {
        return true;
    }
    if (choice == CONFIG_DEVICE_ON) {
        if (trouble.size == 0) {
            write_format(&trouble, "there is no %s device", extra->name);
        }
        write_format(why, "%s%s is \"on\", but %.*s", why->size > 0 ? ". Also: " : "", key,
                     BYTES_ARG(writer_bytes(&trouble)));
    } else if (trouble.size > 0) {
        log_warning(state.log, "devices: %.*s", BYTES_ARG(writer_bytes(&trouble)));
    }
    return false;
}

void extras_start(const struct pci *pci, const struct platform_screen *screen,
                  const struct config *config, struct log *log, struct writer *why)
{
    state.config = config;
    state.log = log;
    console_set_last_words(extras_show_log);
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        uint64_t choice = config_get(config, extras[i].key).number;
        bool is_needless = extras[i].type == VIRTIO_GPU && choice == CONFIG_DEVICE_AUTO &&
                           has_other_display(pci, screen);
        is_running[i] = start_extra(&extras[i], pci, is_needless ? CONFIG_DEVICE_OFF : choice, why);
    }
}

void extras_lend_pool(struct pool *pool)
{
    state.pool = pool;
    size_t reserve = BALLOON_RESERVE_FACTOR * state.config->memory_min_free_mb << 20;
    virtio_balloon_attach(&state.balloon, pool, max_of(reserve, pool_available(pool) / 8));
}

static uint64_t poll_extra(const struct extra *extra, uint64_t now_ms)
{
    uint64_t due_ms = CLOCK_NEVER;
    if (extra->tend != NULL) {
        due_ms = extra->tend(now_ms);
    } else {
        extra->show();
    }
    if (!virtio_may_sleep(extra->device)) {
        return 0;
    }
    return extra->device->wakes ? due_ms : min_of(due_ms, now_ms + POLL_INTERVAL_MS);
}

uint64_t extras_poll(void)
{
    uint64_t due_ms = CLOCK_NEVER;
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        if (!is_running[i]) {
            continue;
        }
        due_ms = min_of(due_ms, poll_extra(&extras[i], state.log->clock->now_ms));
        const char *fault = virtio_fault(extras[i].device);
        if (fault != NULL) {
            is_running[i] = false;
            due_ms = 0;
            log_error(state.log, "%s: no longer in use, because it %s", extras[i].name, fault);
        }
    }
    return due_ms;
}
