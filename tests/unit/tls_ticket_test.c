/* What only a scripted clock or client can show of tickets. test_tls_resumption.py has the rest. */
#include "tests/unit/dice.h"
#include "tests/unit/fixture.h"
#include "tests/unit/test.h"
#include "tests/unit/tls_pair.h"

#define HOUR_S INT64_C(3600)
#define DAY_S (24 * HOUR_S)

static struct tls_pair pair;

static struct pair_ticket start_with_ticket(void)
{
    pair_start(&pair, fixture_config());
    pair_greet(&pair, (struct pair_hello){.takes_tickets = true});
    pair_authenticate(&pair, "device-1");
    assert_int_equal(pair_deliver(&pair), TLS_ESTABLISHED);
    assert_int_equal(pair.rig.heap.used, pair.idle_heap);
    return pair.seen.ticket;
}

static void wait_for(int64_t seconds)
{
    pair.rig.clock.now_ms += seconds * 1000;
    pair.rig.clock.unix_s += seconds;
}

/* Otherwise the server has asked for a certificate. */
static bool resumes(struct pair_ticket ticket)
{
    pair_reconnect(&pair);
    pair_greet(&pair, (struct pair_hello){.ticket = &ticket});
    if (pair.connection.stage == STAGE_CERTIFICATE) {
        return false;
    }
    pair_queue(&pair, TLS_CONTENT_HANDSHAKE, pair_finished(&pair));
    assert_int_equal(pair_deliver(&pair), TLS_ESTABLISHED);
    assert_true(pair.seen.is_resumed);
    assert_bytes_equal(writer_bytes(&pair.seen.identity), BYTES("device-1"));
    assert_int_equal(pair.rig.heap.used, pair.idle_heap);
    return true;
}

TEST(a_ticket_lasts_as_long_as_it_says_and_less_than_an_epoch_more)
{
    struct pair_ticket ticket = start_with_ticket();
    assert_int_equal(ticket.lifetime_s, DAY_S);
    wait_for(DAY_S);
    assert_true(resumes(ticket));
    wait_for(6 * HOUR_S);
    assert_false(resumes(ticket));
    wait_for(251 * 6 * HOUR_S); /* until its key's number comes round again */
    assert_false(resumes(ticket));
    pair_stop(&pair);
}

TEST(a_chain_of_resumptions_ends_after_a_week)
{
    struct pair_ticket ticket = start_with_ticket();
    for (int hours = 20; hours < 7 * 24; hours += 20) {
        wait_for(20 * HOUR_S);
        assert_true(resumes(ticket));
        ticket = pair.seen.ticket;
    }
    assert_int_equal(ticket.lifetime_s, 8 * HOUR_S);
    wait_for(8 * HOUR_S);
    assert_false(resumes(ticket));
    pair_stop(&pair);
}

TEST(a_chain_of_resumptions_ends_with_the_certificate)
{
    struct pair_ticket ticket = start_with_ticket();
    struct certificate leaf;
    assert_true(certificate_parse(fixture_certificate("device-1"), &leaf));
    pair.rig.clock.unix_s = leaf.not_after - 10;
    assert_true(resumes(ticket));
    ticket = pair.seen.ticket;
    assert_int_equal(ticket.lifetime_s, 10);
    wait_for(11);
    assert_false(resumes(ticket));
    pair_stop(&pair);
}

TEST(a_ticket_is_of_no_use_without_its_key)
{
    struct pair_ticket ticket = start_with_ticket();
    ticket.psk.bytes[0] ^= 1;
    pair_reconnect(&pair);
    assert_int_equal(pair_greet(&pair, (struct pair_hello){.ticket = &ticket}), TLS_FAILED);
    assert_int_equal(pair.seen.alert, ALERT_DECRYPT_ERROR);
    assert_mentions(writer_bytes(&pair.seen.why), "does not hold the key of its ticket");
    pair_stop(&pair);
}

TEST(a_client_that_could_not_use_a_ticket_gets_none)
{
    pair_start(&pair, fixture_config());
    pair_greet(&pair, (struct pair_hello){.more_extensions = "002d 0002 0100"});
    pair_authenticate(&pair, "device-1");
    assert_int_equal(pair_deliver(&pair), TLS_ESTABLISHED);
    assert_int_equal(pair.seen.ticket.size, 0);
    pair_stop(&pair);
}

TEST(cores_agree_on_keys_however_they_got_there_and_keep_no_old_one)
{
    const uint64_t epoch_ms = TICKET_EPOCH_S * UINT64_C(1000);
    struct ticket_keys busy;
    struct ticket_keys late;
    ticket_keys_start(&busy, BYTES("seed"), 0);
    struct ticket_keys first = busy;
    for (unsigned epoch = 1; epoch <= TICKET_KEPT_KEYS; epoch++) {
        ticket_keys_advance(&busy, epoch * epoch_ms);
    }
    ticket_keys_start(&late, BYTES("seed"), (TICKET_KEPT_KEYS + 1) * epoch_ms - 1);
    assert_memory_equal(&busy, &late, sizeof busy);
    assert_memory_not_equal(&busy.ratchet, &first.ratchet, DIGEST_SIZE);
    for (size_t i = 0; i < TICKET_KEPT_KEYS; i++) {
        assert_memory_not_equal(&first.keys[i], &(struct digest){0}, DIGEST_SIZE);
        assert_memory_not_equal(&busy.keys[i], &first.keys[i], DIGEST_SIZE);
    }
}

TEST(any_ticket_opens_as_it_was_sealed_and_not_once_it_is_changed)
{
    struct dice dice = {1};
    struct csprng random = {0};
    csprng_mix(&random, BYTES("the same seed for every run of a test"));
    struct ticket_keys keys;
    ticket_keys_start(&keys, BYTES("seed"), 0);
    for (unsigned round = 0; round < 500; round++) {
        struct ticket ticket;
        struct chain_path *path = &ticket.admission.path;
        dice_fill(&dice, (struct buffer){(uint8_t *)&ticket, sizeof ticket});
        path->is_bootstrap = round % 2;
        path->ca_count = dice_below(&dice, COUNT_OF(path->ca_keys) + 1);
        path->serials_size = dice_below(&dice, sizeof path->serials + 1);
        uint8_t rooms[3][TICKET_MAX_SIZE];
        struct writer sealed = writer_of(BUFFER_OF(rooms[0]));
        ticket_seal(&keys, BYTES("context"), &ticket, &random, &sealed);

        struct ticket opened;
        assert_true(ticket_open(&keys, BYTES("context"), writer_bytes(&sealed), &opened));
        struct writer before = writer_of(BUFFER_OF(rooms[1]));
        struct writer after = writer_of(BUFFER_OF(rooms[2]));
        ticket_write(&before, &ticket);
        ticket_write(&after, &opened);
        assert_bytes_equal(writer_bytes(&after), writer_bytes(&before));

        assert_false(ticket_open(&keys, BYTES("another"), writer_bytes(&sealed), &opened));
        struct bytes cut = bytes_head(writer_bytes(&sealed), dice_below(&dice, sealed.size));
        assert_false(ticket_open(&keys, BYTES("context"), cut, &opened));
        sealed.data[dice_below(&dice, sealed.size)] ^= 1 << dice_below(&dice, 8);
        assert_false(ticket_open(&keys, BYTES("context"), writer_bytes(&sealed), &opened));
    }
}
