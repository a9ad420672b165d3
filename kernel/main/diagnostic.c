#include "kernel/main/diagnostic.h"

#include <inttypes.h>

#include "kernel/base/block_disk.h"
#include "kernel/diagnosis/dashboard.h"
#include "kernel/diagnosis/speed.h"
#include "kernel/diagnosis/unallocated.h"
#include "kernel/main/console.h"
#include "kernel/main/diagnostic_inventory.h"
#include "kernel/main/extras.h"
#include "kernel/store/boot_state.h"

#define CONSENT "WIPE"

enum {
    PATIENCE_S = 30, /* for each key */
    KEY_POLL_INTERVAL_MS = 10,
    MAX_STALE_KEYS = 4096,
    MAX_ANSWER_SIZE = 12,
    KEY_DELETE = 0x7f
};

struct session {
    struct devices *devices;
    struct heap *heap;
    struct clock *clock;
    struct clock (*read_clock)(void);
    bool is_unattended;
    const char *silent_disk; /* the name of one that still owes a reply */
    struct report report;
    struct picture picture;
    struct speed_bench bench;
};

static bool is_entry(const struct platform_boot *boot, const char *entry)
{
    return bytes_equal(boot_env_value(boot->command_line, ' ', "entry"), bytes_of_string(entry));
}

bool diagnostic_only_measures(const struct platform_boot *boot)
{
    return is_entry(boot, "diagnostic");
}

static void wait(void *context, uint64_t deadline_ms)
{
    const struct session *session = context;
    platform_sleep_until(deadline_ms);
    *session->clock = session->read_clock();
}

static void *allocate(struct heap *heap, size_t size)
{
    void *block = heap_allocate(heap, size);
    if (block == NULL) {
        console_refuse(BYTES("there is too little memory to measure the machine"));
    }
    return block;
}

static void show_picture(const struct session *session)
{
    console_show_picture(&session->picture);
    extras_show_picture(&session->picture);
}

static bool read_key(uint8_t *key)
{
    return console_read_key(key) || extras_read_key(key);
}

static bool await_key(struct session *session, uint8_t *key)
{
    uint64_t deadline_ms = platform_now_ms() + PATIENCE_S * 1000ULL;
    while (!read_key(key)) {
        if (platform_now_ms() >= deadline_ms) {
            return false;
        }
        wait(session, platform_now_ms() + KEY_POLL_INTERVAL_MS);
    }
    return true;
}

/* False if it is not ended by Enter: time has run out, or there is more than any answer. */
static bool read_answer(struct session *session, const struct report_disk *disk,
                        struct writer *answer)
{
    for (int keys = 0; keys < 8 * MAX_ANSWER_SIZE && writer_ok(answer); keys++) {
        dashboard_ask(&session->picture, disk, writer_bytes(answer));
        show_picture(session);
        uint8_t key;
        if (!await_key(session, &key)) {
            session->is_unattended = true;
            return false;
        }
        if (key == '\r' || key == '\n') {
            return true;
        }
        if (key != '\b' && key != KEY_DELETE) {
            key = key >= ' ' && key <= '~' ? key : '?';
            write_u8(answer, key);
            console_write_serial(bytes_at(&key, 1));
        } else if (answer->size > 0) {
            answer->size--;
            console_write_serial(BYTES("\b \b"));
        }
    }
    return false;
}

static bool has_consent(struct session *session, const struct report_disk *disk)
{
    /* What was typed before the range was shown is no answer. */
    uint8_t key;
    for (int i = 0; i < MAX_STALE_KEYS; i++) {
        read_key(&key);
    }
    struct log *log = session->devices->log;
    log_announce(log, "diagnostic: MiB %" PRIu64 " to %" PRIu64 " of %s are unallocated",
                 disk->test_offset >> 20, (disk->test_offset + disk->test_bytes) >> 20, disk->name);
    log_announce(log, "diagnostic: to overwrite them, type " CONSENT " and Enter within %d s",
                 PATIENCE_S);
    dashboard_draw(&session->picture, &session->report);
    uint8_t room[MAX_ANSWER_SIZE];
    struct writer answer = writer_of(BUFFER_OF(room));
    bool agrees =
        read_answer(session, disk, &answer) && bytes_equal(writer_bytes(&answer), BYTES(CONSENT));
    console_write_serial(answer.size > 0 ? BYTES("\r\n") : BYTES(""));
    log_announce(log, agrees ? "diagnostic: writing to %s" : "diagnostic: not writing to %s",
                 disk->name);
    return agrees;
}

static enum report_disk_outcome try_reading(struct session *session, struct disk *disk,
                                            struct report_disk *out)
{
    return speed_of_reading(&session->bench, disk, out) ? unallocated_find(disk, session->heap, out)
                                                        : REPORT_DISK_FAILED;
}

static enum report_disk_outcome try_writing(struct session *session, struct disk *disk,
                                            struct report_disk *out)
{
    if (out->outcome != REPORT_DISK_NOT_CONFIRMED || session->is_unattended ||
        !has_consent(session, out)) {
        return (enum report_disk_outcome)out->outcome;
    }
    return speed_of_writing(&session->bench, disk, out) ? REPORT_DISK_WRITTEN : REPORT_DISK_FAILED;
}

static void try_each_disk(struct session *session,
                          enum report_disk_outcome (*try)(struct session *, struct disk *,
                                                          struct report_disk *))
{
    const struct disks *disks = &session->devices->disks;
    for (size_t i = 0; i < disks->count; i++) {
        struct block_disk *disk = allocate(session->heap, sizeof *disk);
        block_disk_init(disk, disks->all[i], session->clock, wait, session);
        *session->clock = session->read_clock();
        session->report.disks[i].outcome = try(session, &disk->disk, &session->report.disks[i]);
        if (disk->under_way == 0) {
            heap_free(session->heap, disk);
        } else {
            session->silent_disk = disks->names[i];
        }
    }
}

static void measure(struct session *session)
{
    struct report *report = &session->report;
    uint64_t start_ms = platform_now_ms();
    uint64_t start_ticks = platform_ticks();
    speed_of_memory(&session->bench, session->heap, &report->memory);
    speed_of_crypto(&session->bench, &report->crypto);
    report->processor.counter_hz =
        (platform_ticks() - start_ticks) / (platform_now_ms() - start_ms) * 1000;
    if (session->devices->config->storage_mode != CONFIG_STORAGE_RAM) {
        try_each_disk(session, try_reading);
        try_each_disk(session, try_writing);
    }
}

static struct bytes json_of(const struct report *report, struct heap *heap)
{
    struct writer json = writer_counting();
    report_write(&json, report);
    json = writer_of((struct buffer){allocate(heap, json.size), json.size});
    report_write(&json, report);
    return writer_bytes(&json);
}

struct bytes diagnostic_run(struct devices *devices, struct heap *heap, struct clock *clock,
                            struct clock (*read_clock)(void))
{
    bool serves = !diagnostic_only_measures(devices->boot);
    if (serves && !is_entry(devices->boot, "diag-serve")) {
        return BYTES("");
    }
    if (!devices->config->storage_diagnostic) {
        console_refuse(BYTES("a diagnostic entry was chosen, but storage.diagnostic is false"));
    }
    struct session *session = allocate(heap, sizeof *session);
    session->devices = devices;
    session->heap = heap;
    session->clock = clock;
    session->read_clock = read_clock;
    session->bench.now_ms = platform_now_ms;
    session->bench.random = &devices->entropy.random;

    *clock = read_clock();
    log_announce(devices->log, "diagnostic: measuring");
    extras_show_log();
    diagnostic_take_inventory(devices, heap, &session->report);
    measure(session);

    struct bytes json = json_of(&session->report, heap);
    console_write_serial(json);
    console_write_serial(BYTES("\r\n"));
    log_announce(devices->log, "diagnostic: done%s", serves ? "" : "; the machine halts");
    dashboard_draw(&session->picture, &session->report);
    show_picture(session);
    if (!serves) {
        platform_halt();
    }
    /* Its late reply would be taken for that of a later request. */
    if (session->silent_disk != NULL) {
        uint8_t room[LOG_MAX_LINE_SIZE];
        struct writer why = writer_of(BUFFER_OF(room));
        write_format(&why, "%s does not answer", session->silent_disk);
        console_refuse(writer_bytes(&why));
    }
    heap_free(heap, session);
    *clock = read_clock();
    return json;
}
