/*
 * Work for the watchdog, in the test kernel and in urmqtt-hosted.dawdler. The linker puts it in
 * front of client_receive(), and a client orders it by ending a packet with one of these words:
 *
 *     !dawdle   computes until the watch has counted an overrun, and says how long that took
 *     !linger   stays within the budget until the machine has been stalled, and a little longer
 *     !hang     never returns
 *     !freeze   the same, with interrupts off
 */
#include <assert.h>
#include <inttypes.h>

#include "cfgformat/digest.h"
#include "kernel/broker/broker.h"

enum {
    STALL_MS = 900,
    LINGERING_MS = 50
};

/* Neither way of waiting for ever costs the host ten seconds of a processor. */
#if __STDC_HOSTED__
#include <signal.h>
#include <stdio.h>

#include "kernel/arch/hosted/process.h"

#define now_ms process_uptime_ms
#define await_tick() raise(SIGURG)
#define mask_interrupts()

static void write_line(struct log *log __attribute__((unused)), struct bytes line)
{
    printf("%.*s\n", BYTES_ARG(line));
}
#else
#include "kernel/main/console.h"

#define now_ms platform_now_ms
#define write_line console_write_line
#ifdef __x86_64__
#define await_tick() __asm__ volatile("hlt")
#define mask_interrupts() __asm__ volatile("cli")
#else
#define await_tick() __asm__ volatile("wfi")
#define mask_interrupts() __asm__ volatile("msr daifset, #2; msr cntv_ctl_el0, xzr")
#endif
#endif

static struct log out = {.sink = write_line};

/* A tick that spoilt a register would change a digest. */
static void dawdle(struct watch *watch)
{
    static const uint8_t zeros[4096];
    uint64_t start_ms = now_ms();
    uint64_t overruns = watch->overruns;
    struct digest first = digest_of(BYTES_OF(zeros));
    while (watch->overruns == overruns) {
        struct digest again = digest_of(BYTES_OF(zeros));
        bool is_undisturbed = memcmp(&again, &first, sizeof first) == 0;
        assert(is_undisturbed);
    }
    log_announce(&out, "dawdled for %" PRIu64 " ms", now_ms() - start_ms);
}

static void linger(struct watch *watch)
{
    uint64_t last_ms = now_ms();
    uint64_t began_ms = last_ms;
    log_announce(&out, "lingering");
    for (uint64_t next_ms; (next_ms = now_ms()) < last_ms + STALL_MS; last_ms = next_ms) {
        if (next_ms >= began_ms + LINGERING_MS) {
            began_ms = next_ms;
            watch_enter(watch, "lingering");
        }
    }
    for (uint64_t end_ms = now_ms() + LINGERING_MS; now_ms() < end_ms;) {
    }
    log_announce(&out, "lingered, with %" PRIu64 " overruns", watch->overruns);
}

static _Noreturn void hang(const struct watch *watch, bool takes_interrupts)
{
    log_announce(&out, "hanging on core %u", watch->setting.core);
    if (!takes_interrupts) {
        mask_interrupts();
    }
    for (;;) {
        await_tick();
    }
}

static bool ends_with(struct bytes data, struct bytes word)
{
    return data.size >= word.size && bytes_equal(bytes_after(data, data.size - word.size), word);
}

static void obey(struct watch *watch, struct bytes data)
{
    if (ends_with(data, BYTES("!dawdle"))) {
        dawdle(watch);
    } else if (ends_with(data, BYTES("!linger"))) {
        linger(watch);
    } else if (ends_with(data, BYTES("!hang"))) {
        hang(watch, true);
    } else if (ends_with(data, BYTES("!freeze"))) {
        hang(watch, false);
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
typeof(client_receive) __real_client_receive, __wrap_client_receive;

void __wrap_client_receive(struct broker *broker, struct client *client, struct bytes data)
{
    if (!client->is_guest) { /* which would hear the order a second time */
        obey(broker->watch, data);
    }
    __real_client_receive(broker, client, data);
}
/* NOLINTEND(bugprone-reserved-identifier) */
