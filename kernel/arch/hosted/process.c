#include "kernel/arch/hosted/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "cfgformat/text.h"

static int stop_signals = -1;

bool process_map_memory(struct buffer *memory, struct writer *why)
{
    memory->size = sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE);
    memory->data = mmap(NULL, memory->size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory->data != MAP_FAILED ||
           refuse(why, "cannot map %zu MiB of memory: %s", memory->size >> 20, strerror(errno));
}

bool process_read_file(const char *path, struct buffer *content, struct writer *why)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        return refuse(why, "cannot open %s: %s", path, strerror(errno));
    }
    content->size = fread(content->data, 1, content->size, file);
    bool is_read = !ferror(file) || refuse(why, "cannot read %s: %s", path, strerror(errno));
    fclose(file);
    return is_read;
}

bool process_get_entropy(struct buffer out, struct writer *why)
{
    return getentropy(out.data, out.size) == 0 ||
           refuse(why, "Linux gives no random bytes: %s", strerror(errno));
}

uint64_t process_uptime_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t process_unix_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void process_catch_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    stop_signals = signalfd(-1, &signals, SFD_CLOEXEC);
    if (stop_signals >= 0) {
        sigprocmask(SIG_BLOCK, &signals, NULL);
    }
    signal(SIGPIPE, SIG_IGN); /* clients are still served when the log has lost its reader */
}

static int ms_until(uint64_t deadline_ms)
{
    return (int)min_of(deadline_ms - min_of(deadline_ms, process_uptime_ms()), INT32_MAX);
}

static bool wait_for(int descriptor, const struct bell *bell, uint64_t duration_us)
{
    struct pollfd watched[] = {{.fd = stop_signals, .events = POLLIN},
                               {.fd = bell->descriptor, .events = POLLIN},
                               {.fd = descriptor, .events = POLLIN}};
    struct timespec timeout = {(time_t)(duration_us / 1000000),
                               (long)(duration_us % 1000000 * 1000)};
    ppoll(watched, COUNT_OF(watched), &timeout, NULL);
    if (watched[1].revents != 0) {
        bell_silence(bell);
    }
    return watched[0].revents == 0;
}

bool process_wait(int descriptor, const struct bell *bell, uint64_t deadline_ms)
{
    return wait_for(descriptor, bell, UINT64_C(1000) * ms_until(deadline_ms));
}

bool process_nap(const struct bell *bell, unsigned duration_us)
{
    return wait_for(-1, bell, duration_us);
}

void process_wait_for_bell(const struct bell *bell, uint64_t deadline_ms)
{
    poll(&(struct pollfd){.fd = bell->descriptor, .events = POLLIN}, 1, ms_until(deadline_ms));
    bell_silence(bell);
}
