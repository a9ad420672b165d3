#include "kernel/net/syn_cookie.h"

#include <assert.h>

enum {
    PERIOD_BIT = 7,
    PLAIN_BITS = PERIOD_BIT + 1,
    DEFAULT_SEGMENT_SIZE = 536, /* RFC 9293 3.7.1 */

    /* A code is one of the tiny sizes alone, or any other size with one of these kinds. */
    TINY_SIZES = 2,
    KIND_BARE = 0,
    KIND_SHIFT = 1, /* and up: without SACK, only the usual shifts */
    FIRST_USUAL_SHIFT = 7,
    USUAL_SHIFTS = 4,
    KIND_SACK = KIND_SHIFT + USUAL_SHIFTS,
    KIND_SACK_AND_SHIFT, /* and up: every shift */
    KINDS = KIND_SACK_AND_SHIFT + TCP_MAX_WINDOW_SHIFT + 1,
};

/* Small stacks, the default, tunnels, clouds with an MTU of 1450 or 1460, PPPoE, and Ethernet. */
static const uint16_t segment_sizes[] = {64, 256, 536, 1024, 1220, 1360, 1410, 1460};

static_assert(TINY_SIZES + (COUNT_OF(segment_sizes) - TINY_SIZES) * KINDS == 1 << PERIOD_BIT,
              "every code has a meaning");

static uint32_t field(uint32_t word, unsigned first_bit, unsigned bit_count)
{
    return word >> first_bit & ((1u << bit_count) - 1);
}

static unsigned kind_of(const struct tcp_options *options)
{
    if (options->permits_sack) {
        return options->scales_windows ? KIND_SACK_AND_SHIFT + options->window_shift : KIND_SACK;
    }
    unsigned place = options->window_shift - FIRST_USUAL_SHIFT;
    return options->scales_windows && place < USUAL_SHIFTS ? KIND_SHIFT + place : KIND_BARE;
}

static uint32_t encode_options(const struct tcp_options *options)
{
    unsigned size = options->segment_size != 0 ? options->segment_size : DEFAULT_SEGMENT_SIZE;
    uint32_t index = COUNT_OF(segment_sizes) - 1;
    while (index > 0 && segment_sizes[index] > size) {
        index--;
    }
    return index < TINY_SIZES ? index
                              : TINY_SIZES + (index - TINY_SIZES) * KINDS + kind_of(options);
}

struct tcp_options syn_cookie_options(uint32_t cookie)
{
    uint32_t code = field(cookie, 0, PERIOD_BIT);
    if (code < TINY_SIZES) {
        return (struct tcp_options){.segment_size = segment_sizes[code]};
    }
    unsigned kind = (code - TINY_SIZES) % KINDS;
    struct tcp_options options = {
        .segment_size = segment_sizes[TINY_SIZES + (code - TINY_SIZES) / KINDS],
        .scales_windows = kind != KIND_BARE && kind != KIND_SACK,
        .permits_sack = kind >= KIND_SACK,
    };
    if (options.scales_windows) {
        options.window_shift = options.permits_sack ? kind - KIND_SACK_AND_SHIFT
                                                    : kind - KIND_SHIFT + FIRST_USUAL_SHIFT;
    }
    return options;
}

static uint32_t bake(const struct syn_cookies *cookies, const struct flow *flow, uint32_t sequence,
                     uint32_t period, uint32_t plain)
{
    uint32_t words[] = {flow->peer_address, (uint32_t)flow->peer_port << 16 | flow->local_port,
                        period, plain};
    return ((uint32_t)siphash(&cookies->key, BYTES_OF(words)) + sequence) << PLAIN_BITS | plain;
}

static size_t slot_of(uint32_t cookie)
{
    return (cookie >> PLAIN_BITS) % SYN_COOKIE_SPENT_SLOTS;
}

static bool is_spent(const struct syn_cookies *cookies, const struct flow *flow, uint32_t cookie)
{
    const struct spent_cookie *spent = &cookies->spent[slot_of(cookie)];
    return spent->cookie == cookie && memcmp(&spent->flow, flow, sizeof *flow) == 0;
}

uint32_t syn_cookie_make(struct syn_cookies *cookies, const struct flow *flow,
                         const struct tcp_segment *syn, uint64_t now_ms)
{
    uint32_t period = now_ms / SYN_COOKIE_PERIOD_MS;
    uint32_t plain = (period & 1) << PERIOD_BIT | encode_options(&syn->options);
    uint32_t cookie = bake(cookies, flow, syn->sequence, period, plain);
    if (is_spent(cookies, flow, cookie)) {
        cookies->spent[slot_of(cookie)] = (struct spent_cookie){0};
    }
    return cookie;
}

enum syn_cookie_verdict syn_cookie_check(const struct syn_cookies *cookies, const struct flow *flow,
                                         const struct tcp_segment *segment, uint64_t now_ms,
                                         struct tcp_options *options)
{
    uint32_t cookie = segment->acknowledgement - 1;
    uint32_t period = now_ms / SYN_COOKIE_PERIOD_MS;
    period -= (period ^ field(cookie, PERIOD_BIT, 1)) & 1;
    *options = syn_cookie_options(cookie);

    /* The sequence number is only added, so the difference says how far into its stream this is. */
    uint32_t if_first =
        bake(cookies, flow, segment->sequence - 1, period, field(cookie, 0, PLAIN_BITS));
    uint32_t offset = (if_first - cookie) >> PLAIN_BITS;
    if (offset > UINT16_MAX || is_spent(cookies, flow, cookie)) {
        return SYN_COOKIE_INVALID;
    }
    return offset == 0 ? SYN_COOKIE_VALID : SYN_COOKIE_OVERTAKING;
}

void syn_cookie_spend(struct syn_cookies *cookies, const struct flow *flow,
                      const struct tcp_segment *segment)
{
    uint32_t cookie = segment->acknowledgement - 1;
    cookies->spent[slot_of(cookie)] = (struct spent_cookie){*flow, cookie};
}
