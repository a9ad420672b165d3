/* Formatting, UTF-8 and the calendar, against the C library's. */
#include <locale.h>
#include <stdio.h>
#include <time.h>
#include <wchar.h>

#include "cfgformat/calendar.h"
#include "cfgformat/text.h"
#include "tests/unit/dice.h"
#include "tests/unit/test.h"

static uint8_t room[256];

#define assert_formats_like_printf(...)                                    \
    do {                                                                   \
        char expected[sizeof room];                                        \
        snprintf(expected, sizeof expected, __VA_ARGS__);                  \
        struct writer out = writer_of(BUFFER_OF(room));                    \
        write_format(&out, __VA_ARGS__);                                   \
        assert_bytes_equal(writer_bytes(&out), bytes_of_string(expected)); \
    } while (0)

TEST(formatting_agrees_with_printf)
{
    struct dice dice = {1};
    for (unsigned round = 0; round < 2000; round++) {
        unsigned long long value = dice_roll(&dice) >> dice_below(&dice, 64);
        assert_formats_like_printf("%d %05d %-6d| %u %08x %X %lld %llu %zu %ld", (int)value,
                                   -(short)value, (int)value, (unsigned)value, (unsigned)value,
                                   (unsigned)value, (long long)value, value, (size_t)value,
                                   (long)value);
    }
    assert_formats_like_printf("%lld %c 100%% [%5s|%-5s|%*s|%.*s]", -9223372036854775807LL - 1, 'x',
                               "a", "b", 3, "c", 2, "def");
}

TEST(a_full_writer_keeps_the_start_and_counts_the_rest)
{
    struct writer out = writer_of((struct buffer){room, 4});
    write_format(&out, "ab%s%u", "cde", 12);
    assert_false(writer_ok(&out));
    assert_int_equal(out.size, 7);
    assert_bytes_equal(writer_bytes(&out), BYTES("abcd"));
}

TEST(utf8_agrees_with_mbrtowc)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    struct dice dice = {2};
    for (unsigned round = 0; round < 300000; round++) {
        uint8_t text[4];
        dice_fill(&dice, BUFFER_OF(text));
        for (size_t i = 1; i < sizeof text && dice_percent(&dice, 90); i++) {
            text[i] = 0x80 | text[i] % 64;
        }
        wchar_t expected = 0;
        size_t size = mbrtowc(&expected, (char *)text, sizeof text, &(mbstate_t){0});
        struct reader in = reader_of(BYTES_OF(text));
        uint32_t code_point = read_utf8(&in);
        assert_int_equal(reader_ok(&in), size <= sizeof text && expected <= 0x10ffff);
        if (reader_ok(&in)) {
            assert_int_equal(code_point, expected);
            struct writer out = writer_of(BUFFER_OF(room));
            write_utf8(&out, code_point);
            assert_bytes_equal(writer_bytes(&out), bytes_at(text, sizeof text - in.rest.size));
        }
    }
}

TEST(escaping_leaves_only_printable_text)
{
    struct writer out = writer_of(BUFFER_OF(room));
    write_escaped(&out, BYTES("é\0\n\\\xff\xc2\x9b\xe2\x80\xa8z\xc3"));
    assert_bytes_equal(writer_bytes(&out),
                       BYTES("é\\x00\\x0a\\x5c\\xff\\xc2\\x9b\\xe2\\x80\\xa8z\\xc3"));
}

TEST(the_calendar_agrees_with_gmtime)
{
    struct dice dice = {3};
    for (unsigned round = 0; round < 100000; round++) {
        time_t seconds = (time_t)dice_below(&dice, 284000000000) - 30610224000;
        char expected[32];
        strftime(expected, sizeof expected, "%Y-%m-%dT%H:%M:%SZ", gmtime(&seconds));
        struct writer out = writer_of(BUFFER_OF(room));
        write_time(&out, seconds);
        assert_bytes_equal(writer_bytes(&out), bytes_of_string(expected));
        assert_true(date_is_valid(date_from_unix(seconds)));
        assert_int_equal(date_to_unix(date_from_unix(seconds)), seconds);
    }
    assert_false(date_is_valid((struct date){.year = 2100, .month = 2, .day = 29}));
    assert_int_equal(date_from_unix(INT64_MAX).year, 9999);
}

TEST(a_search_by_words_finds_the_first_at_any_place)
{
    /* Among the neighbours are those that a borrow from the wanted byte could make look like it. */
    static const uint8_t alphabet[] = {0x00, 0x01, '.', '/', '0', 0x80, 0x80 + '/', 0xff};
    struct dice dice = {1};
    for (int trial = 0; trial < 20000; trial++) {
        uint8_t text[27];
        for (size_t i = 0; i < sizeof text; i++) {
            text[i] = alphabet[dice_below(&dice, sizeof alphabet)];
        }
        struct bytes tail = bytes_after(BYTES_OF(text), dice_below(&dice, sizeof text + 1));
        uint8_t wanted = alphabet[dice_below(&dice, sizeof alphabet)];
        const uint8_t *first = memchr(tail.data, wanted, tail.size);
        assert_int_equal(bytes_find(tail, wanted),
                         first != NULL ? (size_t)(first - tail.data) : tail.size);
    }
}

TEST(utf8_is_checked_after_any_run_of_ascii)
{
    uint8_t text[27];
    for (size_t at = 0; at + 1 < sizeof text; at++) {
        memset(text, 'a', sizeof text);
        text[at + 1] = 0xa4;
        assert_false(utf8_is_valid(BYTES_OF(text)));
        text[at] = 0xc3;
        assert_true(utf8_is_valid(BYTES_OF(text)));
        assert_false(utf8_is_valid(bytes_at(text, at + 1)));
    }
}
