/*
 * The devices that the broker can do without, each behind its key: display, console, keyboard,
 * balloon and socket. One that breaks the protocol is named and left alone, and serving goes on.
 */
#pragma once

#include "cfgformat/schema.h"
#include "kernel/base/log.h"
#include "kernel/base/picture.h"
#include "kernel/drivers/pci.h"

struct pool;

/* Adds a reason to `why` for each that is "on" and cannot be had. */
void extras_start(const struct pci *pci, const struct platform_screen *screen,
                  const struct config *config, struct log *log, struct writer *why);

/* Before the first poll. */
void extras_lend_pool(struct pool *pool);

/* As devices_poll(). */
uint64_t extras_poll(void);

/* ---- For while no loop polls. The first two return once the devices show it, or after 5 s. ----
 */

void extras_show_log(void);
void extras_show_picture(const struct picture *picture);

/* False if none has been pressed on a virtio keyboard. */
bool extras_read_key(uint8_t *key);
