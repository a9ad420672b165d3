#include "kernel/drivers/keyboard.h"

#include "kernel/arch/platform.h"

enum {
    PORT_DATA = 0x60,
    PORT_STATUS = 0x64,
    STATUS_HAS_DATA = 0x01,
    STATUS_FROM_MOUSE = 0x20,
    STATUS_ABSENT = 0xff,

    CODE_LEFT_SHIFT = 0x2a,
    CODE_RIGHT_SHIFT = 0x36,
    CODE_CAPS_LOCK = 0x3a,
    CODE_RELEASED = 0x80
};

uint8_t keyboard_type(struct keyboard *keyboard, unsigned code, bool is_pressed)
{
    static const uint8_t keys[] = "\0\x1b"
                                  "1234567890-=\b"
                                  "\tqwertyuiop[]\r"
                                  "\0asdfghjkl;'`"
                                  "\0\\zxcvbnm,./\0"
                                  "*\0 ";
    if (code == CODE_LEFT_SHIFT || code == CODE_RIGHT_SHIFT) {
        keyboard->is_shifted = is_pressed;
    }
    keyboard->has_caps_lock ^= code == CODE_CAPS_LOCK && is_pressed;
    uint8_t key = is_pressed && code < sizeof keys ? keys[code] : 0;
    bool is_capital = key >= 'a' && key <= 'z' && keyboard->is_shifted != keyboard->has_caps_lock;
    return is_capital ? key - 'a' + 'A' : key;
}

/* The controller translates into scan code set 1. */
bool keyboard_read(struct keyboard *keyboard, uint8_t *key)
{
    uint8_t status = platform_port_read8(PORT_STATUS);
    if (status == STATUS_ABSENT || !(status & STATUS_HAS_DATA)) {
        return false;
    }
    uint8_t code = platform_port_read8(PORT_DATA);
    *key = status & STATUS_FROM_MOUSE
               ? 0
               : keyboard_type(keyboard, code & ~CODE_RELEASED, !(code & CODE_RELEASED));
    return *key != 0;
}
