#include "tests/kernel/trial.h"

#include <assert.h>
#include <inttypes.h>

#include "kernel/arch/bare/paging.h"
#include "kernel/arch/bare/space.h"
#include "kernel/main/kernel_task.h"
#include "kernel/main/user_sandbox.h"
#include "tests/kernel/program/trial.h"

enum {
    HEAP_SIZE = 5 << 20,
    LOOP_PATIENCE_MS = 50
};

extern const struct user_header hostile_program;

static struct task *task;
static struct sandbox *sandbox;
static struct log *out;
static const void *heap_block;

static void assert_kernel_is_unchanged(void)
{
    bool has_own_registers = get_mark() != TRIAL_PROGRAM_MARK && !rounds_to_zero();
    assert(has_own_registers);
#ifdef __x86_64__
    bool has_own_flags = (__builtin_ia32_readeflags_u64() & 0x40500) == 0;
    assert(has_own_flags);
#endif
}

static bool run(uint64_t result, uint64_t deadline_ms, struct sandbox_call *call,
                struct writer *why)
{
    set_mark(TRIAL_KERNEL_MARK);
    bool has_called = sandbox->run(sandbox, result, deadline_ms, call, why);
    assert_kernel_is_unchanged();
    return has_called;
}

/* Restarts the program, and runs it up to that misdeed. False if there is no such. */
static bool lead_up_to(size_t index, char *name)
{
    struct trial_window *window = (struct trial_window *)sandbox->window.data;
    struct sandbox_call call;
    struct writer unheard = writer_counting();
    sandbox->restart(sandbox);
    bool starts_as_new =
        run(0, CLOCK_NEVER, &call, &unheard) && call.number == TRIAL_STARTED && call.arguments[0];
    assert(starts_as_new);
    if (index == 0) {
        log_announce(out, "program: code=%" PRIx64 " heap=%" PRIx64, call.arguments[1],
                     call.arguments[2]);
    }
    *window = (struct trial_window){"", (uintptr_t)kernel_main, (uintptr_t)heap_block,
                                    (uintptr_t)__builtin_frame_address(0), (uintptr_t)window};
    bool names_it = run(index, CLOCK_NEVER, &call, &unheard) && call.number == TRIAL_NAMED;
    assert(names_it);
    memcpy(name, window->name, sizeof window->name);
    return name[0] != '\0';
}

static void commit(const char *name, uint64_t deadline_ms)
{
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer why = writer_of(BUFFER_OF(room));
    struct sandbox_call call = {.number = TRIAL_NOTHING};
    while (call.number == TRIAL_NOTHING && run(0, deadline_ms, &call, &why)) {
    }
    write_string(&why, call.number == TRIAL_SURVIVED ? "no harm" : "");
    log_announce(out, "misdeed %s: %.*s", name, BYTES_ARG(writer_bytes(&why)));
}

static void commit_all(void *context __attribute__((unused)))
{
    char name[sizeof(struct trial_window)];
    size_t index = 0;
    for (; lead_up_to(index, name); index++) {
        bool is_endless = bytes_equal(bytes_of_string(name), BYTES("loop-for-ever"));
        commit(name, is_endless ? platform_now_ms() + LOOP_PATIENCE_MS : CLOCK_NEVER);
    }
    lead_up_to(index - 1, name);
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer names = writer_of(BUFFER_OF(room));
    platform_name_defences(&names);
    log_announce(out, "left to %s on core %zu, with [%.*s]", name, platform_core_index(),
                 BYTES_ARG(writer_bytes(&names)));
    commit(name, CLOCK_NEVER);
}

void trial_prepare(struct csprng *random, struct log *log)
{
    out = log;
    task = kernel_task_take(csprng_u64(random));
    assert(task != NULL);
    task->main = commit_all;
    sandbox = user_sandbox_take(&hostile_program, HEAP_SIZE, task, random);
    assert(sandbox != NULL);
}

void trial_replace_task(void (*main)(void *context))
{
    task->main = main;
}

/* It goes round paging_grant(), and is not even open to user mode. */
void trial_leak_page(void)
{
    uint64_t page = align_down(space_physical(&task), RANGES_PAGE_SIZE);
    uint64_t kernel_root = paging_root;
    paging_root = paging_user_root;
    paging_map(RANGES_PAGE_SIZE, range_at(page, RANGES_PAGE_SIZE), PAGING_CONSTANTS);
    paging_root = kernel_root;
}

uint64_t trial_poll(const void *kernel_heap)
{
    heap_block = kernel_heap;
    set_mark(TRIAL_KERNEL_MARK);
    return task->resume(task) ? task->due_ms : CLOCK_NEVER;
}
