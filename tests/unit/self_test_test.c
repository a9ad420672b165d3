#include "kernel/crypto/self_test.h"
#include "tests/unit/instruction_sets.h"
#include "tests/unit/test.h"

TEST(every_known_answer_is_right)
{
    INSTRUCTION_SETS_FOR_EACH (set) {
        uint8_t room[100];
        struct writer why = writer_of(BUFFER_OF(room));
        bool has_passed = crypto_self_test(&why);
        assert_bytes_equal(writer_bytes(&why), BYTES(""));
        assert_true(has_passed);
    }
}
