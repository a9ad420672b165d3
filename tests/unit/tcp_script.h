/* The words in which the TCP tests are written. Each acts on the variable `rig`. */
#pragma once

#include "tests/unit/net_rig.h"
#include "tests/unit/test.h"

enum {
    MSS = 1460
};

#define PLAIN HEX("0204 05b4")
#define SCALED HEX("0204 05b4 01 030307")
#define WITH_SACK HEX("0204 05b4 0101 0402")

/* A segment with that part of net_rig_stream(): without a round after it, and with one. */
#define give(flags, position, size, acknowledged)                         \
    net_rig_give(rig, net_rig_segment(rig, flags, position, acknowledged, \
                                      net_rig_stream((size) > 0 ? (position) : 0, size)))
#define play(flags, position, size, acknowledged) \
    (give(flags, position, size, acknowledged), net_rig_round(rig))

/* The broker's next segment, whatever its PSH. It is the value too. */
#define expect(flags, position, size, acknowledged) \
    expect_segment(rig, flags, position, size, acknowledged, __FILE__, __LINE__)
#define expect_silence() assert_false(net_rig_take_segment(rig, &(struct segment){0}))
#define expect_received(size) \
    assert_bytes_equal(writer_bytes(&rig->received), net_rig_stream(0, size))

/* The broker is silent until just then. */
#define wait_exactly(duration_ms) \
    (net_rig_wait(rig, (duration_ms) - 1), expect_silence(), net_rig_wait(rig, 1))

/* No memory beyond the connection itself, and no timer. */
#define expect_idle()                                                                     \
    (assert_int_equal(rig->rig.heap.used, rig->baseline), net_rig_wait(rig, 1000 * 1000), \
     assert_int_equal(rig->deadline, CLOCK_NEVER), expect_silence())

#define expect_ending(expected)                              \
    (net_rig_wait(rig, 0), assert_int_equal(rig->closed, 1), \
     assert_int_equal(rig->ending, expected))

static inline struct segment expect_segment(struct net_rig *rig, uint8_t flags, int32_t position,
                                            size_t size, int32_t acknowledged, const char *file,
                                            int line)
{
    struct segment segment = {0};
    _assert_true(net_rig_take_segment(rig, &segment), "a segment was sent", file, line);
    _assert_int_equal(segment.flags & ~PSH, flags, file, line);
    _assert_int_equal((int32_t)(segment.sequence - rig->broker_origin), position, file, line);
    _assert_int_equal((int32_t)(segment.acknowledgement - PEER_ORIGIN), acknowledged, file, line);
    check_bytes_equal(segment.payload, net_rig_stream(size > 0 ? position : 0, size), file, line);
    return segment;
}

static inline struct net_rig *listening(void)
{
    struct config config = net_rig_config();
    return net_rig_start(&config);
}

static inline struct net_rig *connected(struct bytes options)
{
    struct net_rig *rig = listening();
    net_rig_connect(rig, options);
    return rig;
}

/* The owner sends that part of net_rig_stream(), and a round follows. */
static inline void say(struct net_rig *rig, size_t position, size_t size)
{
    assert_true(tcp_send(rig->net, rig->connection, net_rig_stream(position, size)));
    net_rig_round(rig);
}

static inline size_t count_segments(struct net_rig *rig)
{
    size_t count = 0;
    while (net_rig_take_segment(rig, &(struct segment){0})) {
        count++;
    }
    return count;
}

static inline void exhaust_memory(struct net_rig *rig)
{
    rig->rig.heap.limit = rig->rig.heap.used;
}
