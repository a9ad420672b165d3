/* Any bytes as a control message, as what a push carries, and as the registry on a disk. */
#include <stdlib.h>

#include "cfgformat/rules.h"
#include "kernel/ops/control_message.h"
#include "kernel/ops/push_message.h"
#include "kernel/ops/registry.h"
#include "tests/fuzz/fuzz.h"

static void try_message(struct bytes input)
{
    struct writer unheard = writer_counting();
    struct control_request request;
    if (control_request_parse(input, &request, &unheard) && request.command != CONTROL_NONCE) {
        assert(request.payload.size == input.size - CONTROL_HEADER_SIZE);
        assert(!control_request_is_signed_by(&request, BYTES("")));
    }
}

static void try_registry(struct bytes input)
{
    struct writer unheard = writer_counting();
    if (input.size == 0 || !registry_check(input, &unheard)) {
        return;
    }
    struct writer copy = writer_of((struct buffer){malloc(input.size), input.size});
    registry_amend(&copy, input, (struct registry_edit){.additions = bytes_after(input, 1)});
    assert(writer_ok(&copy) && bytes_equal(writer_bytes(&copy), input));
    free(copy.data);

    struct config base;
    config_set_defaults(&base);
    struct bytes *room = malloc(registry_room_needed(input, &base) * sizeof *room + 1);
    struct config config = registry_lay_over(input, &base, room);
    for (const struct config_key *key = config_keys; key < config_keys + CONFIG_KEY_COUNT; key++) {
        assert(config_check_value(key, config_get(&config, key), &unheard));
    }
    free(room);
}

static void try_push(struct bytes input)
{
    struct push_description description;
    struct push_piece piece;
    struct release_proof proof;
    assert(!push_description_parse(input, &description) ||
           description.fingerprint.size == DIGEST_SIZE);
    assert(!push_piece_parse(input, &piece) || piece.data.size <= piece.total_size - piece.offset);
    if (release_proof_parse(input, &proof)) {
        struct writer copy = writer_of((struct buffer){malloc(input.size), input.size});
        release_proof_write(&copy, &proof);
        assert(copy.size == input.size &&
               memcmp(copy.data + 1, input.data + 1, input.size - 1) == 0);
        free(copy.data);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_message(bytes_at(data, size));
    try_push(bytes_at(data, size));
    try_registry(bytes_at(data, size));
    return 0;
}
