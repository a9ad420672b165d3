/* The keys of a US keyboard that make ASCII, and a PS/2 one as the firmware has set it up. */
#pragma once

#include "cfgformat/bytes.h"

/* All zeros at the start. */
struct keyboard {
    bool is_shifted;
    bool has_caps_lock;
};

/*
 * What that event types, or 0. Shift only changes letters. `code` is of scan code set 1, or of
 * Linux's evdev: for these keys they are the same.
 */
uint8_t keyboard_type(struct keyboard *keyboard, unsigned code, bool is_pressed);

/* Takes one event from the PS/2 controller. True if it types something. */
bool keyboard_read(struct keyboard *keyboard, uint8_t *key);
