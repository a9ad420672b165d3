#include "urmqtt-config/lib/credentials.h"

#include "kernel/crypto/der_writer.h"
#include "tests/unit/desk.h"
#include "tests/unit/dice.h"
#include "tests/unit/test.h"
#include "urmqtt-config/lib/base64.h"
#include "urmqtt-config/lib/key_derivation.h"
#include "urmqtt-config/lib/pem.h"
#include "urmqtt-config/lib/pki_starter.h"

TEST(base64_has_the_vectors_of_rfc_4648)
{
    const char *encodings[] = {"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    for (size_t size = 0; size < COUNT_OF(encodings); size++) {
        uint8_t room[8];
        struct writer out = writer_of(BUFFER_OF(room));
        base64_encode(&out, bytes_at("foobar", size));
        assert_bytes_equal(writer_bytes(&out), bytes_of_string(encodings[size]));
    }
    const char *malformed[] = {"Z", "Zh==", "Zg=", "Zg===", "Zg==Zg==", "Zm9v=", "Zm-v"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        struct writer out = writer_counting();
        assert_false(base64_decode(&out, bytes_of_string(malformed[i])));
    }
}

TEST(pem_reads_back_and_no_truncation_passes_for_whole)
{
    struct dice dice = {1};
    for (size_t size = 1; size < 100; size++) {
        struct arena *arena = desk_clear(DESK_ARENA_SIZE)->arena;
        uint8_t der[100];
        uint8_t room[256];
        struct writer text = writer_of(BUFFER_OF(room));
        dice_fill(&dice, BUFFER_OF(der));
        pem_write(&text, "X", bytes_at(der, size));
        for (size_t kept = strlen("-----BEG"); kept <= text.size; kept++) {
            struct writer why = writer_counting();
            struct pem_reader in = pem_reader_of(bytes_at(room, kept));
            struct pem_block block;
            assert_int_equal(pem_next(&in, arena, &block, &why), kept >= text.size - 1);
            assert_int_equal(in.failed, kept < text.size - 1);
            assert_true(in.failed || bytes_equal(block.der, bytes_at(der, size)));
        }
    }
}

TEST(the_kernel_reads_what_the_der_writer_writes)
{
    static uint8_t content[70000];
    static uint8_t room[sizeof content + 64];
    struct dice dice = {2};
    dice_fill(&dice, BUFFER_OF(content));
    for (int round = 0; round < 2000; round++) {
        size_t size = round < 300 ? (size_t)round : dice_below(&dice, sizeof content);
        uint32_t number = (uint32_t)dice_roll(&dice) >> dice_below(&dice, 32);
        int64_t time = (int64_t)dice_below(&dice, 1ULL << 33) - (1LL << 31);
        struct writer passes[] = {writer_counting(), writer_of(BUFFER_OF(room))};
        for (struct writer *out = passes; out < passes + COUNT_OF(passes); out++) {
            size_t whole = der_begin(out, DER_SEQUENCE);
            der_put_number(out, number);
            der_put(out, DER_OCTET_STRING, bytes_at(content, size));
            der_put_time(out, time);
            der_end(out, whole);
        }
        assert_int_equal(passes[0].size, passes[1].size);
        struct reader outer = reader_of(writer_bytes(&passes[1]));
        struct reader in = der_enter(&outer, DER_SEQUENCE);
        assert_int_equal(der_read_u32(&in), number);
        assert_true(bytes_equal(der_read(&in, DER_OCTET_STRING).content, bytes_at(content, size)));
        assert_int_equal(der_read_time(&in), time);
        assert_true(reader_done(&in) && reader_done(&outer));
    }
}

TEST(pbkdf2_has_the_vectors_of_rfc_6070_and_rfc_7914)
{
    uint8_t key[25];
    derive_pbkdf2(&(struct derivation){&br_sha1_vtable, BYTES("passwordPASSWORDpassword"),
                                       BYTES("saltSALTsaltSALTsaltSALTsaltSALTsalt"), 4096},
                  BUFFER_OF(key));
    assert_bytes_equal(BYTES_OF(key), HEX("3d2eec4fe41c849b80c8d83662c0e44a8b291a964cf2f07038"));
    derive_pbkdf2(&(struct derivation){&br_sha256_vtable, BYTES("passwd"), BYTES("salt"), 1},
                  BUFFER_OF(key));
    assert_bytes_equal(bytes_at(key, 16), HEX("55ac046e56e3089fec1691c22544b605"));
}

/* Makes a PKI and a CRL in an arena of that size. A failure must give memory as its reason. */
static bool run_pki(size_t arena_size, struct pki_starter *starter, struct pki_crl *crl)
{
    const struct workshop *workshop = desk_clear(arena_size);
    struct csprng random = {0};
    csprng_mix(&random, BYTES("thirty-two bytes for a test seed"));
    struct pki pki = {workshop->arena, &random, workshop->now};
    uint8_t room[200];
    struct writer why = writer_of(BUFFER_OF(room));
    const struct pki_issued *ca = &starter->holders[0].issued;
    struct pki_authority authority;
    struct pki_crl_order order = {.serials = {&BYTES("\x01"), 1}, .days = 1};
    bool done = pki_starter_make(&pki, (struct config_list){0}, starter, &why) &&
                pki_authority_open(&pki, (struct config_list){&ca->certificate.der, 1}, ca->pkcs8,
                                   &authority, &why) &&
                pki_issue_crl(&pki, &authority, &order, crl, &why);
    if (!done) {
        assert_mentions(writer_bytes(&why), "out of memory");
    }
    return done;
}

static bool read_only_file(void *context, struct bytes name, struct bytes *content,
                           struct writer *why)
{
    *content = writer_bytes(context);
    return bytes_equal(name, BYTES("all.pem")) || refuse(why, "no such file");
}

static bool load_every_key(size_t arena_size, struct writer *file)
{
    const struct workshop *workshop = desk_clear(arena_size);
    struct file_source files = {.context = file, .read = read_only_file};
    struct credentials credentials = {
        .arena = workshop->arena, .diagnostics = workshop->diagnostics, .files = &files};
    for (const struct config_key *key = config_keys; key < config_keys + CONFIG_KEY_COUNT; key++) {
        struct credential_entry entry = {BYTES("all.pem"), {.key = key}};
        union config_value value;
        bool takes_pem = credentials_handle(key) && key->type != CONFIG_ACCOUNTS;
        if (takes_pem && !credentials_load(&credentials, key, &entry, 1, &value)) {
            assert_mentions(workshop->diagnostics->items[0].text, "out of memory");
            return false;
        }
    }
    assert_false(workshop->arena->exhausted);
    return true;
}

TEST(running_out_of_memory_is_reported_wherever_it_happens)
{
    struct pki_starter starter;
    struct pki_crl crl;
    size_t size = 16;
    while (!run_pki(size, &starter, &crl)) {
        size += 240;
    }
    assert_in_range(size, 4096, 16384);

    uint8_t room[4096];
    struct writer file = writer_of(BUFFER_OF(room));
    write_bytes(&file, starter.holders[1].issued.key_pem);
    write_bytes(&file, starter.holders[1].issued.certificate_pem);
    write_bytes(&file, crl.pem);
    for (size = 16; !load_every_key(size, &file);) {
        size += 32;
    }
    assert_in_range(size, 1024, 8192);
}
