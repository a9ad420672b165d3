#include "mirror/lib/keyring.h"
#include "tests/fuzz/fuzz.h"
#include "urmqtt-config/lib/version.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes text = bytes_at(data, size);
    struct keyring ring;
    struct writer why = writer_counting();
    bool read = keyring_read(text, &ring, &why);
    assert(read == (why.size == 0));
    assert(!read || (ring.count > 0 && ring.count <= KEYRING_MAX_COUNT));
    for (size_t i = 0; read && i < ring.count; i++) {
        const struct keyring_entry *entry = &ring.entries[i];
        assert(entry->first.size == 0 || keyring_entry_covers(entry, entry->first));
        assert(entry->last.size == 0 || keyring_entry_covers(entry, entry->last));
    }

    struct bytes head = bytes_head(text, size / 2);
    struct bytes tail = bytes_after(text, size / 2);
    assert((version_compare(head, tail) < 0) == (version_compare(tail, head) > 0));
    return 0;
}
