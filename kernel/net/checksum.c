#include "kernel/net/checksum.h"

#include <assert.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "sum_of() swaps its result");

static uint16_t fold(uint64_t sum)
{
    while (sum > UINT16_MAX) {
        sum = (sum & UINT16_MAX) + (sum >> 16);
    }
    return (uint16_t)sum;
}

/* RFC 1071 2: words of any size and byte order give the same sum, in that byte order. */
static uint16_t sum_of(struct bytes data)
{
    uint64_t sum = 0;
    size_t word_count = data.size / sizeof(uint32_t);
    for (size_t i = 0; i < word_count; i++) {
        uint32_t word;
        __builtin_memcpy(&word, data.data + i * sizeof word, sizeof word);
        sum += word;
    }
    struct bytes tail = bytes_after(data, word_count * sizeof(uint32_t));
    return __builtin_bswap16(fold(sum + load_le(tail.data, tail.size)));
}

uint16_t checksum_of(struct bytes data)
{
    return ~sum_of(data);
}

uint16_t checksum_of_transport(uint32_t source, uint32_t destination, uint8_t protocol,
                               struct bytes packet)
{
    return ~fold((uint64_t)source + destination + protocol + packet.size + sum_of(packet));
}

uint16_t checksum_pseudo_header_sum(uint32_t source, uint32_t destination, uint8_t protocol,
                                    size_t size)
{
    return fold((uint64_t)source + destination + protocol + size);
}
