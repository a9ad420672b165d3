/*
 * What the diagnostic entries find out about a machine, and its form in JSON, which
 * docs/diagnostics.md describes. Text is UTF-8 that ends with a NUL. A speed or a time of 0 was
 * not measured.
 */
#pragma once

#include "cfgformat/text.h"

enum {
    REPORT_FORMAT = 1,
    REPORT_MAX_PCI_FUNCTIONS = 256,
    REPORT_MAX_DISKS = 64,
    REPORT_TEXT_SIZE = 64,
    REPORT_WORD_SIZE = 24
};

/* What became of a disk. All from REPORT_DISK_READ_ONLY on have been read. */
enum report_disk_outcome {
    REPORT_DISK_UNTOUCHED, /* storage.mode is "ram" */
    REPORT_DISK_FAILED,
    REPORT_DISK_READ_ONLY,
    REPORT_DISK_UNKNOWN_CONTENT,
    REPORT_DISK_FULL,
    REPORT_DISK_NOT_CONFIRMED,
    REPORT_DISK_WRITTEN,
    REPORT_DISK_OUTCOME_COUNT
};

extern const char *const report_disk_outcomes[REPORT_DISK_OUTCOME_COUNT];

struct report_processor {
    char architecture[REPORT_WORD_SIZE];
    char model[REPORT_TEXT_SIZE];
    char hypervisor[REPORT_WORD_SIZE];
    bool is_emulated; /* as far as that can be told */
    uint64_t cores;
    uint64_t counter_hz;
};

struct report_memory {
    uint64_t ram_bytes;
    uint64_t heap_bytes;
    uint64_t measured_bytes;
    uint64_t fill_bytes_per_s;
    uint64_t copy_bytes_per_s;
    uint64_t read_bytes_per_s;
    uint64_t latency_ns;
};

struct report_crypto {
    bool has_hardware_aes;
    uint64_t aes_128_gcm_bytes_per_s;
    uint64_t chacha20_poly1305_bytes_per_s;
    uint64_t sha256_bytes_per_s;
    uint64_t x25519_per_s;
    uint64_t p256_sign_per_s;
    uint64_t p256_verify_per_s;
};

/* Both texts are empty if there is no card that the kernel can use. */
struct report_network {
    char card[REPORT_TEXT_SIZE];
    char mac[REPORT_WORD_SIZE];
    bool has_interrupts;
};

struct report_pci_function {
    char address[REPORT_WORD_SIZE];
    char id[REPORT_WORD_SIZE];
    char name[REPORT_WORD_SIZE];
};

struct report_disk {
    char name[REPORT_TEXT_SIZE];
    uint64_t bytes;
    uint64_t block_bytes;
    uint64_t read_bytes_per_s;
    uint64_t random_reads_per_s;
    uint64_t outcome;
    uint64_t test_offset; /* where the write test took place, or would have */
    uint64_t test_bytes;
    uint64_t write_bytes_per_s;
    uint64_t commits_per_s;
};

struct report {
    char release[REPORT_TEXT_SIZE];
    char name[REPORT_TEXT_SIZE];
    char time[REPORT_WORD_SIZE];
    char entropy[REPORT_TEXT_SIZE];
    struct report_processor processor;
    struct report_memory memory;
    struct report_crypto crypto;
    struct report_network network;
    size_t pci_count;
    struct report_pci_function pci[REPORT_MAX_PCI_FUNCTIONS];
    size_t disk_count;
    struct report_disk disks[REPORT_MAX_DISKS];
};

/* Takes any bytes: it leaves out what does not fit, and makes U+FFFD of NUL and of bad UTF-8. */
void report_set_text(struct buffer field, struct bytes text);
void report_format_text(struct buffer field, const char *format, ...) PRINTF_LIKE(2);

/* Printable ASCII, with no line ending. */
void report_write(struct writer *out, const struct report *report);

/*
 * From JSON, however it is laid out; or from a log, of whose reports the last counts. Members that
 * it does not know are skipped. On false, `why` has the reason and `line` its place, or 0.
 */
bool report_read(struct bytes input, struct report *out, uint32_t *line, struct writer *why);
