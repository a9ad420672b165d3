#include "kernel/ops/sntp.h"

#include "cfgformat/reader.h"

#define UNIX_EPOCH_S INT64_C(2208988800) /* from 1900 */

enum {
    OLDEST_VERSION = 3,
    VERSION = 4,
    MODE_CLIENT = 3,
    MODE_SERVER = 4,
    LEAP_UNSYNCHRONISED = 3,
    STRATUM_KISS = 0,
    MAX_STRATUM = 15,
    MAX_ROOT_DISTANCE = 16 << 16, /* RFC 5905's MAXDISP, in seconds with 16 bits of fraction */
    MAX_STAY_MS = 1000,
};

struct answer {
    unsigned leap;
    unsigned version;
    unsigned mode;
    unsigned stratum;
    uint64_t root_distance;
    struct bytes reference_id;
    uint64_t origin;
    uint64_t received;
    uint64_t transmitted;
};

void sntp_write_request(struct writer *out, uint64_t nonce)
{
    write_u8(out, VERSION << 3 | MODE_CLIENT);
    write_repeated(out, 0, SNTP_PACKET_SIZE - 1 - sizeof nonce);
    write_be64(out, nonce);
}

/* RFC 5905 7.3. Extension fields may follow, and are ignored. */
static bool read_answer(struct bytes packet, struct answer *out)
{
    struct reader in = reader_of(packet);
    uint8_t flags = read_u8(&in);
    out->leap = flags >> 6;
    out->version = flags >> 3 & 7;
    out->mode = flags & 7;
    out->stratum = read_u8(&in);
    read_be16(&in); /* poll and precision */
    out->root_distance = read_be32(&in) / 2;
    out->root_distance += read_be32(&in);
    out->reference_id = read_bytes(&in, 4);
    read_be64(&in); /* when the server's clock was last set */
    out->origin = read_be64(&in);
    out->received = read_be64(&in);
    out->transmitted = read_be64(&in);
    return reader_ok(&in);
}

/* RFC 4330 3: seconds without their top bit have wrapped, which they do in February 2036. */
static int64_t unix_ms_of(uint64_t stamp)
{
    int64_t seconds = (int64_t)(stamp >> 32);
    if (seconds <= INT32_MAX) {
        seconds += INT64_C(1) << 32;
    }
    return (seconds - UNIX_EPOCH_S) * 1000 + (int64_t)((stamp & UINT32_MAX) * 1000 >> 32);
}

/* RFC 5905 7.4. The other codes all say that the server has no time to give. */
static enum sntp_verdict meaning_of_kiss(struct bytes code)
{
    if (bytes_equal(code, BYTES("DENY")) || bytes_equal(code, BYTES("RSTR"))) {
        return SNTP_DENIED;
    }
    return bytes_equal(code, BYTES("RATE")) ? SNTP_TOO_OFTEN : SNTP_UNSYNCHRONISED;
}

/* RFC 4330 5. The origin comes first, or anyone could silence a server with a forged kiss. */
enum sntp_verdict sntp_parse_answer(struct bytes packet, uint64_t nonce, int64_t *unix_ms)
{
    struct answer answer;
    if (!read_answer(packet, &answer) || answer.origin != nonce || answer.mode != MODE_SERVER ||
        answer.version < OLDEST_VERSION || answer.version > VERSION) {
        return SNTP_FOREIGN;
    }
    if (answer.stratum == STRATUM_KISS) {
        return meaning_of_kiss(answer.reference_id);
    }
    if (answer.leap == LEAP_UNSYNCHRONISED || answer.stratum > MAX_STRATUM ||
        answer.root_distance >= MAX_ROOT_DISTANCE) {
        return SNTP_UNSYNCHRONISED;
    }
    int64_t received_ms = unix_ms_of(answer.received);
    int64_t stay_ms = unix_ms_of(answer.transmitted) - received_ms;
    /* A server fills the bits below its precision with noise, which can reverse two close stamps.
     */
    if (answer.received == 0 || answer.transmitted == 0 || stay_ms < -MAX_STAY_MS ||
        stay_ms > MAX_STAY_MS) {
        return SNTP_NONSENSE;
    }
    *unix_ms = received_ms + stay_ms / 2;
    return SNTP_TIME;
}
