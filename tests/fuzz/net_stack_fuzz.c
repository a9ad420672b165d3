/*
 * A script of frames, pauses and calls by the owner, played to a stack that has a connection.
 * Whatever the order, both streams must stay intact and all memory must come back.
 */
#include "cfgformat/reader.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/net_rig.h"

/* seeds/net_stack.py has the same list. */
enum step {
    STEP_SEGMENT,
    STEP_FRAME,
    STEP_ROUND,
    STEP_WAIT,
    STEP_CALL,
    STEP_CALL_ON_RECEIVE,
    STEP_RATION_MEMORY,
    STEP_TOGGLE_LINK,
    STEP_REPORT,
    STEP_COUNT
};

enum {
    STREAM_LIMIT = 400 * 1000
};

static struct {
    size_t queued;
    uint8_t next_call;
    bool is_stream_unknown; /* a raw frame or a new connection may have added anything to it */
} script;

static void call(struct net_rig *rig)
{
    struct tcp_connection *connection = rig->connection;
    size_t size = script.next_call * script.next_call;
    if (connection == NULL) {
        return;
    }
    switch (script.next_call) {
    case 0:
        tcp_pause(rig->net, connection);
        break;
    case 1:
        tcp_resume(rig->net, connection);
        break;
    case 2:
        tcp_close(rig->net, connection);
        break;
    case 3:
        tcp_abort(rig->net, connection);
        break;
    case 4:
        tcp_probe(rig->net, connection);
        break;
    default:
        if (script.queued + size < STREAM_LIMIT &&
            tcp_send(rig->net, connection, net_rig_stream(script.queued, size))) {
            script.queued += size;
        }
    }
}

/* Its numbers are relative to what the connection expects, so that most segments are near it. */
static void give_segment(struct net_rig *rig, struct reader *in)
{
    uint8_t flags = read_u8(in);
    int64_t position = (int16_t)read_be16(in);
    int64_t acknowledged = (int16_t)read_be16(in);
    rig->peer_window = read_be16(in);
    size_t size = read_be16(in) % 1461;
    if (rig->connection != NULL && rig->accepted == 1) {
        position += (int32_t)(rig->connection->receive_next - PEER_ORIGIN);
        acknowledged += (int32_t)(rig->connection->send_unacknowledged - rig->broker_origin);
    }
    bool has_data = position >= 0 && position < STREAM_LIMIT;
    struct bytes payload = has_data ? net_rig_stream(position, size) : BYTES("");
    unsigned accepted = rig->accepted;
    net_rig_give(rig, net_rig_segment(rig, flags, position, acknowledged, payload));

    /* Whoever has a cookie can work out the one for another first sequence number. */
    script.is_stream_unknown |= rig->accepted > accepted && position != 0;
}

/* SACK blocks, which may say anything. */
static void give_report(struct net_rig *rig, struct reader *in)
{
    if (rig->connection == NULL || rig->accepted > 1) {
        return;
    }
    int32_t first = (int32_t)(rig->connection->send_unacknowledged - rig->broker_origin);
    int32_t acknowledged = first + read_be16(in);
    size_t count = 1 + read_u8(in) % 4;
    int32_t edges[8];
    for (size_t i = 0; i < 2 * count; i++) {
        edges[i] = first + (int16_t)read_be16(in);
    }
    int32_t position = (int32_t)(rig->connection->receive_next - PEER_ORIGIN);
    net_rig_give(rig, net_rig_report(rig, position, acknowledged, edges, count));
}

static void give_frame(struct net_rig *rig, struct reader *in)
{
    struct frame frame = frame_of(read_prefixed(in, 1));
    frame_fix_checksums(&frame);
    net_rig_give(rig, frame);
    script.is_stream_unknown = true;
}

static void take_step(struct net_rig *rig, struct reader *in)
{
    switch (read_u8(in) % STEP_COUNT) {
    case STEP_SEGMENT:
        give_segment(rig, in);
        break;
    case STEP_REPORT:
        give_report(rig, in);
        break;
    case STEP_FRAME:
        give_frame(rig, in);
        break;
    case STEP_ROUND:
        net_rig_round(rig);
        break;
    case STEP_WAIT:
        net_rig_round(rig);
        net_rig_wait(rig, UINT64_C(1) << read_u8(in) % 18);
        break;
    case STEP_CALL:
        script.next_call = read_u8(in);
        call(rig);
        break;
    case STEP_CALL_ON_RECEIVE:
        script.next_call = read_u8(in);
        rig->on_receive = rig->on_receive == NULL ? call : NULL;
        break;
    case STEP_RATION_MEMORY:
        rig->rig.heap.limit = rig->rig.heap.used + (UINT64_C(1) << read_u8(in) % 21);
        break;
    default:
        rig->is_link_full = !rig->is_link_full;
    }
}

static void check_output(struct net_rig *rig)
{
    rig->taken_count = rig->sent_count - min_of(rig->sent_count - rig->taken_count, NET_RIG_FRAMES);
    for (struct segment segment; net_rig_take_segment(rig, &segment);) {
        size_t position = segment.sequence - rig->broker_origin;
        assert(segment.payload.size == 0 || rig->accepted > 1 ||
               (position + segment.payload.size <= script.queued &&
                bytes_equal(segment.payload, net_rig_stream(position, segment.payload.size))));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader in = reader_of(bytes_at(data, size));
    struct config config = net_rig_config();
    config.network_gateway = BYTES("\xc0\x00\x02\xfe");
    struct net_rig *rig = net_rig_start(&config);
    memset(&script, 0, sizeof script);
    struct bytes options = BYTES("\x02\x04\x05\xb4\x01\x01\x04\x02\x01\x03\x03\x04");
    net_rig_connect(rig, bytes_head(options, read_u8(&in) % 4 * 4));
    while (reader_more(&in)) {
        take_step(rig, &in);
        check_output(rig);
    }
    assert(script.is_stream_unknown ||
           bytes_equal(writer_bytes(&rig->received), net_rig_stream(0, rig->received.size)));

    /* Left alone, a connection ends or goes idle. */
    rig->is_link_full = false;
    rig->on_receive = NULL;
    script.next_call = 1;
    call(rig);
    net_rig_round(rig);
    net_rig_wait(rig, 300 * 1000);
    assert(rig->deadline == CLOCK_NEVER && rig->rig.heap.used == rig->baseline);
    net_rig_stop(rig);
    return 0;
}
