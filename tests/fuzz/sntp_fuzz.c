/* An answer, taken as one to the request that it names and as one to another. */
#include "cfgformat/reader.h"
#include "kernel/ops/sntp.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes packet = bytes_at(data, size);
    struct reader origin = reader_of(bytes_after(packet, 24));
    uint64_t nonce = read_be64(&origin);
    int64_t unix_ms;
    assert(sntp_parse_answer(packet, nonce + 1, &unix_ms) == SNTP_FOREIGN);

    enum sntp_verdict verdict = sntp_parse_answer(packet, nonce, &unix_ms);
    assert(verdict == SNTP_FOREIGN || size >= SNTP_PACKET_SIZE);
    if (verdict == SNTP_TIME) {
        assert(data[0] >> 6 != 3 && data[1] >= 1 && data[1] <= 15);
        assert(unix_ms >= INT64_C(-61505152000) && unix_ms < INT64_C(4233462144000));
    }
    return 0;
}
