/* The two packets of an SNTP client (RFC 4330, RFC 5905). */
#pragma once

#include "cfgformat/writer.h"

enum {
    SNTP_PACKET_SIZE = 48
};

/* What an answer is good for. */
enum sntp_verdict {
    SNTP_FOREIGN, /* no server's answer to that request, so it must have no effect */
    SNTP_TIME,
    SNTP_UNSYNCHRONISED,
    SNTP_NONSENSE,
    SNTP_TOO_OFTEN, /* the kiss-o'-death RATE */
    SNTP_DENIED,    /* DENY or RSTR */
};

/*
 * `nonce` is random and not 0. It stands in place of the time of sending, which the server only
 * echoes: whoever cannot see the request cannot answer it, and our clock is not given away.
 */
void sntp_write_request(struct writer *out, uint64_t nonce);

/* With SNTP_TIME, `unix_ms` is the middle of the request's stay at the server: 1968 to 2104. */
enum sntp_verdict sntp_parse_answer(struct bytes packet, uint64_t nonce, int64_t *unix_ms);
