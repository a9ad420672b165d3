#include "tests/unit/net_rig.h"

#include <assert.h>
#include <stdlib.h>

#include "tests/unit/dice.h"

static struct net_rig the_rig;

static uint8_t *reserve(struct link *link)
{
    struct net_rig *rig = CONTAINER_OF(link, struct net_rig, link);
    return rig->is_link_full ? NULL : rig->sent[rig->sent_count % NET_RIG_FRAMES].data;
}

static void send_reserved(struct link *link, size_t size)
{
    struct net_rig *rig = CONTAINER_OF(link, struct net_rig, link);
    assert(!rig->is_link_full && size >= 60 && size <= LINK_MAX_FRAME_SIZE);
    rig->sent[rig->sent_count++ % NET_RIG_FRAMES].size = size;
}

static struct net_rig *rig_of(struct tcp_listener *listener)
{
    return CONTAINER_OF(listener, struct net_rig, listener);
}

static bool admit(struct tcp_listener *listener, uint32_t peer_address)
{
    assert(peer_address != 0);
    return !rig_of(listener)->refuses_syn;
}

static struct tcp_connection *accept(struct tcp_listener *listener, uint32_t peer_address)
{
    struct net_rig *rig = rig_of(listener);
    assert(peer_address != 0);
    if (rig->refuses_connection) {
        return NULL;
    }
    rig->accepted++;
    rig->connection = malloc(sizeof *rig->connection);
    return rig->connection;
}

static void receive(struct tcp_listener *listener, struct tcp_connection *connection,
                    struct buffer data)
{
    struct net_rig *rig = rig_of(listener);
    assert(!connection->is_paused && data.size > 0 && data.size <= 4096);
    if (rig->on_receive != NULL) {
        rig->on_receive(rig);
    }
    write_bytes(&rig->received, bytes_of_buffer(data));
}

static void writable(struct tcp_listener *listener, struct tcp_connection *connection)
{
    (void)connection;
    rig_of(listener)->writable++;
}

static void closed(struct tcp_listener *listener, struct tcp_connection *connection,
                   enum tcp_ending ending)
{
    struct net_rig *rig = rig_of(listener);
    rig->closed++;
    rig->ending = ending;
    if (rig->connection == connection) {
        rig->connection = NULL;
    }
    free(connection);
}

struct config net_rig_config(void)
{
    struct config config;
    config_set_defaults(&config);
    config.network_mode = CONFIG_NETWORK_STATIC;
    config.network_address = BYTES("\xc0\x00\x02\x02\x18");
    return config;
}

struct net_rig *net_rig_start(const struct config *config)
{
    struct net_rig *rig = &the_rig;
    struct rig *base = &rig->rig;
    rig_init(base, 4 << 20);
    rig->link = (struct link){.reserve = reserve, .send = send_reserved};
    memcpy(rig->link.address, BROKER_STATION, LINK_ADDRESS_SIZE);
    rig->listener = (struct tcp_listener){admit, accept, receive, writable, closed};
    rig->sent_count = rig->taken_count = 0;
    rig->is_link_full = rig->refuses_syn = rig->refuses_connection = false;
    rig->checksum = LINK_UNCHECKED;
    rig->on_receive = NULL;
    rig->connection = NULL;
    rig->accepted = rig->writable = rig->closed = 0;
    rig->received = writer_of(BUFFER_OF(rig->received_room));
    rig->peer_address = PEER_ADDRESS;
    rig->peer_port = PEER_PORT;
    rig->peer_window = UINT16_MAX;
    rig->broker_origin = 0;
    rig->deadline = 0;

    struct net_machine machine = {&base->heap, &base->log, &base->clock, &base->random,
                                  .link = &rig->link};
    rig->net = net_create(&machine, config);
    tcp_listen(rig->net, BROKER_PORT, &rig->listener);
    rig->baseline = base->heap.used;
    return rig;
}

void net_rig_stop(struct net_rig *rig)
{
    net_destroy(rig->net);
    assert(rig->closed == rig->accepted);
    rig_destroy(&rig->rig);
}

void net_rig_round(struct net_rig *rig)
{
    net_run_timers(rig->net);
    rig->deadline = net_flush(rig->net);
}

void net_rig_wait(struct net_rig *rig, uint64_t duration_ms)
{
    struct clock *clock = &rig->rig.clock;
    uint64_t end_ms = clock->now_ms + duration_ms;
    while (rig->deadline <= end_ms) {
        clock->now_ms = max_of(clock->now_ms, rig->deadline);
        net_rig_round(rig);
    }
    clock->now_ms = end_ms;
}

/* In a block of its exact size, so that the sanitizer sees any read beyond it. */
void net_rig_give(struct net_rig *rig, struct frame frame)
{
    uint8_t *exact = malloc(frame.size);
    bytes_copy(exact, frame_bytes(&frame));
    net_receive(rig->net, (struct buffer){exact, frame.size}, rig->checksum);
    free(exact);
}

void net_rig_play(struct net_rig *rig, struct frame frame)
{
    net_rig_give(rig, frame);
    net_rig_round(rig);
}

const struct frame *net_rig_take(struct net_rig *rig)
{
    assert(rig->sent_count - rig->taken_count <= NET_RIG_FRAMES);
    return rig->taken_count < rig->sent_count ? &rig->sent[rig->taken_count++ % NET_RIG_FRAMES]
                                              : NULL;
}

void net_rig_discard(struct net_rig *rig)
{
    rig->taken_count = rig->sent_count;
}

bool net_rig_take_segment(struct net_rig *rig, struct segment *out)
{
    for (const struct frame *frame; (frame = net_rig_take(rig)) != NULL;) {
        if (frame_read_segment(frame, out)) {
            return true;
        }
    }
    return false;
}

static struct segment segment_at(const struct net_rig *rig, uint8_t flags, int64_t position)
{
    return (struct segment){rig->peer_address,      rig->peer_port, BROKER_PORT,
                            PEER_ORIGIN + position, .flags = flags, .window = rig->peer_window};
}

struct frame net_rig_segment(const struct net_rig *rig, uint8_t flags, int64_t position,
                             int64_t acknowledged, struct bytes payload)
{
    struct segment segment = segment_at(rig, flags, position);
    segment.acknowledgement = rig->broker_origin + acknowledged;
    segment.payload = payload;
    return frame_of_segment(&segment);
}

struct frame net_rig_report(const struct net_rig *rig, int64_t position, int64_t acknowledged,
                            const int32_t *edges, size_t block_count)
{
    uint8_t room[40];
    struct writer options = writer_of(BUFFER_OF(room));
    write_be32(&options, block_count > 0 ? 0x01010502 + 8 * block_count : 0);
    for (size_t i = 0; i < 2 * block_count; i++) {
        write_be32(&options, rig->broker_origin + edges[i]);
    }
    struct segment segment = segment_at(rig, ACK, position);
    segment.acknowledgement = rig->broker_origin + acknowledged;
    segment.options = writer_bytes(&options);
    return frame_of_segment(&segment);
}

struct segment net_rig_knock(struct net_rig *rig, struct bytes options)
{
    struct segment segment = segment_at(rig, SYN, -1);
    segment.options = options;
    net_rig_play(rig, frame_of_segment(&segment));
    bool is_answered = net_rig_take_segment(rig, &segment);
    assert(is_answered && segment.flags == (SYN | ACK));
    rig->broker_origin = segment.sequence + 1;
    return segment;
}

void net_rig_connect(struct net_rig *rig, struct bytes options)
{
    net_rig_knock(rig, options);
    net_rig_play(rig, net_rig_segment(rig, ACK, 0, 0, BYTES("")));
    assert(rig->connection != NULL);
}

struct bytes net_rig_stream(size_t position, size_t size)
{
    static uint8_t stream[sizeof the_rig.received_room];
    static bool is_made;
    if (!is_made) {
        dice_fill(&(struct dice){0}, BUFFER_OF(stream));
        is_made = true;
    }
    assert(position + size <= sizeof stream);
    return bytes_at(stream + position, size);
}
