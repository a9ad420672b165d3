#include "kernel/crypto/crc32c.h"

#include "kernel/base/instructions.h"

#define POLYNOMIAL UINT32_C(0x82f63b78)

/* The remainder of a byte is the sum of those of its bits, each a step on from the one above it. */
#define STEP(value) ((value) >> 1 ^ ((value) & 1) * POLYNOMIAL)
#define OF_BIT_7 POLYNOMIAL
enum : uint32_t {
    OF_BIT_6 = STEP(OF_BIT_7),
    OF_BIT_5 = STEP(OF_BIT_6),
    OF_BIT_4 = STEP(OF_BIT_5),
    OF_BIT_3 = STEP(OF_BIT_4),
    OF_BIT_2 = STEP(OF_BIT_3),
    OF_BIT_1 = STEP(OF_BIT_2),
    OF_BIT_0 = STEP(OF_BIT_1),
};

#define ROWS_2(sum) (sum), (sum) ^ OF_BIT_0
#define ROWS_4(sum) ROWS_2(sum), ROWS_2((sum) ^ OF_BIT_1)
#define ROWS_8(sum) ROWS_4(sum), ROWS_4((sum) ^ OF_BIT_2)
#define ROWS_16(sum) ROWS_8(sum), ROWS_8((sum) ^ OF_BIT_3)
#define ROWS_32(sum) ROWS_16(sum), ROWS_16((sum) ^ OF_BIT_4)
#define ROWS_64(sum) ROWS_32(sum), ROWS_32((sum) ^ OF_BIT_5)
#define ROWS_128(sum) ROWS_64(sum), ROWS_64((sum) ^ OF_BIT_6)

static const uint32_t remainders[256] = {ROWS_128(0), ROWS_128(OF_BIT_7)};

static uint32_t add_by_table(uint32_t crc, struct bytes data)
{
    for (size_t i = 0; i < data.size; i++) {
        crc = crc >> 8 ^ remainders[(uint8_t)crc ^ data.data[i]];
    }
    return crc;
}

#if INSTRUCTIONS_ARE_KNOWN

#ifdef __x86_64__
#define EXTENSION "crc32"
#define ADD_WORD __builtin_ia32_crc32di
#else
#define EXTENSION "crc"
#define ADD_WORD __builtin_arm_crc32cd
#endif

__attribute__((target(EXTENSION))) static uint32_t add_words(uint32_t crc, struct bytes data)
{
    for (size_t at = 0; at < data.size; at += sizeof(uint64_t)) {
        uint64_t word;
        __builtin_memcpy(&word, data.data + at, sizeof word);
        crc = ADD_WORD(crc, word);
    }
    return crc;
}

#endif

uint32_t crc32c(uint32_t so_far, struct bytes data)
{
    uint32_t crc = ~so_far;
#if INSTRUCTIONS_ARE_KNOWN
    if (instructions_include(INSTRUCTIONS_CRC32C)) {
        struct bytes words = bytes_head(data, data.size - data.size % sizeof(uint64_t));
        crc = add_words(crc, words);
        data = bytes_after(data, words.size);
    }
#endif
    return ~add_by_table(crc, data);
}
