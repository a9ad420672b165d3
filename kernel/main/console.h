/* The serial port and the screen as one console, and the kernel's last words on it. */
#pragma once

#include "kernel/arch/platform.h"
#include "kernel/base/log.h"
#include "kernel/base/picture.h"

void console_start_serial(void);

/* Those parts that need memory mapped. */
void console_start_the_rest(const struct platform_boot *boot);

/* A sink for struct log. */
void console_write_line(struct log *log, struct bytes line);

/* As it is, and to nothing but the serial port. */
void console_write_serial(struct bytes text);

/* See screen_show_picture(). */
void console_show_picture(const struct picture *picture);

/* The lines so far, as backlog_read() gives them, for devices that the loop brings up to date. */
size_t console_read(uint64_t *position, struct buffer out);

/* From the serial port or a PS/2 keyboard. False if none has been pressed. */
bool console_read_key(uint8_t *key);

/* `show` is called once there will be no more turns of the loop. */
void console_set_last_words(void (*show)(void));

_Noreturn void console_power_off(void);

/* For a trial: both of the following reset the machine within seconds, into the image before. */
void console_retreat_on_failure(void);

/* For what a restart would not mend: says "refusing to serve: <why>", and halts. */
_Noreturn void console_refuse(struct bytes why);

/* For what it may: says the same, leaves it to be read for a minute, and resets the machine. */
_Noreturn void console_fatal(const char *format, ...) PRINTF_LIKE(1);
