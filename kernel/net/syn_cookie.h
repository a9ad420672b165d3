/*
 * Our initial sequence number, made so that the peer's ACK brings back all that its SYN said
 * (RFC 4987 3.6). Every handshake works this way, so a flood of SYNs costs no memory at all.
 *
 *     24 bits  the peer's initial sequence number, plus a keyed hash of the flow, the period and
 *              the bits below
 *      1 bit   of the period
 *      7 bits  the peer's segment size and window shift, and whether it has SACK
 *
 * Every mix of those would take a bit from the hash, so a few rare ones are declined in part.
 */
#pragma once

#include "kernel/base/siphash.h"
#include "kernel/net/packet.h"

enum {
    SYN_COOKIE_PERIOD_MS = 64 * 1000, /* a cookie lasts for the rest of its period and the next */
    SYN_COOKIE_SPENT_SLOTS = 1024,
};

struct flow {
    uint32_t peer_address;
    uint16_t peer_port;
    uint16_t local_port;
};

struct spent_cookie {
    struct flow flow;
    uint32_t cookie;
};

struct syn_cookies {
    struct siphash_key key;
    struct spent_cookie spent[SYN_COOKIE_SPENT_SLOTS];
};

enum syn_cookie_verdict {
    SYN_COOKIE_INVALID,
    SYN_COOKIE_VALID,
    SYN_COOKIE_OVERTAKING, /* good, but on a segment that is not the first of its stream */
};

/* Good even if it was spent: a small device may start with the same numbers after each boot. */
uint32_t syn_cookie_make(struct syn_cookies *cookies, const struct flow *flow,
                         const struct tcp_segment *syn, uint64_t now_ms);

/* What the cookie holds of the SYN's options. The SYN-ACK must agree to no others. */
struct tcp_options syn_cookie_options(uint32_t cookie);

/* Recovers those options too. */
enum syn_cookie_verdict syn_cookie_check(const struct syn_cookies *cookies, const struct flow *flow,
                                         const struct tcp_segment *segment, uint64_t now_ms,
                                         struct tcp_options *options);

/*
 * Makes the cookie in `segment` invalid until a later one takes its slot, so that a stray duplicate
 * does not open again a connection that has ended.
 */
void syn_cookie_spend(struct syn_cookies *cookies, const struct flow *flow,
                      const struct tcp_segment *segment);
