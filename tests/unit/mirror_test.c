#include <stdlib.h>

#include "cfgformat/text.h"
#include "mirror/lib/keyring.h"
#include "mirror/lib/link_header.h"
#include "mirror/lib/listing.h"
#include "tests/unit/dice.h"
#include "tests/unit/test.h"
#include "urmqtt-config/lib/version.h"

#define ROOM(size) writer_of(BUFFER_OF((uint8_t[size]){0}))

/* RFC 8032 7.1, test 1. */
#define KEY "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a"

static int sign_of_order(struct bytes a, struct bytes b)
{
    int order = version_compare(a, b);
    return (order > 0) - (order < 0);
}

TEST(versions_ascend)
{
    /* The run from alpha to 1.0.0 is the example of Semantic Versioning 2.0.0, item 11. */
    const char *const tags[] = {
        "nightly",
        "test-2",
        "test-10",
        "v0.9",
        "1.0",
        "1.0.0-alpha",
        "1.0.0-alpha.1",
        "1.0.0-alpha.beta",
        "1.0.0-beta",
        "1.0.0-beta.2",
        "1.0.0-beta.11",
        "1.0.0-rc.1",
        "1.0.0",
        "v1.9.0",
        "V1.10.0",
        "2031-04-09",
        "v99999999999999999999",
        "v100000000000000000000",
    };
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        for (size_t j = 0; j < COUNT_OF(tags); j++) {
            assert_int_equal(sign_of_order(bytes_of_string(tags[i]), bytes_of_string(tags[j])),
                             (i > j) - (i < j));
        }
    }
    assert_int_equal(version_compare(BYTES("v1.02+linux-6"), BYTES("1.2")), 0);
}

TEST(the_version_order_is_an_order)
{
    struct dice dice = {1};
    const struct bytes alphabet = BYTES("v0019.-+a");
    for (int round = 0; round < 100000; round++) {
        uint8_t rooms[3][5];
        struct bytes tags[3];
        for (size_t i = 0; i < COUNT_OF(tags); i++) {
            for (size_t j = 0; j < sizeof rooms[i]; j++) {
                rooms[i][j] = alphabet.data[dice_below(&dice, alphabet.size)];
            }
            tags[i] = bytes_at(rooms[i], dice_below(&dice, sizeof rooms[i] + 1));
        }
        int first = sign_of_order(tags[0], tags[1]);
        int second = sign_of_order(tags[1], tags[2]);
        assert_int_equal(sign_of_order(tags[1], tags[0]), -first);
        if (first * second >= 0) {
            assert_int_equal(sign_of_order(tags[0], tags[2]), first != 0 ? first : second);
        }
    }
}

TEST(link_headers)
{
    const struct {
        const char *value;
        const char *next; /* NULL if it is malformed */
    } cases[] = {
        {"", ""},
        {"<a>; rel=\"prev\", <b>; rel=\"next\", <c>; rel=\"last\"", "b"},
        {",<a,b;c> ;REL = Next ,, <d>;rel=next", "a,b;c"},
        {"<a>; flag; rel=\"last  next\"", "a"},
        {"<a>; title=\"\\\", <b>; rel=next\"; rel=last", ""},
        {"<a>; rel=last; rel=next", ""},
        {"<a>; rel=nextdoor; rev=next", ""},
        {"a; rel=next", NULL},
        {"<a; rel=next", NULL},
        {"<a>; rel=\"next\\", NULL},
        {"<a> <b>; rel=next", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bytes next;
        assert_int_equal(link_header_find_next(bytes_of_string(cases[i].value), &next),
                         cases[i].next != NULL);
        if (cases[i].next != NULL) {
            assert_bytes_equal(next, bytes_of_string(cases[i].next));
        }
    }
}

TEST(a_range_holds_both_of_its_ends)
{
    struct keyring ring;
    struct writer why = ROOM(200);
    assert_true(keyring_read(BYTES("\xef\xbb\xbf" KEY "\r\n\n " KEY " v1 v2 # old"), &ring, &why));
    assert_int_equal(ring.count, 2);
    assert_bytes_equal(BYTES_OF(ring.entries[1].key.bytes), HEX(KEY));
    assert_true(keyring_entry_covers(&ring.entries[0], BYTES("anything")));
    assert_false(keyring_entry_covers(&ring.entries[1], BYTES("v1-rc.1")));
    assert_true(keyring_entry_covers(&ring.entries[1], BYTES("v1")));
    assert_true(keyring_entry_covers(&ring.entries[1], BYTES("v2")));
    assert_false(keyring_entry_covers(&ring.entries[1], BYTES("v2.0.1")));
}

TEST(a_faulty_ring_is_refused_by_line)
{
    const char *const cases[][2] = {
        {"# nothing", "no key"},
        {KEY "\nv1 v2", "line 2: this is no public key"},
        {KEY " v1", "first and last tag"},
        {KEY " v1 v2 v3", "first and last tag"},
        {KEY " v1.* *", "first and last tag"},
        {KEY " v10 v9", "newer than the last"},
    };
    struct keyring ring;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct writer why = ROOM(200);
        assert_false(keyring_read(bytes_of_string(cases[i][0]), &ring, &why));
        assert_mentions(writer_bytes(&why), cases[i][1]);
    }
    struct writer text = ROOM(KEYRING_MAX_FILE_SIZE);
    struct writer why = ROOM(200);
    for (int count = 1; count <= KEYRING_MAX_COUNT + 1; count++) {
        write_string(&text, KEY "\n");
        assert_int_equal(keyring_read(writer_bytes(&text), &ring, &why),
                         count <= KEYRING_MAX_COUNT);
    }
    assert_mentions(writer_bytes(&why), "line 33: a ring holds at most 32 keys");
}

TEST(a_publication_survives_its_record)
{
    assert_int_equal(publication_of(false, BYTES("2033-05-18T03:33:20Z")).date, 2000000000);
    assert_false(publication_of(false, BYTES("2033-02-29T00:00:00Z")).has_date);
    struct dice dice = {2};
    for (int round = 0; round < 10000; round++) {
        struct publication before = {dice_percent(&dice, 50), dice_percent(&dice, 90), 0};
        before.date = before.has_date ? (int64_t)dice_below(&dice, 250000000000) : 0;
        struct writer line = ROOM(PUBLICATION_MAX_SIZE);
        publication_write(&line, before);
        struct publication after;
        assert_true(publication_read(writer_bytes(&line), &after));
        assert_int_equal(after.is_prerelease, before.is_prerelease);
        assert_int_equal(after.has_date, before.has_date);
        assert_int_equal(after.date, before.date);
    }
}

TEST(a_listing_is_read_or_refused_wherever_memory_ends)
{
    const struct bytes json = BYTES(
        "[{\"tag_name\": \"v1\", \"body\": \"\\u0000 and enough to make a buffer grow\", "
        "\"published_at\": null, \"id\": 123456789012345678901234567890123456789012345678901234, "
        "\"assets\": [{\"name\": \"a\", \"url\": \"u\", \"size\": 7, \"digest\": "
        "\"sha256:ff\"}]}]");
    struct listing listing;
    for (size_t size = 16;; size += 16) {
        struct arena arena = arena_of((struct buffer){malloc(size), size});
        struct writer why = ROOM(200);
        if (!listing_read(json, &arena, &listing, &why)) {
            assert_mentions(writer_bytes(&why), "takes over");
            free(arena.memory.data);
            continue;
        }
        struct offer offer;
        struct asset asset;
        assert_true(listing_offer(&listing, 0, &offer));
        assert_false(offer.publication.has_date);
        assert_true(offer_find_asset(&offer, BYTES("a"), &asset));
        assert_int_equal(asset.size, 7);
        assert_bytes_equal(asset.sha256, BYTES("ff"));
        free(arena.memory.data);
        return;
    }
}
