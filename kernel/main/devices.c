#include "kernel/main/devices.h"

#include "kernel/main/console.h"
#include "kernel/main/diagnostic.h"
#include "kernel/main/edition.h"
#include "kernel/main/extras.h"
#include "kernel/main/unsupported.h"

enum {
    /* Without interrupts, the card is polled after a share of the time that it has been quiet. */
    QUIET_SHARE = 16,
    MAX_POLL_INTERVAL_MS = 20
};

static bool start_card(struct devices *devices, struct writer *why)
{
    const struct pci_function *function = virtio_find(&devices->pci, VIRTIO_NETWORK);
    if (function == NULL) {
        write_string(why, "no network card; ");
        if (unsupported_name(&devices->pci, PCI_CLASS_NETWORK, why)) {
            return refuse(why, " is not supported, so choose the model virtio for it");
        }
        return refuse(why, "give the machine a virtio-net device");
    }
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer fault = writer_of(BUFFER_OF(room));
    if (!virtio_net_start(&devices->card, function, &fault)) {
        return refuse(why, "the network card at " PCI_FORMAT " %.*s", PCI_ARG(function->address),
                      BYTES_ARG(writer_bytes(&fault)));
    }
    const uint8_t *mac = devices->card.link.address;
    log_info(devices->log, "virtio-net: %02x:%02x:%02x:%02x:%02x:%02x at " PCI_FORMAT "%s", mac[0],
             mac[1], mac[2], mac[3], mac[4], mac[5], PCI_ARG(function->address),
             devices->card.device.is_legacy ? ", legacy" : "");
    if (!devices->card.device.wakes) {
        log_warning(devices->log,
                    "virtio-net: no MSI-X interrupts, so it is polled every 1 to %d ms",
                    MAX_POLL_INTERVAL_MS);
    }
    return true;
}

/* A machine whose card is not supported is just the one that someone wants to look at. */
static bool start_network(struct devices *devices, struct writer *why)
{
    if (!diagnostic_only_measures(devices->boot)) {
        devices->has_card = start_card(devices, why);
        return devices->has_card;
    }
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer trouble = writer_of(BUFFER_OF(room));
    devices->has_card = start_card(devices, &trouble);
    if (!devices->has_card) {
        log_announce(devices->log, "diagnostic: %.*s", BYTES_ARG(writer_bytes(&trouble)));
    }
    return true;
}

static bool start_entropy(struct devices *devices, struct writer *why)
{
    bool may_use_jitter = devices->config->entropy_fallback == CONFIG_FALLBACK_JITTER;
    return entropy_start(&devices->entropy, &devices->pci, devices->boot->seed, may_use_jitter,
                         devices->log, why);
}

static void start_disks(struct devices *devices)
{
    struct disks *disks = &devices->disks;
    disks_start(disks, &devices->pci, devices->log);
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer other = writer_of(BUFFER_OF(room));
    if (disks->count == 0 && unsupported_name(&devices->pci, PCI_CLASS_STORAGE, &other)) {
        log_info(devices->log, "disk: none on virtio, and %.*s is not supported",
                 BYTES_ARG(writer_bytes(&other)));
    }
    for (size_t i = 0; edition.try_disk != NULL && i < disks->count; i++) {
        edition.try_disk(devices->boot, disks->all[i]);
    }
}

bool devices_start(struct devices *devices, const struct platform_boot *boot,
                   const struct config *config, struct log *log, struct writer *why)
{
    static bool (*const steps[])(struct devices *, struct writer *) = {start_network,
                                                                       start_entropy};
    static struct config defaults;
    config_set_defaults(&defaults);
    devices->boot = boot;
    devices->config = config != NULL ? config : &defaults;
    devices->log = log;
    devices->ram_at_start = platform_ram_left();
    pci_scan(&devices->pci);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        size_t size_so_far = why->size;
        write_string(why, size_so_far > 0 ? ". Also: " : "");
        if (steps[i](devices, why)) {
            why->size = size_so_far;
        }
    }
    extras_start(&devices->pci, &boot->screen, devices->config, log, why);
    start_disks(devices);
    return why->size == 0;
}

static uint64_t poll_card(struct devices *devices, uint64_t now_ms)
{
    struct virtio_net *card = &devices->card;
    virtio_net_flush(card);
    if (virtio_fault(&card->device) != NULL) {
        console_fatal("the network card %s", virtio_fault(&card->device));
    }
    if (!virtio_net_may_sleep(card)) {
        return 0;
    }
    if (card->device.wakes) {
        return CLOCK_NEVER;
    }
    uint16_t frames = card->incoming.ring.collected + card->outgoing.ring.published;
    if (frames != devices->frames_seen) {
        devices->frames_seen = frames;
        devices->last_frame_ms = now_ms;
    }
    return now_ms +
           min_of(1 + (now_ms - devices->last_frame_ms) / QUIET_SHARE, MAX_POLL_INTERVAL_MS);
}

uint64_t devices_poll(struct devices *devices)
{
    uint64_t card_ms = poll_card(devices, devices->log->clock->now_ms);
    return min_of(card_ms, extras_poll());
}
