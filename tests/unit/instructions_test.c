#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel/base/instructions.h"
#include "tests/unit/agreement.h"
#include "tests/unit/test.h"

static bool linux_lists(const char *flags)
{
    FILE *file = fopen("/proc/cpuinfo", "r");
    assert(file != NULL);
    static char text[16384];
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return strstr(text, flags) != NULL;
}

TEST(a_hosted_program_starts_with_what_linux_lists)
{
    assert_true(instructions_include(INSTRUCTIONS_BASELINE));
    assert_int_equal(instructions_include(INSTRUCTIONS_AES), linux_lists(" aes "));
    assert_int_equal(instructions_include(INSTRUCTIONS_SHA256),
                     linux_lists(" sha_ni") || linux_lists(" sha2 "));
    assert_int_equal(instructions_include(INSTRUCTIONS_CRC32C),
                     linux_lists(" sse4_2 ") || linux_lists(" crc32 "));
    assert_int_equal(instructions_include(INSTRUCTIONS_ADX), linux_lists(" adx"));
    assert_int_equal(instructions_include(INSTRUCTIONS_AVX2), linux_lists(" avx2 "));
}

/* ROUNDS=n runs more. */
TEST(each_choice_of_code_agrees_with_the_portable_one)
{
    const char *wanted = getenv("ROUNDS");
    uint64_t rounds = wanted != NULL ? strtoull(wanted, NULL, 10) : 2 * AGREEMENT_ROUNDS;
    for (uint64_t round = 0; round < rounds; round++) {
        const char *difference = agreement_check(round);
        if (difference != NULL) {
            fail_msg("%s differs in round %llu", difference, (unsigned long long)round);
        }
    }
}
