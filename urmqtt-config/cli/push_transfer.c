#include <stdio.h>
#include <unistd.h>

#include "kernel/store/disk_map.h"
#include "urmqtt-config/cli/push.h"

enum {
    MAX_PIECE_SIZE = 128 << 10,
    BAR_WIDTH = 40,
    STEPS_WITHOUT_TERMINAL = 4
};

bool push_ask_description(struct push *push, struct push_description *out)
{
    struct bytes body;
    if (!control_line_send(&push->line, CONTROL_DESCRIBE, BYTES(""), &body)) {
        return false;
    }
    uint8_t *copy = call_allocate(push->call, body.size);
    bytes_copy(copy, body);
    return push_description_parse(bytes_at(copy, body.size), out) ||
           control_line_is_garbled(&push->line);
}

/* On a terminal it redraws one line. Elsewhere it writes a few. */
static void show_progress(size_t before, size_t sent, size_t total)
{
    bool is_terminal = isatty(STDERR_FILENO);
    size_t steps = is_terminal ? 100 : STEPS_WITHOUT_TERMINAL;
    if (sent * steps / total > before * steps / total) {
        char bar[BAR_WIDTH + 1] = {0};
        memset(bar, '#', sent * BAR_WIDTH / total);
        fprintf(stderr, "[%-*s] %3zu%% of %zu KiB%c", BAR_WIDTH, bar, sent * 100 / total,
                total >> 10, is_terminal && sent < total ? '\r' : '\n');
    }
}

static bool upload(struct push *push, enum control_command command, struct bytes content)
{
    size_t unit = command == CONTROL_UPLOAD_IMAGE ? DISK_SECTOR_SIZE : 1;
    size_t most = control_line_max_payload(&push->line);
    size_t piece_size = min_of(most - min_of(most, PUSH_PIECE_HEADER_SIZE), MAX_PIECE_SIZE);
    piece_size = max_of(piece_size / unit, 1) * unit;
    size_t room_size = PUSH_PIECE_HEADER_SIZE + piece_size;
    struct buffer room = {call_allocate(push->call, room_size), room_size};
    for (size_t offset = 0; offset < content.size; offset += piece_size) {
        struct bytes data = bytes_head(bytes_after(content, offset), piece_size);
        struct writer payload = writer_of(room);
        struct bytes body;
        push_piece_write(&payload, (struct push_piece){content.size, offset, data});
        if (!control_line_send(&push->line, command, writer_bytes(&payload), &body)) {
            return false;
        }
        if (command == CONTROL_UPLOAD_IMAGE) {
            show_progress(offset, offset + data.size, content.size);
        }
    }
    return true;
}

static bool order(struct push *push, enum control_command command, struct bytes uploaded,
                  struct control_result *result)
{
    struct push_order order = {digest_of(uploaded), push->running.configuration.blob.fingerprint};
    return control_line_order(&push->line, command, bytes_at(&order, sizeof order), result);
}

bool push_live(struct push *push, struct control_result *result)
{
    struct bytes blob = push->next.blob.whole;
    return upload(push, CONTROL_UPLOAD, blob) && order(push, CONTROL_APPLY, blob, result);
}

bool push_configuration_for_trial(struct push *push)
{
    struct bytes blob = push->next.blob.whole;
    return upload(push, CONTROL_UPLOAD, blob) &&
           order(push, CONTROL_TRY_CONFIGURATION, blob, &(struct control_result){0});
}

bool push_image_for_trial(struct push *push)
{
    struct bytes image = bytes_head(push->next.image.file, push->next.image.volume_size);
    return upload(push, CONTROL_UPLOAD_IMAGE, image) && upload(push, CONTROL_UPLOAD, push->proof) &&
           order(push, CONTROL_TRY_IMAGE, image, &(struct control_result){0});
}
