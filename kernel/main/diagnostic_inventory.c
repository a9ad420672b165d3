#include "kernel/main/diagnostic_inventory.h"

#include "kernel/arch/processor.h"
#include "kernel/main/cores.h"

_Static_assert(PCI_MAX_FUNCTIONS <= REPORT_MAX_PCI_FUNCTIONS, "a report holds them all");
_Static_assert(DISKS_MAX <= REPORT_MAX_DISKS, "a report holds them all");

static void describe_processor(struct report_processor *out)
{
    uint8_t model[REPORT_TEXT_SIZE];
    uint8_t hypervisor[REPORT_WORD_SIZE];
    struct processor_identity identity = {.model = writer_of(BUFFER_OF(model)),
                                          .hypervisor = writer_of(BUFFER_OF(hypervisor))};
    processor_identify(&identity);
    report_set_text(BUFFER_OF(out->architecture), bytes_of_string(identity.architecture));
    report_set_text(BUFFER_OF(out->model), writer_bytes(&identity.model));
    report_set_text(BUFFER_OF(out->hypervisor), writer_bytes(&identity.hypervisor));
    out->is_emulated = identity.is_emulated;
    out->cores = cores_count();
}

static void describe_card(const struct virtio_net *card, struct report_network *out)
{
    const uint8_t *mac = card->link.address;
    report_format_text(BUFFER_OF(out->card), "virtio-net at " PCI_FORMAT "%s",
                       PCI_ARG(card->device.function->address),
                       card->device.is_legacy ? ", legacy" : "");
    report_format_text(BUFFER_OF(out->mac), "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1], mac[2],
                       mac[3], mac[4], mac[5]);
    out->has_interrupts = card->device.wakes;
}

static const char *name_of(const struct pci_function *function)
{
    static const char *const virtio[] = {
        [VIRTIO_NETWORK] = "virtio-net",     [VIRTIO_BLOCK] = "virtio-blk",
        [VIRTIO_CONSOLE] = "virtio-console", [VIRTIO_ENTROPY] = "virtio-rng",
        [VIRTIO_BALLOON] = "virtio-balloon", [VIRTIO_SCSI] = "virtio-scsi",
        [VIRTIO_GPU] = "virtio-gpu",         [VIRTIO_INPUT] = "virtio-input",
        [VIRTIO_SOCKET] = "virtio-vsock",
    };
    /* PCI Local Bus 3.0, appendix D. */
    static const char *const classes[] = {
        [PCI_CLASS_STORAGE] = "disk controller",
        [PCI_CLASS_NETWORK] = "network card",
        [0x03] = "display",
        [0x04] = "multimedia",
        [0x06] = "bridge",
        [0x0c] = "bus controller",
    };
    unsigned type = virtio_type_of(function);
    unsigned class = function->kind >> 8;
    if (type < COUNT_OF(virtio) && virtio[type] != NULL) {
        return virtio[type];
    }
    return class < COUNT_OF(classes) && classes[class] != NULL ? classes[class] : "other";
}

static void describe_function(const struct pci_function *function, struct report_pci_function *out)
{
    report_format_text(BUFFER_OF(out->address), PCI_FORMAT, PCI_ARG(function->address));
    report_format_text(BUFFER_OF(out->id), "%04x:%04x", function->vendor, function->device);
    report_set_text(BUFFER_OF(out->name), bytes_of_string(name_of(function)));
}

void diagnostic_take_inventory(const struct devices *devices, const struct heap *heap,
                               struct report *out)
{
    report_set_text(BUFFER_OF(out->release), BYTES(URMQTT_VERSION));
    report_set_text(BUFFER_OF(out->name), devices->config->name);
    struct writer time = writer_of((struct buffer){(uint8_t *)out->time, sizeof out->time - 1});
    write_time(&time, devices->log->clock->unix_s);
    report_set_text(BUFFER_OF(out->entropy), bytes_of_string(devices->entropy.sources));
    describe_processor(&out->processor);
    out->memory.ram_bytes = devices->ram_at_start;
    out->memory.heap_bytes = heap->pool->page_count * POOL_PAGE_SIZE;
    if (devices->has_card) {
        describe_card(&devices->card, &out->network);
    }
    for (; out->pci_count < devices->pci.count; out->pci_count++) {
        describe_function(&devices->pci.functions[out->pci_count], &out->pci[out->pci_count]);
    }
    const struct disks *disks = &devices->disks;
    for (; out->disk_count < disks->count; out->disk_count++) {
        struct report_disk *disk = &out->disks[out->disk_count];
        report_set_text(BUFFER_OF(disk->name), bytes_of_string(disks->names[out->disk_count]));
        disk->bytes = disks->all[out->disk_count]->geometry.size;
        disk->block_bytes = disks->all[out->disk_count]->geometry.block_size;
    }
}
