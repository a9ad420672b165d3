#include "kernel/drivers/virtio_gpu.h"

#include "kernel/base/log.h"

enum {
    /* 5.7.6.7 */
    CREATE_RESOURCE = 0x101,
    SET_SCANOUT = 0x103,
    FLUSH_RESOURCE = 0x104,
    TRANSFER_TO_HOST = 0x105,
    ATTACH_BACKING = 0x106,
    ANSWER_OK = 0x1100,
    HEADER_SIZE = 24,
    FORMAT_B8G8R8X8 = 2,

    RESOURCE = 1,
    WIDTH = 1024,
    HEIGHT = 768,
    PIXEL_SIZE = 4,
    PICTURE_SIZE = WIDTH * HEIGHT * PIXEL_SIZE,

    ANSWER_OFFSET = 64,
    BUFFER_COUNT = 2 /* a transfer and a flush */
};

/* All that follows a command's header is words of 32 bits. */
static void send(struct virtio_gpu *gpu, uint32_t type, struct bytes words)
{
    uint16_t id = gpu->unanswered++;
    uint8_t *buffer = virtqueue_buffer(&gpu->commands.ring, id);
    memset(buffer, 0, ANSWER_OFFSET + HEADER_SIZE);
    store_le(buffer, sizeof type, type);
    bytes_copy(buffer + HEADER_SIZE, words);
    const struct virtqueue_part parts[] = {{0, HEADER_SIZE + words.size, false},
                                           {ANSWER_OFFSET, HEADER_SIZE, true}};
    virtqueue_offer_parts(&gpu->commands.ring, id, parts, COUNT_OF(parts));
}

static void take_answer(struct virtio_gpu *gpu, uint16_t id)
{
    gpu->unanswered--;
    if (load_le(virtqueue_buffer(&gpu->commands.ring, id) + ANSWER_OFFSET, 4) != ANSWER_OK) {
        gpu->device.fault = "turns down a command for a picture of 1024 by 768";
    }
}

static bool call(struct virtio_gpu *gpu, uint32_t type, struct bytes words, struct writer *why)
{
    send(gpu, type, words);
    struct virtqueue_reply reply;
    if (virtio_await(&gpu->commands, &reply)) {
        take_answer(gpu, reply.id);
    }
    return virtio_fault(&gpu->device) == NULL || refuse(why, "%s", virtio_fault(&gpu->device));
}

/* 5.7.6.1 */
bool virtio_gpu_start(struct virtio_gpu *gpu, const struct pci_function *function,
                      struct writer *why)
{
    *gpu = (struct virtio_gpu){0};
    struct virtqueue_shape shape = {BUFFER_COUNT, 2 * ANSWER_OFFSET, 2, false};
    if (!virtio_open(&gpu->device, function, 0, why) ||
        !virtio_add_queue(&gpu->device, &gpu->commands, 0, shape, why)) {
        return false;
    }
    if (gpu->commands.ring.shape.count < BUFFER_COUNT) {
        return refuse(why, "has too short a queue");
    }
    struct platform_dma picture;
    if (!platform_take_dma(PICTURE_SIZE, &picture)) {
        return refuse(why, "needs more memory than there is");
    }
    screen_start(&gpu->screen,
                 &(struct platform_screen){PLATFORM_SCREEN_PIXELS, WIDTH, HEIGHT, PIXEL_SIZE,
                                           WIDTH * PIXEL_SIZE, picture.data});
    virtio_run(&gpu->device);
    const uint32_t create[] = {RESOURCE, FORMAT_B8G8R8X8, WIDTH, HEIGHT};
    const uint32_t attach[] = {RESOURCE,     1, picture.address, picture.address >> 32,
                               PICTURE_SIZE, 0};
    const uint32_t scan_out[] = {0, 0, WIDTH, HEIGHT, 0, RESOURCE};
    return call(gpu, CREATE_RESOURCE, BYTES_OF(create), why) &&
           call(gpu, ATTACH_BACKING, BYTES_OF(attach), why) &&
           call(gpu, SET_SCANOUT, BYTES_OF(scan_out), why);
}

static bool draw_line(struct virtio_gpu *gpu, backlog_reader *read_log)
{
    uint8_t room[LOG_MAX_LINE_SIZE + 2];
    struct bytes text = bytes_at(room, read_log(&gpu->position, BUFFER_OF(room)));
    if (text.size == 0) {
        return false;
    }
    gpu->position -= bytes_after(text, bytes_find(text, '\n') + 1).size;
    screen_write_line(&gpu->screen, bytes_head(text, bytes_find(text, '\r')));
    return true;
}

/* 5.7.6.2 */
bool virtio_gpu_poll(struct virtio_gpu *gpu, backlog_reader *read_log)
{
    struct virtqueue_reply reply;
    while (virtqueue_collect(&gpu->commands.ring, &reply)) {
        take_answer(gpu, reply.id);
    }
    if (gpu->unanswered > 0) {
        return false;
    }
    unsigned lines = 0;
    while (lines < SCREEN_MAX_ROWS && draw_line(gpu, read_log)) {
        lines++;
    }
    bool has_news = lines > 0 || gpu->is_stale;
    gpu->is_stale = false;
    if (has_news) {
        static const uint32_t transfer[] = {0, 0, WIDTH, HEIGHT, 0, 0, RESOURCE, 0};
        static const uint32_t flush[] = {0, 0, WIDTH, HEIGHT, RESOURCE, 0};
        send(gpu, TRANSFER_TO_HOST, BYTES_OF(transfer));
        send(gpu, FLUSH_RESOURCE, BYTES_OF(flush));
        virtio_flush(&gpu->commands);
    }
    return !has_news;
}

void virtio_gpu_draw(struct virtio_gpu *gpu, const struct picture *picture)
{
    screen_show_picture(&gpu->screen, picture);
    gpu->is_stale = true;
}
