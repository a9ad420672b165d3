/*
 * The test kernel's edition. It tells all that a release keeps to itself, and does what its command
 * line says:
 *
 *     fault=NAME         commits that fault, and dies of it
 *     fault=all          commits each in turn, says what came of it, and halts
 *     core=N fault=...   the same on core N, from 1 to 9, while core 0 is busy
 *     core=* fault=NAME  on every core at once
 *     early=NAME         commits it just before the page tables are sealed
 *     alias              asks for a page of the heap as if it were a device's registers
 *     fill               takes all the heap but its last pages, and uses those
 *     crypto             compares the fast cryptography with the portable code, on a lone core
 *     disks              overwrites part of every disk
 *     sandbox            runs a hostile program in the sandbox, on the last core
 *     sandbox leak       shows that program a page of the kernel's
 *     sandbox deep       overflows the stack of the task that would run it
 *
 * It also takes the orders of dawdler.c from its clients.
 */
#include "kernel/main/edition.h"

#include <assert.h>
#include <inttypes.h>

#include "kernel/base/stack_protector.h"
#include "kernel/main/console.h"
#include "kernel/main/cores.h"
#include "tests/kernel/disks.h"
#include "tests/kernel/faults.h"
#include "tests/kernel/trial.h"
#include "tests/unit/agreement.h"

enum {
    REGISTERS_PER_LINE = 3,
    LAST_PAGES = 256
};

static struct log out = {.sink = console_write_line};
static bool has_trial;
static unsigned comparisons_left;
static size_t next_fault;
static const struct fault *under_way; /* only while all are committed in turn */

static const struct fault *fault_at(size_t index)
{
    const struct fault *lists[] = {faults_of_any_processor, faults_of_this_processor};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct fault *fault = lists[i]; fault->name != NULL; fault++) {
            if (index-- == 0) {
                return fault;
            }
        }
    }
    return NULL;
}

static void commit(struct bytes name)
{
    const struct fault *fault;
    for (size_t i = 0; (fault = fault_at(i)) != NULL; i++) {
        if (bytes_equal(name, bytes_of_string(fault->name))) {
            fault->commit();
            log_announce(&out, "fault %s: no harm", fault->name);
        }
    }
}

static _Noreturn void commit_the_rest(size_t core)
{
    while ((under_way = fault_at(next_fault++)) != NULL) {
        under_way->commit();
        log_announce(&out, "fault %s: no harm", under_way->name);
    }
    log_announce(&out, "all faults were committed on core %zu", core);
    platform_halt();
}

/* All that a release does about the fault has been done by now, except to report it. */
static void survive(struct bytes why)
{
    if (under_way != NULL) {
        log_announce(&out, "fault %s: %.*s", under_way->name, BYTES_ARG(why));
        cores_enter(commit_the_rest);
    }
}

static void commit_wanted(struct bytes wanted)
{
    if (bytes_equal(wanted, BYTES("all"))) {
        commit_the_rest(platform_core_index());
    }
    commit(wanted);
}

static void obey_on_core(const struct platform_boot *boot, unsigned core, struct heap *heap)
{
    fault_targets.heaps[platform_core_index()] = heap;
    struct reader in = reader_of(boot->command_line);
    if (!read_if(&in, BYTES("core="))) {
        return;
    }
    uint8_t digit = read_u8(&in);
    if (read_if(&in, BYTES(" fault=")) && (digit == '*' || digit == '0' + core)) {
        commit_wanted(in.rest);
    }
    if (core == 0) {
        for (;;) {
            platform_now_ms();
        }
    }
}

/* The bulk comes straight from the pool: to zero gigabytes would cost the host as many. */
static void fill_heap(struct heap *heap)
{
    struct buffer dirty;
    size_t size = LAST_PAGES * HEAP_PAGE_SIZE;
    size_t bulk = (heap_available(heap) - size) / HEAP_PAGE_SIZE;
    bool has_bulk = pool_take(heap->pool, bulk, pool_new_owner(heap->pool), &dirty) != NULL;
    void *last = heap_allocate(heap, size);
    assert(has_bulk && last != NULL && heap_allocate(heap, 2 * HEAP_PAGE_SIZE) == NULL);
    memset(last, 'L', size);
    log_announce(&out, "filled: %zu MiB, the last at %" PRIx64, (dirty.size + size) >> 20,
                 (uint64_t)(uintptr_t)last);
    platform_halt();
}

static void show_layout(const struct platform_boot *boot, const struct heap *heap)
{
    log_announce(&out,
                 "layout: kernel_main=%" PRIx64 " slot=%" PRIx64 " heap=%" PRIx64 " stack=%" PRIx64
                 " canary=%" PRIx64,
                 (uint64_t)(uintptr_t)kernel_main, (uint64_t)(uintptr_t)boot->slot.data,
                 (uint64_t)(uintptr_t)heap->pool->memory,
                 (uint64_t)(uintptr_t)__builtin_frame_address(0), (uint64_t)__stack_chk_guard);
}

static void try_disk(const struct platform_boot *boot, struct block_device *disk)
{
    if (bytes_equal(boot->command_line, BYTES("disks"))) {
        disks_exercise(disk, &out);
    } else if (bytes_equal(boot->command_line, BYTES("growing-disks"))) {
        disks_await_growth(disk, &out);
    }
}

static void recurse_in_task(void *context __attribute__((unused)))
{
    commit(BYTES("recurse"));
}

static void prepare_trial(const struct platform_boot *boot, struct csprng *random)
{
    struct reader in = reader_of(boot->command_line);
    has_trial = read_if(&in, BYTES("sandbox"));
    if (has_trial) {
        trial_prepare(random, &out);
    }
    if (has_trial && read_if(&in, BYTES(" leak"))) {
        trial_leak_page();
    } else if (has_trial && read_if(&in, BYTES(" deep"))) {
        trial_replace_task(recurse_in_task);
    }
}

static void compare_cryptography(void)
{
    const char *difference = agreement_check(--comparisons_left);
    if (difference != NULL || comparisons_left == 0) {
        log_announce(&out, "agreement: %s differs", difference != NULL ? difference : "nothing");
    }
}

static uint64_t poll_trial(unsigned core)
{
    if (comparisons_left > 0) {
        compare_cryptography();
        return 0;
    }
    bool is_here = has_trial && core == cores_count() - 1;
    return is_here ? trial_poll(fault_targets.pool->memory) : CLOCK_NEVER;
}

static void obey_early(const struct platform_boot *boot, const struct pool *pool)
{
    struct reader in = reader_of(boot->command_line);
    if (read_if(&in, BYTES("early="))) {
        commit(in.rest);
    } else if (read_if(&in, BYTES("alias"))) {
        uint64_t page = platform_physical_address(pool->memory);
        log_announce(&out, "alias: %s", platform_map_device(page, 1) ? "mapped" : "refused");
    }
}

static void obey(const struct platform_boot *boot, const struct crew_machine *machine)
{
    show_layout(boot, machine->heap);
    fault_targets = (struct fault_targets){boot->slot, machine->heap->pool, {machine->heap}};
    struct reader in = reader_of(boot->command_line);
    if (read_if(&in, BYTES("fill"))) {
        fill_heap(machine->heap);
    } else if (read_if(&in, BYTES("crypto"))) {
        comparisons_left = AGREEMENT_ROUNDS;
    } else if (read_if(&in, BYTES("fault="))) {
        commit_wanted(in.rest);
    }
}

static void show_registers(struct log *log, const struct platform_fault *fault)
{
    for (size_t first = 0; first < fault->register_count; first += REGISTERS_PER_LINE) {
        uint8_t room[LOG_MAX_LINE_SIZE];
        struct writer line = writer_of(BUFFER_OF(room));
        for (size_t i = first; i < min_of(first + REGISTERS_PER_LINE, fault->register_count); i++) {
            write_format(&line, "%7s=%016" PRIx64, fault->registers[i].name,
                         fault->registers[i].value);
        }
        log_announce(log, "%.*s", BYTES_ARG(writer_bytes(&line)));
    }
}

const struct edition edition = {
    .policy.is_development_build = true,
    .try_disk = try_disk,
    .before_taking_heap = prepare_trial,
    .before_sealing = obey_early,
    .before_serving = obey,
    .before_looping = obey_on_core,
    .in_each_round = poll_trial,
    .before_dying = survive,
    .describe_fault = show_registers,
};
