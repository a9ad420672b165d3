#include "kernel/diagnosis/dashboard.h"
#include "kernel/diagnosis/members.h"
#include "tests/unit/dice.h"
#include "tests/unit/test.h"

static struct report report;
static struct report again;
static uint8_t json_room[256 << 10];
static uint8_t why_room[512];

static void roll_text(struct dice *dice, struct buffer field)
{
    uint8_t room[2 * REPORT_TEXT_SIZE];
    struct writer text = writer_of((struct buffer){room, dice_below(dice, sizeof room)});
    while (writer_ok(&text)) {
        if (dice_percent(dice, 80)) {
            write_u8(&text, dice_below(dice, dice_percent(dice, 90) ? 0x80 : 0x100));
        } else {
            write_utf8(&text, dice_below(dice, 0x110000) >> dice_below(dice, 12));
        }
    }
    report_set_text(field, writer_bytes(&text));
    assert_true(utf8_is_valid(bytes_of_string((char *)field.data)));
}

static void roll_object(struct dice *dice, const struct member *member, uint8_t *object)
{
    for (; member->name != NULL; member++) {
        uint8_t *value = object + member->offset;
        if (member->kind == MEMBER_TEXT) {
            roll_text(dice, (struct buffer){value, member->size});
        } else if (member->kind == MEMBER_BOOLEAN) {
            *value = dice_percent(dice, 50);
        } else if (member->kind == MEMBER_OUTCOME) {
            *(uint64_t *)value = dice_below(dice, REPORT_DISK_OUTCOME_COUNT);
        } else if (member->kind == MEMBER_OBJECT) {
            roll_object(dice, member->members, value);
        } else if (member->kind == MEMBER_LIST) {
            size_t count =
                dice_percent(dice, 3) ? member->size / member->item_size : dice_below(dice, 9);
            *(size_t *)(object + member->count_offset) = count;
            for (size_t i = 0; i < count; i++) {
                roll_object(dice, member->members, value + i * member->item_size);
            }
        } else {
            *(uint64_t *)value = dice_roll(dice) >> dice_below(dice, 64);
        }
    }
}

static struct bytes json_of_report(void)
{
    struct writer json = writer_of(BUFFER_OF(json_room));
    report_write(&json, &report);
    assert_true(writer_ok(&json));
    return writer_bytes(&json);
}

static struct bytes refusal_of(struct bytes input)
{
    struct writer why = writer_of(BUFFER_OF(why_room));
    uint32_t line;
    assert_false(report_read(input, &again, &line, &why));
    return writer_bytes(&why);
}

static bool shows(const char *text)
{
    static struct picture picture;
    dashboard_draw(&picture, &report);
    char page[PICTURE_ROWS * PICTURE_COLUMNS + 1] = {0};
    for (size_t i = 0; i < sizeof page - 1; i++) {
        page[i] = (char)picture.cells[i / PICTURE_COLUMNS][i % PICTURE_COLUMNS].glyph;
    }
    return strstr(page, text) != NULL;
}

TEST(any_report_is_one_line_of_ascii_that_reads_back_and_can_be_drawn)
{
    struct dice dice = {1};
    for (int round = 0; round < 150; round++) {
        memset(&report, 0, sizeof report);
        roll_object(&dice, members_of_report, (uint8_t *)&report);
        struct bytes json = json_of_report();
        for (size_t i = 0; i < json.size; i++) {
            assert_in_range(json.data[i], ' ', '~');
        }
        struct writer why = writer_counting();
        uint32_t line;
        assert_true(report_read(json, &again, &line, &why));
        assert_memory_equal(&again, &report, sizeof report);
        assert_int_equal(shows("EMULATED:"), report.processor.is_emulated);
        assert_true(refusal_of(bytes_head(json, dice_below(&dice, max_of(json.size, 1)))).size > 0);
    }
}

TEST(text_is_cut_between_characters_and_bad_bytes_are_replaced)
{
    char field[6];
    report_set_text(BUFFER_OF(field), BYTES("abcd\xc3\xbc"));
    assert_string_equal(field, "abcd");
    report_set_text(BUFFER_OF(field), BYTES("\xc3z"));
    assert_string_equal(field, "\xef\xbf\xbdz");
}

TEST(figures_have_three_digits)
{
    static const struct {
        uint64_t value;
        const char *as_speed;
        const char *as_size;
    } cases[] = {
        {999, " 999 Hz", " 999 B,"},
        {1000, " 1.00 kHz", " 0.97 KiB,"},
        {62500000, " 62.5 MHz", " 59.6 MiB,"},
        {3ULL << 39, " 1.64 THz", " 1.50 TiB,"},
        {UINT64_MAX, " 18.4 EHz", " 15.9 EiB,"},
    };
    memset(&report, 0, sizeof report);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        report.processor.counter_hz = report.memory.ram_bytes = cases[i].value;
        assert_true(shows(cases[i].as_speed));
        assert_true(shows(cases[i].as_size));
    }
}

TEST(a_fault_is_named)
{
#define START "{\"urmqtt_diagnosis\":1,"
    static const char *const cases[][2] = {
        {"{}", "there is no report in it"},
        {"{\"name\":7,\"urmqtt_diagnosis\":2}", "has format 2"},
        {START "\"name\":\"a\"}", "\"release\" is missing"},
        {START "\"name\":\"a\",\"name\":\"a\"}", "\"name\" stands twice"},
        {START "\"name\":\"a", "cut short"},
        {START "\"name\":\"\\ud800x\"}", "a valid escape"},
        {START "\"name\":\"\\u0000\"}", "without NUL"},
        {START "\"memory\":{\"ram_bytes\":1.5}}", "whole number from 0 to 2^64 - 1, in \"ram_b"},
        {START "\"memory\":{\"ram_bytes\":18446744073709551616}}", "whole number"},
        {START "\"disks\":[{\"outcome\":\"eaten\"}]}", "\"eaten\" is unknown"},
        {START "\"x\":[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]}", "more than 16 deep"},
        {START "\"x\":0}}", "more after its end"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_mentions(refusal_of(bytes_of_string(cases[i][0])), cases[i][1]);
    }
}
