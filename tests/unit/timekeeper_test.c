/* The timekeeper on a real stack, with scripted servers and a machine whose clock is the test's. */
#include "cfgformat/calendar.h"
#include "kernel/ops/sntp.h"
#include "kernel/ops/timekeeper.h"
#include "tests/unit/dice.h"
#include "tests/unit/fixture.h"
#include "tests/unit/net_rig.h"
#include "tests/unit/test.h"

#define SECOND INT64_C(1000)
#define HOUR (3600 * SECOND)
#define DAY (24 * HOUR)
#define YEAR(number) (date_to_unix((struct date){number, 1, .day = 1}) * SECOND)

enum {
    UDP_PAYLOAD = FRAME_TRANSPORT + 8,
    FIRST_SERVER = 10, /* the last byte of its address */
};

struct server {
    int64_t lead_ms;
    uint64_t delay_ms; /* each way */
    bool is_silent;
    void (*spoil)(struct frame *answer);
    unsigned asked;
    uint16_t asked_from;
    uint64_t nonce;
};

static struct net_rig *rig;
static struct config config;
static struct broker broker;
static struct ops ops;
static struct timekeeper *keeper;
static struct server servers[CONFIG_MAX_TIME_SERVERS];
static int64_t true_origin_ms;
static int64_t machine_lead_ms;
static uint64_t deadline_ms;

static int64_t true_ms(void)
{
    return true_origin_ms + (int64_t)rig->rig.clock.now_ms;
}

/* Begins a round. */
static int64_t error_ms(void)
{
    struct clock *clock = &rig->rig.clock;
    *clock = timekeeper_correct(keeper, clock_at(clock->now_ms, true_ms() + machine_lead_ms));
    return clock_unix_ms(clock) - true_ms();
}

static uint64_t stamp_of(int64_t unix_ms)
{
    uint64_t seconds = unix_ms / SECOND + INT64_C(2208988800);
    return seconds << 32 | (((uint64_t)(unix_ms % SECOND) << 32) + SECOND - 1) / SECOND;
}

static void fill_answer(uint8_t *packet, uint64_t nonce, int64_t unix_ms)
{
    memset(packet, 0, SNTP_PACKET_SIZE);
    bytes_copy(packet, HEX("24 02"));
    store_be(packet + 24, 8, nonce);
    store_be(packet + 32, 8, stamp_of(unix_ms));
    store_be(packet + 40, 8, stamp_of(unix_ms));
}

static void answer(const struct frame *request)
{
    uint32_t address = load_be(request->data + FRAME_IPV4 + 16, 4);
    struct server *server = &servers[(uint8_t)address - FIRST_SERVER];
    server->asked++;
    server->asked_from = load_be(request->data + FRAME_TRANSPORT, 2);
    server->nonce = load_be(request->data + UDP_PAYLOAD + 40, 8);
    if (server->is_silent) {
        return;
    }
    uint8_t datagram[8 + SNTP_PACKET_SIZE] = {0, 123, [5] = sizeof datagram};
    store_be(datagram + 2, 2, server->asked_from);
    rig->rig.clock.now_ms += server->delay_ms;
    fill_answer(datagram + 8, server->nonce, true_ms() + server->lead_ms);
    rig->rig.clock.now_ms += server->delay_ms;
    struct frame frame = frame_of_packet(address, BROKER_ADDRESS, 17, BYTES_OF(datagram));
    if (server->spoil != NULL) {
        server->spoil(&frame);
        frame_fix_checksums(&frame);
    }
    net_rig_give(rig, frame);
}

static void run_rounds(void)
{
    for (bool is_busy = true; is_busy;) {
        error_ms();
        deadline_ms = timekeeper_poll(keeper);
        net_rig_round(rig);
        deadline_ms = min_of(deadline_ms, rig->deadline);
        is_busy = false;
        for (const struct frame *frame; (frame = net_rig_take(rig)) != NULL; is_busy = true) {
            if (frame_is_arp(frame)) {
                uint32_t wanted = load_be(frame->data + FRAME_IPV4 + 24, 4);
                if (wanted != BROKER_ADDRESS) {
                    net_rig_give(rig, frame_of_arp(2, PEER_STATION, wanted, BROKER_ADDRESS));
                }
            } else {
                answer(frame);
            }
        }
    }
    assert_true(deadline_ms > rig->rig.clock.now_ms);
}

/* With a round only at the deadlines that are asked for, and at both ends. */
static void pass(uint64_t duration_ms)
{
    uint64_t *now_ms = &rig->rig.clock.now_ms;
    uint64_t end_ms = *now_ms + duration_ms;
    for (run_rounds(); *now_ms < end_ms; run_rounds()) {
        *now_ms = min_of(deadline_ms, end_ms);
    }
}

static void prepare(size_t server_count)
{
    static uint8_t endpoints[CONFIG_MAX_TIME_SERVERS][CONFIG_ENDPOINT_SIZE];
    static struct bytes items[CONFIG_MAX_TIME_SERVERS];
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        bytes_copy(endpoints[i], HEX("c0000200 007b"));
        endpoints[i][3] = FIRST_SERVER + i;
        items[i] = BYTES_OF(endpoints[i]);
    }
    config = net_rig_config();
    config.tls_cert = fixture_certificates("server"); /* from 2020 to 2099 */
    config.time_servers = (struct config_list){items, server_count};
    memset(servers, 0, sizeof servers);
    true_origin_ms = YEAR(2080);
    machine_lead_ms = 0;
}

static void boot_with_disk(int64_t floor_ms)
{
    rig = net_rig_start(&config);
    struct rig *base = &rig->rig;
    base->log.level = LOG_INFO;
    base->clock = clock_at(0, true_origin_ms + machine_lead_ms);
    rig_take_log(base);
    broker = (struct broker){.config = &config,
                             .heap = &base->heap,
                             .log = &base->log,
                             .clock = &base->clock,
                             .random = &base->random,
                             .ledger.clock_floor = floor_ms / SECOND};
    ops = (struct ops){.broker = &broker, .net = rig->net};
    keeper = timekeeper_create(&ops);
    timekeeper_hear_store(keeper);
    run_rounds();
}

static void boot(void)
{
    boot_with_disk(0);
}

static void stop(void)
{
    net_destroy(rig->net);
    timekeeper_destroy(keeper);
    rig_destroy(&rig->rig);
}

#define assert_logged(text) assert_mentions(rig_take_log(&rig->rig), text)

TEST(a_request_tells_nothing_but_its_nonce)
{
    uint8_t room[SNTP_PACKET_SIZE];
    struct writer out = writer_of(BUFFER_OF(room));
    sntp_write_request(&out, 0x0102030405060708);
    assert_bytes_equal(writer_bytes(&out), HEX("23000000 00000000 00000000 00000000"
                                               "0000000000000000 0000000000000000"
                                               "0000000000000000 0102030405060708"));
}

TEST(each_millisecond_of_both_eras_survives_the_wire)
{
    uint8_t packet[SNTP_PACKET_SIZE];
    int64_t unix_ms;
    struct dice dice = {1};
    for (int i = 0; i < 10000; i++) {
        int64_t sent_ms = (int64_t)dice_below(&dice, YEAR(2104));
        fill_answer(packet, 7, sent_ms);
        assert_int_equal(sntp_parse_answer(BYTES_OF(packet), 7, &unix_ms), SNTP_TIME);
        assert_int_equal(unix_ms, sent_ms);
    }
    /* RFC 4330 3: the second era starts on 7 February 2036, at 06:28:16. */
    bytes_copy(packet + 32, HEX("ffffffff c0000000 00000000 40000000"));
    assert_int_equal(sntp_parse_answer(BYTES_OF(packet), 7, &unix_ms), SNTP_TIME);
    assert_int_equal(unix_ms, date_to_unix((struct date){2036, 2, 7, 6, 28, 16}) * SECOND);
}

TEST(each_field_that_spoils_an_answer)
{
    static const struct {
        size_t offset;
        const char *hex;
        enum sntp_verdict verdict;
    } cases[] = {
        {0, "1c", SNTP_TIME},    /* version 3 */
        {0, "64", SNTP_TIME},    /* a leap second is near */
        {0, "14", SNTP_FOREIGN}, /* version 2 */
        {0, "2c", SNTP_FOREIGN}, /* version 5 */
        {0, "23", SNTP_FOREIGN}, /* our own request */
        {0, "25", SNTP_FOREIGN}, /* a broadcast */
        {31, "08", SNTP_FOREIGN},
        {0, "e4", SNTP_UNSYNCHRONISED},
        {1, "0f", SNTP_TIME},
        {1, "10", SNTP_UNSYNCHRONISED},
        {4, "00100000 0007ffff", SNTP_TIME},
        {4, "00100000 00080000", SNTP_UNSYNCHRONISED},
        {4, "ffffffff ffffffff", SNTP_UNSYNCHRONISED},
        {0, "e400 0000 0000000000000000 52415445", SNTP_TOO_OFTEN},
        {0, "e400 0000 0000000000000000 44454e59", SNTP_DENIED},
        {0, "e400 0000 0000000000000000 52535452", SNTP_DENIED},
        {0, "e400 0000 0000000000000000 494e4954", SNTP_UNSYNCHRONISED},
        {32, "0000000000000000 0000000000000000", SNTP_NONSENSE},
        {32, "80", SNTP_NONSENSE},
        {40, "80", SNTP_NONSENSE},
    };
    uint8_t packet[SNTP_PACKET_SIZE];
    int64_t unix_ms;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fill_answer(packet, 7, YEAR(2030));
        bytes_copy(packet + cases[i].offset, HEX(cases[i].hex));
        assert_int_equal(sntp_parse_answer(BYTES_OF(packet), 7, &unix_ms), cases[i].verdict);
        assert_int_equal(sntp_parse_answer(bytes_at(packet, sizeof packet - 1), 7, &unix_ms),
                         SNTP_FOREIGN);
    }
}

TEST(without_servers_the_machine_s_clock_is_the_date)
{
    prepare(0);
    boot_with_disk(true_origin_ms + SECOND);
    machine_lead_ms = 123;
    assert_int_equal(error_ms(), 123);
    pass(DAY);
    assert_int_equal(deadline_ms, CLOCK_NEVER);
    assert_int_equal(rig_take_log(&rig->rig).size, 0);
    assert_false(timekeeper_figures(keeper).is_synchronised);
    stop();
}

TEST(the_servers_time_is_not_disturbed_by_the_real_time_clock_s_grain)
{
    prepare(1);
    machine_lead_ms = -90 * SECOND;
    servers[0].delay_ms = 200;
    boot();
    assert_logged("synchronised; the servers were 90.000 s ahead of the date in force");
    assert_int_equal(timekeeper_figures(keeper).offset_ms, 90 * SECOND);
    struct server first = servers[0];
    struct dice dice = {1};
    for (int minute = 0; minute < 150; minute++) {
        machine_lead_ms = -90 * SECOND - 500 + (int64_t)dice_below(&dice, SECOND);
        pass(60 * SECOND);
        assert_int_equal(error_ms(), 0);
    }
    assert_true(timekeeper_figures(keeper).is_synchronised);
    assert_int_equal(rig_take_log(&rig->rig).size, 0);
    assert_int_equal(servers[0].asked, 3);
    assert_int_not_equal(servers[0].asked_from, first.asked_from);
    assert_int_not_equal(servers[0].nonce, first.nonce);
    stop();
}

TEST(no_minority_moves_the_date_and_none_stops_the_majority)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct dice dice = {seed};
        size_t count = 1 + dice_below(&dice, CONFIG_MAX_TIME_SERVERS);
        size_t others = (count - 1) / 2;
        bool are_honest_cut_off = seed % 2;
        prepare(count);
        machine_lead_ms = 50 * SECOND;
        for (size_t i = 0, first = dice_below(&dice, count); i < count; i++) {
            struct server *server = &servers[(first + i) % count];
            int64_t range_ms = i < others ? 20 * SECOND : SECOND;
            server->lead_ms = (int64_t)dice_below(&dice, range_ms) - range_ms / 2;
            server->is_silent = i < others ? dice_percent(&dice, 20) : are_honest_cut_off;
        }
        boot();
        pass(10 * SECOND);
        assert_int_equal(timekeeper_figures(keeper).is_synchronised, !are_honest_cut_off);
        if (are_honest_cut_off) {
            assert_int_equal(error_ms(), machine_lead_ms);
            assert_logged("no majority");
        } else {
            assert_in_range(error_ms() + SECOND / 2, 0, SECOND);
        }
        stop();
    }
}

TEST(two_servers_must_be_within_a_second)
{
    prepare(2);
    servers[1].lead_ms = 1001;
    boot();
    assert_logged("192.0.2.10:123 is 1.001 s behind the servers' median");
    assert_false(timekeeper_figures(keeper).is_synchronised);
    servers[1].lead_ms = 1000;
    pass(16 * SECOND);
    assert_true(timekeeper_figures(keeper).is_synchronised);
    stop();
}

static void deny(struct frame *frame)
{
    bytes_copy(frame->data + UDP_PAYLOAD, HEX("e400 0000 0000000000000000 44454e59"));
}

static void complain(struct frame *frame)
{
    bytes_copy(frame->data + UDP_PAYLOAD, HEX("e400 0000 0000000000000000 52415445"));
}

static size_t wrong_byte;

static void deny_with_a_wrong_byte(struct frame *frame)
{
    deny(frame);
    frame->data[wrong_byte] ^= 1;
}

TEST(an_answer_must_match_in_addresses_ports_and_nonce)
{
    const size_t bytes[] = {FRAME_IPV4 + 15, FRAME_IPV4 + 19, FRAME_TRANSPORT + 1,
                            FRAME_TRANSPORT + 3, UDP_PAYLOAD + 24};
    for (size_t i = 0; i < COUNT_OF(bytes); i++) {
        prepare(1);
        wrong_byte = bytes[i];
        servers[0].spoil = deny_with_a_wrong_byte;
        boot();
        pass(10 * SECOND);
        assert_logged("192.0.2.10:123 does not answer");
        assert_int_equal(servers[0].asked, 3);
        stop();
    }
}

TEST(kisses_are_obeyed)
{
    prepare(5);
    servers[0].spoil = deny;
    servers[1].spoil = complain;
    boot();
    assert_logged("192.0.2.10:123 denies access");
    pass(14 * HOUR);
    assert_logged("192.0.2.11:123 wants to be asked less often");
    assert_int_equal(servers[0].asked, 1);
    assert_int_equal(servers[1].asked, 4); /* after 0, 2, 6 and 14 hours */
    assert_int_equal(servers[2].asked, 15);
    stop();
}

TEST(a_slow_answer_is_not_used)
{
    prepare(1);
    servers[0].delay_ms = 501;
    boot();
    pass(10 * SECOND);
    assert_logged("takes more than a second to answer");
    assert_false(timekeeper_figures(keeper).is_synchronised);
    stop();
}

TEST(a_step_beyond_the_maximum_waits_for_the_operator)
{
    prepare(1);
    machine_lead_ms = 601 * SECOND;
    boot();
    assert_logged("601.000 s behind the date in force, and time.max_step_s is 600; if they are");
    assert_int_equal(error_ms(), machine_lead_ms);
    config.time_max_step_s = 601;
    pass(16 * SECOND);
    assert_int_equal(error_ms(), 0);
    stop();
}

TEST(a_pause_is_made_up_at_once_however_long)
{
    prepare(1);
    boot();
    pass(60 * SECOND);
    true_origin_ms += 3 * DAY;
    pass(0);
    assert_int_equal(error_ms(), 0);

    machine_lead_ms = 3 * DAY; /* this time it is the host that is wrong */
    pass(60 * SECOND);
    assert_int_equal(error_ms(), 0);
    assert_int_equal(servers[0].asked, 3);
    stop();
}

TEST(silent_servers_are_asked_ever_less_and_given_up_after_a_day)
{
    prepare(1);
    machine_lead_ms = 5 * SECOND;
    boot();
    servers[0].is_silent = true;
    pass(23 * HOUR);
    assert_int_equal(error_ms(), 0);
    assert_false(timekeeper_figures(keeper).is_synchronised);
    assert_in_range(servers[0].asked, 3 * 22, 3 * 31);
    pass(3 * HOUR);
    assert_logged("the machine's clock gives it again");
    assert_int_equal(error_ms(), machine_lead_ms);
    stop();
}

TEST(the_servers_can_change_while_it_runs)
{
    prepare(0);
    machine_lead_ms = 5 * SECOND;
    boot();
    config.time_servers.count = 3;
    pass(0);
    assert_int_equal(error_ms(), 0);
    config.time_servers.count = 0;
    pass(0);
    assert_int_equal(error_ms(), machine_lead_ms);
    stop();
}

TEST(a_lifted_date_runs_on_until_the_machine_catches_up)
{
    prepare(0);
    config.tls_cert = fixture_certificates("premature");
    int64_t issued_ms = YEAR(2090) + DAY;
    boot();
    assert_logged("behind the start of tls.cert, so the date runs on from there");
    pass(HOUR);
    assert_int_equal(true_ms() + error_ms(), issued_ms + HOUR);
    machine_lead_ms = issued_ms + 2 * HOUR - true_ms();
    pass(0);
    assert_logged("has caught up");
    assert_int_equal(error_ms(), machine_lead_ms);

    machine_lead_ms = 0; /* and no core waits for core 0 to notice */
    assert_int_equal(true_ms() + error_ms(), issued_ms);
    stop();
}

TEST(no_server_takes_the_date_below_the_floor)
{
    prepare(1);
    servers[0].lead_ms = -100 * SECOND;
    boot_with_disk(true_origin_ms - 8 * SECOND);
    assert_logged("90.000 s behind the latest date on the disk, and are not followed");
    assert_int_equal(error_ms(), 0);
    stop();
}

TEST(the_disk_is_believed_within_bounds)
{
    const struct {
        int64_t machine_ms;
        int64_t disk_ms;
        uint64_t max_lift_s;
        int64_t date_ms;
        const char *line;
    } cases[] = {
        {YEAR(2080), YEAR(2081), 0, YEAR(2080), "beyond time.max_lift_s, and is ignored"},
        {YEAR(2080), YEAR(2081), 31622400, YEAR(2081) - 2 * SECOND, "behind the latest date on"},
        {YEAR(2080), YEAR(2082), 31622400, YEAR(2080), "beyond time.max_lift_s"},
        {YEAR(2080), YEAR(2100), UINT32_MAX, YEAR(2080), "beyond the end of tls.cert"},
        {YEAR(2080), INT64_MAX, UINT32_MAX, YEAR(2080), "beyond the end of tls.cert"},
        {YEAR(2000), YEAR(2082), 0, YEAR(2082) - 2 * SECOND, "behind the latest date on"},
        {YEAR(2000), 0, 0, YEAR(2026), "behind the year of this release"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        prepare(0);
        true_origin_ms = cases[i].machine_ms;
        config.time_max_lift_s = cases[i].max_lift_s;
        boot_with_disk(cases[i].disk_ms);
        assert_logged(cases[i].line);
        assert_int_equal(true_ms() + error_ms(), cases[i].date_ms);
        stop();
    }
}
