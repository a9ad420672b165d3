/*
 * The broker's promises on 1, 2, 4 and 8 cores, which run in any order, get their mail late,
 * and are cut short by the watchdog.
 */
#include <stdlib.h>

#include "tests/sim/peers.h"
#include "tests/sim/wire.h"
#include "tests/unit/test.h"

static void scenario(uint64_t seed)
{
    broker_rig_init(&test, 1 << seed % 4);
    test.dice = (struct dice){seed};
    csprng_mix(&test.rig.random, bytes_at(&seed, sizeof seed));
    peers_configure(&test.config, &test.dice);
    peers_init(seed);
    peers_dial(PEERS);
    for (size_t i = WRITERS + READERS; i <= WATCHER; i++) {
        peer_subscribe(&peers[i]);
    }
    peers_settle();
    test.lag_percent = dice_below(&test.dice, 90);
    test.hurry_percent = seed / 4 % 2 * dice_below(&test.dice, 50);
    for (unsigned step = 0; !peers_are_done(); step++) {
        assert_true(step < 1000000);
        peers_step(PEERS);
        test.rig.clock.now_ms += test.hurry_percent > 0 && step % 16 == 0;
    }
    test.hurry_percent = 0;
    broker_rig_wait(&test, 1);
    peers_settle();
    assert_int_equal(onlines, offlines + 1);
    peers_check_end();
    broker_rig_destroy(&test);
}

TEST(order_takeover_wills_retained_messages_and_exactly_once_hold)
{
    for_each_seed(200, scenario);
    assert_true(relayed_connections > 0 || getenv("SEED") != NULL);
}
