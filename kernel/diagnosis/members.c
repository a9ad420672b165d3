#include "kernel/diagnosis/members.h"

/* Each takes its struct from OWNER. */
#define NAMED(json_name, of_kind, field)                                             \
    .name = (json_name), .kind = MEMBER_##of_kind, .offset = offsetof(OWNER, field), \
    .size = sizeof((OWNER *)0)->field
#define MEMBER(kind, field) NAMED(#field, kind, field)
#define LIST(field, count)                                          \
    MEMBER(LIST, field), .item_size = sizeof((OWNER *)0)->field[0], \
        .count_offset = offsetof(OWNER, count)

const char *const report_disk_outcomes[REPORT_DISK_OUTCOME_COUNT] = {
    [REPORT_DISK_UNTOUCHED] = "untouched", [REPORT_DISK_FAILED] = "failed",
    [REPORT_DISK_READ_ONLY] = "read-only", [REPORT_DISK_UNKNOWN_CONTENT] = "unknown content",
    [REPORT_DISK_FULL] = "no free space",  [REPORT_DISK_NOT_CONFIRMED] = "not confirmed",
    [REPORT_DISK_WRITTEN] = "written",
};

#define OWNER struct report_processor
static const struct member of_processor[] = {
    {MEMBER(TEXT, architecture)},
    {MEMBER(TEXT, model)},
    {MEMBER(TEXT, hypervisor)},
    {NAMED("emulated", BOOLEAN, is_emulated)},
    {MEMBER(NUMBER, cores)},
    {MEMBER(MEASURE, counter_hz)},
    {0},
};
#undef OWNER

#define OWNER struct report_memory
static const struct member of_memory[] = {
    {MEMBER(NUMBER, ram_bytes)},         {MEMBER(NUMBER, heap_bytes)},
    {MEMBER(NUMBER, measured_bytes)},    {MEMBER(MEASURE, fill_bytes_per_s)},
    {MEMBER(MEASURE, copy_bytes_per_s)}, {MEMBER(MEASURE, read_bytes_per_s)},
    {MEMBER(MEASURE, latency_ns)},       {0},
};
#undef OWNER

#define OWNER struct report_crypto
static const struct member of_crypto[] = {
    {NAMED("hardware_aes", BOOLEAN, has_hardware_aes)},
    {MEMBER(MEASURE, aes_128_gcm_bytes_per_s)},
    {MEMBER(MEASURE, chacha20_poly1305_bytes_per_s)},
    {MEMBER(MEASURE, sha256_bytes_per_s)},
    {MEMBER(MEASURE, x25519_per_s)},
    {MEMBER(MEASURE, p256_sign_per_s)},
    {MEMBER(MEASURE, p256_verify_per_s)},
    {0},
};
#undef OWNER

#define OWNER struct report_network
static const struct member of_network[] = {
    {MEMBER(TEXT, card)},
    {MEMBER(TEXT, mac)},
    {NAMED("interrupts", BOOLEAN, has_interrupts)},
    {0},
};
#undef OWNER

#define OWNER struct report_pci_function
static const struct member of_pci_function[] = {
    {MEMBER(TEXT, address)},
    {MEMBER(TEXT, id)},
    {MEMBER(TEXT, name)},
    {0},
};
#undef OWNER

#define OWNER struct report_disk
static const struct member of_disk[] = {
    {MEMBER(TEXT, name)},
    {MEMBER(NUMBER, bytes)},
    {MEMBER(NUMBER, block_bytes)},
    {MEMBER(MEASURE, read_bytes_per_s)},
    {MEMBER(MEASURE, random_reads_per_s)},
    {MEMBER(OUTCOME, outcome)},
    {MEMBER(NUMBER, test_offset)},
    {MEMBER(NUMBER, test_bytes)},
    {MEMBER(MEASURE, write_bytes_per_s)},
    {MEMBER(MEASURE, commits_per_s)},
    {0},
};
#undef OWNER

#define OWNER struct report
const struct member members_of_report[] = {
    {MEMBER(TEXT, release)},
    {MEMBER(TEXT, name)},
    {MEMBER(TEXT, time)},
    {MEMBER(TEXT, entropy)},
    {MEMBER(OBJECT, processor), .members = of_processor},
    {MEMBER(OBJECT, memory), .members = of_memory},
    {MEMBER(OBJECT, crypto), .members = of_crypto},
    {MEMBER(OBJECT, network), .members = of_network},
    {LIST(pci, pci_count), .members = of_pci_function},
    {LIST(disks, disk_count), .members = of_disk},
    {0},
};
