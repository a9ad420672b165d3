#include "kernel/drivers/virtio_input.h"

#include "cfgformat/text.h"

enum {
    /* 5.8.4 */
    CONFIG_SELECT = 0,
    CONFIG_SUBSELECT = 1,
    CONFIG_SIZE = 2,
    CONFIG_BITMAP = 8,
    SELECT_EVENT_CODES = 0x11,

    /* 5.8.6 leaves the numbers to Linux's evdev. */
    EVENT_SIZE = 8,
    EVENT_KEY = 1,
    KEY_ENTER = 28,
    KEY_PRESSED = 1,

    EVENT_COUNT = 64
};

static bool has_enter_key(const struct virtio *device)
{
    virtio_write_config(device, CONFIG_SELECT, 1, SELECT_EVENT_CODES);
    virtio_write_config(device, CONFIG_SUBSELECT, 1, EVENT_KEY);
    return virtio_read_config(device, CONFIG_SIZE, 1) > KEY_ENTER / 8 &&
           (virtio_read_config(device, CONFIG_BITMAP + KEY_ENTER / 8, 1) >> KEY_ENTER % 8 & 1);
}

bool virtio_input_start(struct virtio_input *input, const struct pci_function *function,
                        struct writer *why)
{
    if (!virtio_open(&input->device, function, 0, why)) {
        return false;
    }
    if (!has_enter_key(&input->device)) {
        return refuse(why, "is no keyboard");
    }
    struct virtqueue_shape shape = {EVENT_COUNT, EVENT_SIZE, 1, .is_incoming = true};
    if (!virtio_add_queue(&input->device, &input->events, 0, shape, why)) {
        return false;
    }
    for (uint16_t id = 0; id < input->events.ring.shape.count; id++) {
        virtqueue_offer(&input->events.ring, id, EVENT_SIZE);
    }
    virtio_run(&input->device);
    virtio_flush(&input->events);
    return true;
}

/* The device does not learn of the buffer before the next flush. */
static bool take_key(struct virtio_input *input, uint8_t *key)
{
    *key = 0;
    struct virtqueue_reply reply;
    while (*key == 0 && virtqueue_collect(&input->events.ring, &reply)) {
        struct reader event = reader_of(bytes_of_buffer(reply.written));
        uint16_t type = read_le16(&event);
        uint16_t code = read_le16(&event);
        uint32_t value = read_le32(&event);
        if (type == EVENT_KEY && value <= KEY_PRESSED) {
            *key = keyboard_type(&input->keyboard, code, value == KEY_PRESSED);
        }
        virtqueue_offer(&input->events.ring, reply.id, EVENT_SIZE);
    }
    return *key != 0;
}

bool virtio_input_read(struct virtio_input *input, uint8_t *key)
{
    bool has_key = take_key(input, key);
    virtio_flush(&input->events);
    return has_key;
}

bool virtio_input_poll(struct virtio_input *input)
{
    bool was_pressed = false;
    for (uint8_t key; take_key(input, &key);) {
        was_pressed |= key == '\r';
    }
    virtio_flush(&input->events);
    return was_pressed;
}
