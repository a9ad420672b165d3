/* The broker's answers, with the test in the place of the ops layer's loop and of the store. */
#include "kernel/ops/questions.h"

#include <stdio.h>

#include "kernel/broker/absence.h"
#include "kernel/ops/clients_text.h"
#include "kernel/ops/records_text.h"
#include "kernel/store/premises.h"
#include "tests/unit/broker_talk.h"
#include "tests/unit/journal_rig.h"

static struct journal_rig disk;
static struct client *asker;
static uint8_t room[1 << 17];

static void dispatch(void)
{
    for (struct inquiry *inquiry; (inquiry = inquiry_take(&talk.cores[0].broker)) != NULL;) {
        questions_take(&talk.cores[0].broker, inquiry);
    }
}

static void do_chores(void)
{
    struct broker *last = &talk.cores[talk.core_count - 1].broker;
    for (struct list *node; (node = list_pop(&last->ledger.chores)) != NULL;) {
        struct chore *chore = CONTAINER_OF(node, struct chore, node);
        assert_true(chore->run(chore, &(struct premises){.broker = last, .journal = disk.journal}));
        ledger_return_chore(last, chore, true);
    }
}

/* The payload of the one PUBLISH that comes back. */
static struct bytes ask(const char *topic, const char *question)
{
    send_publish(asker, QOS0, topic, question, 0);
    dispatch();
    broker_rig_run(&talk);
    do_chores();
    broker_rig_run(&talk);
    struct reader in = reader_of(broker_rig_drain(&talk, asker));
    assert_int_equal(read_u8(&in), 0x30);
    while (read_u8(&in) & 0x80) {
    }
    assert_true(bytes_start_with(read_prefixed(&in, 2), BYTES(TOPIC_ANSWERS)));
    return read_rest(&in);
}

#define ask_clients(question) ask("$SYS/ask/clients", question)
#define ask_records(question) ask("$SYS/ask/telemetry", question)

static struct clients_line first_line(struct bytes answer)
{
    struct reader in = reader_of(answer);
    struct writer texts = writer_of(BUFFER_OF(room));
    struct writer why = writer_counting();
    struct clients_line line;
    assert_true(clients_line_read(&in, &line, &texts, &why));
    return line;
}

BROKER_TEST(a_session_tells_its_terms_its_queue_and_when_it_was_last_heard)
{
    int64_t start = clock_unix_ms(&talk.rig.clock);
    struct client *pump = join("pump", PERSISTENT);
    subscribe_quietly(pump, "devices/pump/cmd", 1);
    asker = join("operator", CLEAN);
    talk.rig.clock = clock_at(talk.rig.clock.now_ms + 7000, start + 7000);
    send_publish(join("backend", CLEAN), QOS1, "devices/pump/cmd", "on", 1);
    heard(pump);
    struct bytes answer = ask_clients("identity=pump");
    assert_mentions(answer, "connected identity=\"pump\" proof=\"certificate\" client_id=\"pump\" "
                            "address=\"10.0.0.1\" version=\"3.1.1\" keep_alive_s=60 time=");
    assert_mentions(answer, " subscriptions=1 queued=0 in_flight=1 queued_bytes=82\nend time=");
    assert_int_equal(first_line(answer).time, start);

    cut(pump);
    talk.rig.clock = clock_at(talk.rig.clock.now_ms + 5000, start + 12000);
    struct clients_line away = first_line(ask_clients("only=away"));
    assert_int_equal(away.kind, CLIENTS_LINE_AWAY);
    assert_int_equal(away.time, start + 7000);
    assert_int_equal(away.expires_in_s, talk.config.limits_default_session_expiry_s - 5);
    assert_int_equal(first_line(ask_clients("prefix=pumps")).kind, CLIENTS_LINE_END);
}

static void add_absent(unsigned number)
{
    char name[16];
    snprintf(name, sizeof name, "%u", number);
    struct subject who = {.names = {bytes_of_string(name), bytes_of_string(name)}};
    struct broker *home = &talk.cores[session_home(&talk.cores[0].broker, &who)].broker;
    struct session *session = session_create(home, &who);
    assert_non_null(session);
    session->expiry_s = 100;
    session_list(home, session);
    assert_true(absence_restore(home, session, 0));
}

TEST_ON_CORES(pages_give_each_session_once_while_others_come, 3)
{
    enum {
        COUNT = 2000
    };
    unsigned seen[2 * COUNT] = {0};
    unsigned added = 0;
    while (added < COUNT) {
        add_absent(added++);
    }
    asker = join("operator", CLEAN);
    char question[64] = "only=away";
    unsigned pages = 0;
    for (struct clients_line line = {.cursor.size = 1}; line.cursor.size > 0; pages++) {
        struct reader in = reader_of(ask_clients(question));
        assert_in_range(in.rest.size, 1, 80 * 1024);
        struct writer texts = writer_of(BUFFER_OF(room));
        struct writer why = writer_counting();
        while (clients_line_read(&in, &line, &texts, &why) && line.kind == CLIENTS_LINE_AWAY) {
            struct reader name = reader_of(line.identity);
            seen[fields_read_number(&name, COUNT_OF(seen) - 1)]++;
        }
        assert_true(line.kind == CLIENTS_LINE_END && reader_done(&in));
        snprintf(question, sizeof question, "only=away cursor=\"%.*s\"", BYTES_ARG(line.cursor));
        for (int i = 0; i < 200; i++) {
            add_absent(added++);
        }
    }
    assert_in_range(pages, 4, 9);
    for (size_t i = 0; i < COUNT_OF(seen); i++) {
        assert_in_range(seen[i], i < COUNT, 1);
    }
}

ONE_CORE_TEST(a_long_search_leaves_turns_to_the_clients)
{
    for (unsigned i = 0; i < 5000; i++) {
        add_absent(i);
    }
    asker = join("operator", CLEAN);
    send_publish(asker, QOS0, "$SYS/ask/clients", "identity=nobody", 0);
    dispatch();
    unsigned turns = 0;
    for (; asker->replies == NULL; turns++) {
        broker_rig_turn(&talk, 0);
    }
    assert_in_range(turns, 5, 20);
}

BROKER_TEST(a_flood_of_refusals_displaces_only_its_own_kind)
{
    struct broker *last = &talk.cores[talk.core_count - 1].broker;
    talk.rig.log.level = LOG_ERROR;
    asker = join("operator", CLEAN);
    for (int i = 0; i < 3; i++) {
        tally_tls_failure(last, RIG_ADDRESS, "refused", BYTES("CN=pump\n\"\x1b has expired"));
    }
    for (uint32_t address = 1; address <= 1000; address++) {
        talk.rig.clock.now_ms += 10;
        tally_refusal(last, (struct label){.address = address}, CONFIG_KEY(memory_min_free_mb),
                      "flood");
    }
    assert_int_equal(last->tally.refusals.count, REFUSALS_KEPT);
    assert_mentions(ask_clients("only=refused"), "refused address=\"0.0.3.232\"");
    assert_mentions(ask_clients("identity=pump"),
                    " count=3 cause=\"refused by TLS: CN=pump\\x0a\\x22\\x1b has expired\"\nend ");
}

BROKER_TEST(a_bad_question_is_told_what_is_wrong)
{
    asker = join("operator", CLEAN);
    assert_mentions(ask("$SYS/ask/weather", ""), "error text=\"there is no such question");
    assert_mentions(ask_clients("{}"), "{} is not like name=value");
    assert_mentions(ask_clients("name=a"), "no field name; there are identity, prefix, only");
    assert_mentions(ask_clients("only=end"), "only must be");
    assert_mentions(ask_clients("prefix=a prefix=b"), "prefix is given twice");
    assert_mentions(ask_clients("cursor=8.0"), "cursor must be");
    assert_mentions(ask_records("since=9223372036854775808"), "since must be milliseconds");
    assert_mentions(ask_records("topic=a#"), "topic must be a filter");
    assert_mentions(ask_records("cursor=1/64.1.1.1"), "cursor must be");
    assert_mentions(ask_records(""), "no journal is kept");

    struct heap *heap = talk.cores[0].broker.heap;
    heap->limit = heap->used + 40000;
    assert_mentions(ask_clients(""), "there is no memory for the answer");
}

/* broker_rig_destroy() fails if any memory stays behind. */
TEST(an_inquiry_may_lose_its_client_or_its_broker_at_any_turn)
{
    for (unsigned run = 0; run < 2 * 2 * 24; run++) {
        broker_rig_init_with_disk(&talk, 4);
        asker = join("operator", CLEAN);
        send_publish(asker, QOS1, run & 1 ? "$SYS/ask/clients" : "$SYS/ask/telemetry", "", 1);
        dispatch();
        for (unsigned turn = 0; turn < run / 4; turn++) {
            broker_rig_turn(&talk, turn % 4);
        }
        if (run & 2) {
            cut(asker);
        }
        broker_rig_destroy(&talk);
    }
}

struct harvest {
    uint64_t records;
    uint64_t pages;
    struct records_end losses;
};

static char cursor[RECORDS_MAX_CURSOR_SIZE + 1];

static void start_journal(uint64_t size, unsigned rings)
{
    broker_rig_init_with_disk(&talk, 2);
    asker = join("operator", CLEAN);
    journal_rig_init(&disk, size, rings, 1);
    assert_true(journal_rig_reopen(&disk));
    cursor[0] = '\0';
}

static void end_journal(void)
{
    journal_rig_destroy(&disk);
    broker_rig_destroy(&talk);
}

static void append(unsigned count, unsigned first_core, unsigned cores, size_t size)
{
    for (unsigned i = 0; i < count; i++) {
        assert_true(journal_rig_append(&disk, first_core + i % cores, size));
    }
    assert_true(journal_rig_commit(&disk));
}

/* From `cursor` to the end. Each of the rig's records is later than the one before. */
static struct harvest read_on(const char *terms)
{
    struct harvest harvest = {0};
    int64_t latest_ms = INT64_MIN;
    for (struct records_end end = {.more = 1}; end.more != 0; harvest.pages++) {
        char question[sizeof cursor + 100];
        snprintf(question, sizeof question, "%s cursor=\"%s\"", terms, cursor);
        struct reader in = reader_of(ask_records(question));
        struct writer texts = writer_of(BUFFER_OF(room));
        struct writer why = writer_counting();
        struct journal_record record;
        enum records_item item;
        while ((item = records_read(&in, &record, &end, &texts, &why)) == RECORDS_RECORD) {
            assert_true(record.unix_ms > latest_ms);
            latest_ms = record.unix_ms;
            harvest.records++;
        }
        assert_true(item == RECORDS_END && reader_done(&in) && harvest.pages < 100);
        snprintf(cursor, sizeof cursor, "%.*s", BYTES_ARG(end.cursor));
        harvest.losses.other_journal += end.other_journal;
        harvest.losses.overtaken_segments += end.overtaken_segments;
        harvest.losses.damaged_bytes += end.damaged_bytes;
    }
    return harvest;
}

TEST(pages_of_telemetry_join_up_however_many_rings_there_are)
{
    for (unsigned rings = 1; rings <= JOURNAL_MAX_RINGS; rings *= 8) {
        start_journal(64 << 20, rings);
        append(300, 0, rings, 1000);
        append(1, 0, rings, 200000);
        struct harvest first = read_on("");
        assert_int_equal(first.records, 301);
        assert_true(first.pages > 2 && first.losses.overtaken_segments == 0);
        assert_int_equal(read_on("").records, 0);
        append(5, 0, rings, 10);
        assert_true(journal_rig_reopen(&disk));
        assert_int_equal(read_on("").records, 5);

        append(2500, 0, rings, 10);
        struct harvest filtered = read_on("topic=nothing");
        assert_true(filtered.records == 0 && filtered.pages > 1);
        end_journal();
    }
}

TEST(what_was_overtaken_is_told_once_even_in_a_ring_that_is_newer_than_the_cursor)
{
    start_journal(2 << 20, 2);
    append(1, 0, 1, 10);
    assert_int_equal(read_on("").records, 1);
    append(300, 1, 1, 10000);
    struct harvest late = read_on("");
    assert_true(late.records < 300 && late.losses.overtaken_segments > 0);
    assert_int_equal(read_on("").losses.overtaken_segments, 0);

    snprintf(cursor, sizeof cursor, "1/1.1.1.4096");
    struct harvest stranger = read_on("");
    assert_int_equal(stranger.records, late.records + 1);
    assert_true(stranger.losses.other_journal == 1 && stranger.losses.overtaken_segments == 0);
    end_journal();
}
