#include "cfgformat/revocation.h"
#include "cfgformat/rules.h"
#include "tests/unit/desk.h"
#include "tests/unit/dice.h"
#include "tests/unit/fixture.h"
#include "tests/unit/test.h"
#include "urmqtt-config/lib/encoding.h"
#include "urmqtt-config/lib/value_output.h"

static struct writer room_in(struct arena *arena, size_t size)
{
    return writer_of((struct buffer){arena_allocate(arena, size, 1), size});
}

/* Mostly what quoting and escaping could get wrong. The caller drops what its key forbids. */
static struct bytes random_item(struct dice *dice, struct arena *arena, enum config_type type)
{
    static const char *const pieces[] = {"a", "\"", "\\", "'",    " ", "/",   "é", "😀",
                                         "=", "[",  "#",  "{id}", "*", "\\n", ","};
    struct writer out = room_in(arena, 64);
    uint8_t noise[REVOCATION_MAX_SERIAL_SIZE];
    dice_fill(dice, BUFFER_OF(noise));
    if (type == CONFIG_REVOCATIONS) {
        revocation_write(&out, bytes_at(noise, dice_below(dice, 2)),
                         bytes_at(noise, dice_below(dice, sizeof noise + 1)));
    } else if (type == CONFIG_ADDRESS || type == CONFIG_INTERFACE_ADDRESS) {
        noise[4] %= 33;
        write_bytes(&out, bytes_at(noise, type == CONFIG_ADDRESS ? 4 : 5));
    } else if (type == CONFIG_ENDPOINT || type == CONFIG_ENDPOINTS) {
        noise[0] = dice_percent(dice, 50) ? 10 : noise[0];
        write_bytes(&out, bytes_at(noise, CONFIG_ENDPOINT_SIZE));
    } else if (type == CONFIG_PUBLIC_KEY) {
        write_bytes(&out, bytes_at(noise, CONFIG_PUBLIC_KEY_SIZE));
    } else {
        for (size_t count = 1 + dice_below(dice, 6); count > 0; count--) {
            write_string(&out, pieces[dice_below(dice, COUNT_OF(pieces))]);
        }
    }
    return writer_bytes(&out);
}

static union config_value random_value(struct dice *dice, struct arena *arena,
                                       const struct config_key *key)
{
    if (config_shape_of(key) == CONFIG_SHAPE_NUMBER) {
        uint64_t span = key->maximum - key->minimum;
        uint64_t offset = dice_percent(dice, 30) ? span : dice_below(dice, span + 1);
        return (union config_value){.number = key->minimum + offset};
    }
    if (config_shape_of(key) == CONFIG_SHAPE_BYTES) {
        return (union config_value){.bytes = random_item(dice, arena, key->type)};
    }
    size_t tries = dice_below(dice, 12);
    struct bytes *items = arena_allocate(arena, tries, sizeof *items);
    size_t count = 0;
    for (struct writer unheard = writer_counting(); tries > 0; tries--) {
        items[count] = random_item(dice, arena, key->type);
        count += config_check_item(key, items[count], &unheard);
    }
    return (union config_value){.list = config_make_set(items, count)};
}

static void reset_key(void *config, const struct config_key *key, const char *why)
{
    (void)why;
    config_set(config, key, key->default_value);
}

/* False where the dice broke a rule that a default cannot mend. */
static bool randomise(struct dice *dice, struct arena *arena, struct config *config)
{
    struct writer unheard = writer_counting();
    for (const struct config_key *key = config_keys; key < config_keys + CONFIG_KEY_COUNT; key++) {
        if (!value_is_in_file(key) && dice_percent(dice, 60)) {
            union config_value value = random_value(dice, arena, key);
            if (config_check_value(key, value, &unheard)) {
                config_set(config, key, value);
            }
        }
    }
    config_check_rules(config, reset_key, config);
    return config_check_rules(config, reset_key, config);
}

TEST(extracting_any_configuration_gives_its_fingerprint_back)
{
    size_t tried = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        const struct workshop *workshop = desk_clear(DESK_ARENA_SIZE);
        struct source source = desk_source(BYTES(DESK_REQUIRED_KEYS));
        struct configuration plain;
        assert_true(source_read(workshop, &source, &plain));
        struct dice dice = {seed};
        if (!randomise(&dice, workshop->arena, &plain.blob.config)) {
            continue;
        }
        struct writer encoded = room_in(workshop->arena, 32768);
        blob_encode(&plain.blob.config, NULL, &encoded);
        struct blob blob;
        struct writer why = REASON_ROOM;
        assert_true(blob_decode(writer_bytes(&encoded), workshop->arena, &blob, &why));
        if (!desk_round_trip(workshop, &blob)) {
            diagnostics_write(workshop->diagnostics, "urmqtt-config", &why);
            fail_msg("seed %d: %.*s", (int)seed, BYTES_ARG(writer_bytes(&why)));
        }
        tried++;
    }
    assert_true(tried > 100);
}

TEST(an_arena_of_any_size_gives_the_result_or_says_that_it_ran_out)
{
    struct source source = desk_source(
        BYTES(DESK_REQUIRED_KEYS "tls.revocation_list = '1f'\nacl.service_ids = ['a', 'b']\n"
                                 "[network]\nmode = 'auto'\naddress = '10.0.0.2/8'\n"));
    struct bytes override = BYTES("acl.operator_ids=['c']");
    struct compile_options options = {&override, 1, .override_files = source.files};
    for (size_t size = 0;; size += 32) {
        assert_true(size < DESK_ARENA_SIZE);
        const struct workshop *workshop = desk_clear(size);
        struct configuration configuration;
        if (source_compile(workshop, &source, &options, &configuration) &&
            desk_round_trip(workshop, &configuration.blob)) {
            assert_int_equal(configuration.blob.config.acl_service_ids.count, 2);
            assert_bytes_equal(configuration.blob.config.acl_operator_ids.items[0], BYTES("c"));
            return;
        }
        struct writer messages = REASON_ROOM;
        diagnostics_write(workshop->diagnostics, "urmqtt-config", &messages);
        assert_mentions(writer_bytes(&messages), "memory");
    }
}

static void write_utf16(struct writer *out, bool big_endian, uint32_t code_point)
{
    if (code_point >= 0x10000) {
        write_utf16(out, big_endian, 0xd7c0 + (code_point >> 10));
        code_point = 0xdc00 | (code_point & 0x3ff);
    }
    big_endian ? write_be16(out, code_point) : write_le16(out, code_point);
}

TEST(utf16_of_either_order_with_or_without_a_mark_becomes_the_same_utf8)
{
    struct dice dice = {1};
    for (int round = 0; round < 2000; round++) {
        struct arena *arena = desk_clear(4096)->arena;
        struct writer narrow = room_in(arena, 256);
        struct writer wide = room_in(arena, 256);
        bool big_endian = round & 1;
        if (round & 2) {
            write_utf16(&wide, big_endian, 0xfeff);
        }
        for (int i = 0; i < 40; i++) {
            uint32_t bound = i < 2 ? 0x7f : 0x10ffff >> dice_below(&dice, 14);
            uint32_t code_point = 1 + dice_below(&dice, bound);
            code_point = code_point >> 11 == 0xd800 >> 11 ? 'x' : code_point;
            write_utf8(&narrow, code_point);
            write_utf16(&wide, big_endian, code_point);
        }
        struct bytes text;
        struct writer why = REASON_ROOM;
        assert_true(encoding_to_utf8(writer_bytes(&wide), arena, &text, &why));
        assert_bytes_equal(text, writer_bytes(&narrow));
        assert_false(encoding_to_utf8(bytes_at(wide.data, wide.size - 1), arena, &text, &why));
        assert_true(encoding_to_utf8(writer_bytes(&narrow), arena, &text, &why));
        assert_bytes_equal(text, writer_bytes(&narrow));
    }
}

TEST(a_flood_of_warnings_hides_no_error)
{
    static uint8_t room[1 << 16];
    struct diagnostics *diagnostics = desk_clear(0)->diagnostics;
    for (int i = 0; i < 2 * DIAGNOSTICS_MAX_COUNT; i++) {
        diagnose_warning(diagnostics, NOWHERE, "hm");
    }
    diagnose(diagnostics, true, (struct location){BYTES("a\n"), 7, CONFIG_KEY(name)}, "\x1b[0m\\");
    struct writer out = writer_of(BUFFER_OF(room));
    diagnostics_write(diagnostics, "urmqtt-config", &out);
    assert_mentions(writer_bytes(&out), "\na\\x0a:7: name: \\x1b[0m\\\n");
    assert_mentions(writer_bytes(&out), "and 101 more");
}
