#include "kernel/crypto/crc32c.h"
#include "tests/unit/instruction_sets.h"
#include "tests/unit/test.h"

TEST(the_vectors_of_rfc_3720_hold_however_they_are_cut)
{
    INSTRUCTION_SETS_FOR_EACH (set) {
        uint8_t data[32] = {0};
        assert_int_equal(crc32c(0, BYTES_OF(data)), 0x8a9136aa);
        for (size_t i = 0; i < sizeof data; i++) {
            data[i] = i;
        }
        for (size_t cut = 0; cut <= sizeof data; cut++) {
            uint32_t head = crc32c(0, bytes_head(BYTES_OF(data), cut));
            assert_int_equal(crc32c(head, bytes_after(BYTES_OF(data), cut)), 0x46dd794e);
        }
    }
}
