#include "kernel/main/console.h"

#include <stdatomic.h>

#include "kernel/base/backlog.h"
#include "kernel/drivers/keyboard.h"
#include "kernel/drivers/pl011.h"
#include "kernel/drivers/screen.h"
#include "kernel/drivers/serial.h"
#include "kernel/main/edition.h"

enum {
    SECONDS_BEFORE_RESET = 60,
    SECONDS_BEFORE_RETREAT = 3
};

static struct serial serial;
static struct pl011 pl011;
static struct screen screen;
static struct keyboard keyboard;
static struct backlog backlog;
static void (*show_last_words)(void);
static bool retreats;

/* Last words need no clock, and must not depend on the state of the kernel's own log. */
static struct log last_words = {.sink = console_write_line};

void console_start_serial(void)
{
    serial_start(&serial, SERIAL_FIRST_PORT);
    serial_write(&serial, BYTES("\r\n")); /* the loader may have left a line open */
}

void console_start_the_rest(const struct platform_boot *boot)
{
    pl011_start(&pl011, boot->board->uart);
    pl011_write(&pl011, BYTES("\r\n"));
    screen_start(&screen, &boot->screen);
}

void console_write_serial(struct bytes text)
{
    serial_write(&serial, text);
    pl011_write(&pl011, text);
}

void console_show_picture(const struct picture *picture)
{
    screen_show_picture(&screen, picture);
}

void console_write_line(struct log *log __attribute__((unused)), struct bytes line)
{
    console_write_serial(line);
    console_write_serial(BYTES("\r\n"));
    screen_write_line(&screen, line);
    backlog_add_line(&backlog, line);
}

size_t console_read(uint64_t *position, struct buffer out)
{
    return backlog_read(&backlog, position, out);
}

bool console_read_key(uint8_t *key)
{
    return serial_read(&serial, key) || pl011_read(&pl011, key) || keyboard_read(&keyboard, key);
}

void console_set_last_words(void (*show)(void))
{
    show_last_words = show;
}

static void fall_silent(void)
{
    if (show_last_words != NULL) {
        show_last_words();
    }
}

void console_power_off(void)
{
    fall_silent();
    platform_power_off();
}

void console_retreat_on_failure(void)
{
    retreats = true;
}

void console_refuse(struct bytes why)
{
    log_announce(&last_words, "refusing to serve: %.*s", BYTES_ARG(why));
    fall_silent();
    if (retreats) {
        platform_reset_after(SECONDS_BEFORE_RETREAT * 1000);
    }
    platform_halt();
}

static _Noreturn void die(struct bytes why, const struct platform_fault *fault)
{
    int seconds = retreats ? SECONDS_BEFORE_RETREAT : SECONDS_BEFORE_RESET;
    if (edition.before_dying != NULL) {
        edition.before_dying(why);
    }
    /* The first core to come here reports, and only once, even if the report itself faults. */
    static atomic_size_t reporter = PLATFORM_MAX_CORES;
    size_t earlier = PLATFORM_MAX_CORES;
    if (atomic_compare_exchange_strong(&reporter, &earlier, platform_core_index())) {
        platform_stop_other_cores();
        log_announce(&last_words, "refusing to serve: fatal error: %.*s", BYTES_ARG(why));
        if (fault != NULL && edition.describe_fault != NULL) {
            edition.describe_fault(&last_words, fault);
        }
        log_announce(&last_words, "restarting in %d s", seconds);
        fall_silent();
    } else if (earlier != platform_core_index()) {
        platform_halt();
    }
    platform_reset_after(seconds * 1000);
}

void console_fatal(const char *format, ...)
{
    uint8_t room[LOG_MAX_LINE_SIZE];
    struct writer why = writer_of(BUFFER_OF(room));
    va_list arguments;
    va_start(arguments, format);
    write_format_list(&why, format, arguments);
    va_end(arguments);
    die(writer_bytes(&why), NULL);
}

void kernel_fault(const struct platform_fault *fault)
{
    die(bytes_of_string(fault->name), fault);
}
