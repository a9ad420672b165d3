#include "tests/sim/client.h"

#include <assert.h>
#include <stdlib.h>

#include "cfgformat/writer.h"
#include "tests/sim/wire.h"

enum {
    RETRY_MS = 400,
    MAX_FLIGHT_SEGMENTS = 24,
    BROKER_WINDOW_GRAIN = 8, /* a scaled window is rounded down to this */
};

static uint64_t now_ms(const struct sim_client *client)
{
    return client->wire->rig.clock.now_ms;
}

static void transmit(struct sim_client *client, struct segment segment)
{
    segment.peer_address = PEER_ADDRESS;
    segment.peer_port = client->port;
    segment.broker_port = BROKER_PORT;
    struct frame frame = frame_of_segment(&segment);
    wire_send_to_broker(client->wire, &frame);
}

static void send_syn(struct sim_client *client)
{
    uint8_t room[12];
    struct writer options = writer_of(BUFFER_OF(room));
    write_be32(&options, 0x02040000 | client->segment_size);
    write_be32(&options, client->has_sack ? 0x01010402 : 0x01010101);
    write_be32(&options, client->shift >= 0 ? 0x01030300 | client->shift : 0);
    transmit(client, (struct segment){.sequence = client->initial_sequence,
                                      .flags = SYN,
                                      .window = min_of(client->buffer_size, UINT16_MAX),
                                      .options = writer_bytes(&options)});
}

static void write_block(struct sim_client *client, struct writer *out, size_t start, size_t end)
{
    if (start < end) {
        write_be32(out, client->broker_sequence + 1 + start);
        write_be32(out, client->broker_sequence + 1 + end);
    }
}

static struct bytes write_blocks(struct sim_client *client, struct buffer room)
{
    struct dice *dice = &client->wire->dice;
    struct writer out = writer_of(room);
    write_be32(&out, 0x01010500);
    write_block(client, &out, client->repeat_start, client->repeat_end);
    client->repeat_end = 0;
    for (size_t i = 0; i < SIM_CLIENT_BLOCKS; i++) {
        size_t start = client->latest[i];
        if (dice_percent(dice, client->lie_chance)) {
            start = client->received + dice_below(dice, 20000);
            write_block(client, &out, start, start + dice_below(dice, 3000));
        } else if (start > client->received) {
            const bool *flags = client->has_arrived;
            const bool *before = memrchr(flags, false, start);
            const bool *after = memchr(flags + start, false, SIM_CLIENT_MAX_STREAM_SIZE - start);
            write_block(client, &out, before + 1 - flags, after - flags);
        }
    }
    room.data[3] = out.size - 2;
    return bytes_at(room.data, out.size > 4 ? out.size : 0);
}

static void send_at(struct sim_client *client, size_t position, size_t size, uint8_t flags)
{
    unsigned shift = client->shift < 0 ? 0 : client->shift;
    size_t room = client->consumed + client->buffer_size - client->received;
    uint16_t window = min_of(room >> shift, UINT16_MAX);
    size_t next = client->received + (client->received == client->broker_end);
    client->advertised_limit = max_of(client->advertised_limit, next + ((size_t)window << shift));
    uint8_t blocks[36];
    bool has_blocks = client->has_sack && size == 0;
    transmit(client,
             (struct segment){
                 .sequence = client->initial_sequence + 1 + position,
                 .acknowledgement = client->broker_sequence + 1 + next,
                 .flags = ACK | flags,
                 .window = window,
                 .options = has_blocks ? write_blocks(client, BUFFER_OF(blocks)) : BYTES(""),
                 .payload = bytes_at(client->outgoing + position, size),
             });
}

static void acknowledge(struct sim_client *client)
{
    send_at(client, min_of(client->most_sent, max_of(client->send_limit, client->acknowledged)), 0,
            0);
}

/* Returns where the segment ends. */
static size_t send_from(struct sim_client *client, size_t position, size_t limit)
{
    struct dice *dice = &client->wire->dice;
    size_t size =
        dice_percent(dice, 80) ? client->segment_size : 1 + dice_below(dice, client->segment_size);
    size = min_of(size, min_of(limit, client->written) - position);
    bool is_last = client->is_closing && position + size == client->written;
    send_at(client, position, size, is_last ? FIN : 0);
    client->most_sent = max_of(client->most_sent, position + size + is_last);
    return position + size + is_last;
}

void sim_client_connect(struct sim_client *client, struct wire *wire, uint16_t port)
{
    static const unsigned segment_sizes[] = {536, 1200, 1460, 1460};
    static const size_t buffer_sizes[] = {1024, 8192, 65535, 400000};
    struct dice *dice = &wire->dice;
    *client = (struct sim_client){
        .wire = wire,
        .port = port,
        .outgoing = malloc(SIM_CLIENT_MAX_STREAM_SIZE),
        .incoming = malloc(SIM_CLIENT_MAX_STREAM_SIZE),
        .has_arrived = calloc(SIM_CLIENT_MAX_STREAM_SIZE, sizeof(bool)),
        .broker_end = SIZE_MAX,
        .retry_at_ms = wire->rig.clock.now_ms + RETRY_MS,
    };
    /* Half of them soon wrap around. */
    client->initial_sequence = dice_percent(dice, 50) ? dice_roll(dice) : -dice_below(dice, 20000);
    client->segment_size = segment_sizes[dice_below(dice, COUNT_OF(segment_sizes))];
    client->buffer_size = buffer_sizes[dice_below(dice, COUNT_OF(buffer_sizes))];
    client->shift = (int)dice_below(dice, 9) - 1;
    client->has_sack = dice_percent(dice, 70);
    client->lie_chance = dice_percent(dice, 10) ? 2 : 0;
    wire_attach(wire, client);
    send_syn(client);
}

void sim_client_free(struct sim_client *client)
{
    free(client->outgoing);
    free(client->incoming);
    free(client->has_arrived);
}

void sim_client_write(struct sim_client *client, struct bytes data)
{
    assert(!client->is_closing && client->written + data.size < SIM_CLIENT_MAX_STREAM_SIZE);
    bytes_copy(client->outgoing + client->written, data);
    client->written += data.size;
}

void sim_client_close(struct sim_client *client)
{
    client->is_closing = true;
}

struct bytes sim_client_read(struct sim_client *client, size_t size)
{
    size_t unread = client->received - client->consumed;
    struct bytes data = bytes_at(client->incoming + client->consumed, min_of(size, unread));
    client->consumed += data.size;
    if (data.size > 0 && unread > client->buffer_size / 2 && !client->was_reset) {
        acknowledge(client);
    }
    return data;
}

bool sim_client_saw_end(const struct sim_client *client)
{
    return client->consumed == client->broker_end;
}

static void take_syn(struct sim_client *client, const struct segment *segment)
{
    if (!client->is_established) {
        assert(segment->acknowledgement == client->initial_sequence + 1);
        bool scales = client->shift >= (client->has_sack ? 0 : 7);
        assert(segment->options.size == 4U + 4 * scales + 4 * client->has_sack);
        client->shift = scales ? client->shift : -1;
        client->is_established = true;
        client->broker_sequence = segment->sequence;
        client->broker_shift = client->shift < 0 ? 0 : segment->options.data[7];
        client->send_limit = segment->window;
    }
    acknowledge(client);
}

/* Each is of bytes that were sent. Only the first may be of acknowledged ones. */
static void check_blocks(const struct sim_client *client, struct bytes options, size_t acknowledged)
{
    assert(options.size == 0 ||
           (client->has_sack && load_be(options.data, 4) == 0x01010500 + options.size - 2));
    for (size_t place = 4; place < options.size; place += 8) {
        uint32_t start = load_be(options.data + place, 4) - client->initial_sequence - 1;
        uint32_t end = load_be(options.data + place + 4, 4) - client->initial_sequence - 1;
        assert(start < end && end <= client->most_sent);
        assert(start > acknowledged || (place == 4 && end <= acknowledged));
    }
}

static void take_acknowledgement(struct sim_client *client, const struct segment *segment)
{
    size_t position = (uint32_t)(segment->acknowledgement - client->initial_sequence - 1);
    size_t limit = position + ((size_t)segment->window << client->broker_shift);
    assert(position <= client->most_sent);
    check_blocks(client, segment->options, position);
    assert(position <= client->acknowledged || limit + BROKER_WINDOW_GRAIN > client->send_limit);
    client->send_limit = max_of(client->send_limit, limit);
    if (position > client->acknowledged) {
        client->acknowledged = position;
        client->sent = max_of(client->sent, position);
        client->duplicates = 0;
        client->retry_at_ms = now_ms(client) + RETRY_MS;
    } else if (position == client->acknowledged && position < client->sent &&
               segment->payload.size == 0 && ++client->duplicates == 3) {
        send_from(client, position, client->sent);
    }
}

static void take_data(struct sim_client *client, const struct segment *segment, size_t position)
{
    struct bytes data = segment->payload;
    size_t end = position + data.size;
    assert(data.size + segment->options.size <= client->segment_size &&
           end < SIM_CLIENT_MAX_STREAM_SIZE);
    assert(end <= client->broker_end && (data.size == 0 || end <= client->advertised_limit));
    size_t repeated = min_of(data.size, client->received - min_of(client->received, position));
    assert(memcmp(client->incoming + position, data.data, repeated) == 0);
    client->repeat_start = position;
    client->repeat_end = position + repeated;
    if (position > client->received && data.size > 0) {
        memmove(client->latest + 1, client->latest, sizeof client->latest - sizeof position);
        client->latest[0] = position;
    }
    bytes_copy(client->incoming + position, data);
    memset(client->has_arrived + position, true, data.size);
    const bool *gap = memchr(client->has_arrived + client->received, false,
                             SIM_CLIENT_MAX_STREAM_SIZE - client->received);
    client->received = gap - client->has_arrived;
    if (segment->flags & FIN) {
        client->broker_end = end;
    }
}

void sim_client_receive(struct sim_client *client, const struct segment *segment)
{
    int32_t position = (int32_t)(segment->sequence - client->broker_sequence - 1);
    int64_t next = (int64_t)client->received + (client->received == client->broker_end);
    if (client->was_reset) {
        return;
    }
    if (segment->flags & SYN) {
        take_syn(client, segment);
    } else if (segment->flags & RST) {
        client->was_reset = position == next;
        if (position > next) {
            acknowledge(client); /* RFC 5961 3.2 */
        }
    } else {
        take_acknowledgement(client, segment);
        bool takes_room = segment->payload.size > 0 || (segment->flags & FIN);
        if (takes_room) {
            take_data(client, segment, position);
        }
        if (takes_room || position < next) {
            acknowledge(client);
        }
    }
}

uint64_t sim_client_poll(struct sim_client *client)
{
    size_t end = client->written + client->is_closing;
    if (client->was_reset || (client->is_established && client->acknowledged == end)) {
        client->retry_at_ms = now_ms(client) + RETRY_MS;
        return CLOCK_NEVER;
    }
    if (now_ms(client) >= client->retry_at_ms) {
        client->retry_at_ms = now_ms(client) + RETRY_MS;
        client->sent = client->acknowledged;
        if (!client->is_established) {
            send_syn(client);
        } else if (client->sent >= client->send_limit) {
            send_from(client, client->sent, client->sent + 1); /* a probe */
        }
    }
    size_t limit = min_of(client->send_limit,
                          client->acknowledged + MAX_FLIGHT_SEGMENTS * client->segment_size);
    while (client->sent < min_of(limit, end)) {
        client->sent = send_from(client, client->sent, limit);
    }
    return client->retry_at_ms;
}
