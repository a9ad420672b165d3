/* A point, a message and a signature in DER: the fast code and the portable one judge them alike.
 */
#include "kernel/crypto/curve.h"
#include "kernel/crypto/p256_table.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct p256_table table;
    struct reader in = reader_of(bytes_at(data, size));
    struct public_key key = {KEY_P256, .point = read_bytes(&in, P256_POINT_SIZE)};
    struct hash hash = hash_of(HASH_SHA256, read_prefixed(&in, 1));
    struct bytes signature = read_rest(&in);

    instructions_use(0);
    bool is_valid = curve_verify(&key, &hash, signature);
    instructions_use(instructions_present());
    assert(curve_verify(&key, &hash, signature) == is_valid);
    key.table = &table;
    assert((p256_table_fill(&table, key.point) && curve_verify(&key, &hash, signature)) ==
           is_valid);
    return 0;
}
