/* The timer wheel, the hash table and the log. */
#include "kernel/base/table.h"
#include "kernel/base/timer.h"
#include "tests/unit/dice.h"
#include "tests/unit/rig.h"
#include "tests/unit/test.h"

static struct rig rig;

TEST(timers_expire_neither_early_nor_late)
{
    static struct timer_wheel wheel;
    struct timer timers[100] = {0};
    struct dice dice = {1};
    uint64_t now_ms = 12345;
    timer_wheel_init(&wheel, now_ms);
    for (unsigned round = 0; round < 100000; round++) {
        struct timer *chosen = &timers[dice_below(&dice, COUNT_OF(timers))];
        timer_start(&wheel, chosen, now_ms + dice_below(&dice, 1ULL << dice_below(&dice, 34)));
        timer_stop(&timers[dice_below(&dice, COUNT_OF(timers))]);
        now_ms += dice_below(&dice, 1ULL << dice_below(&dice, round % 100 ? 10 : 32));
        for (struct timer *timer; (timer = timer_next_expired(&wheel, now_ms)) != NULL;) {
            assert_true(timer->due_ms <= now_ms && !timer_is_running(timer));
        }
        uint64_t deadline = timer_wheel_deadline(&wheel);
        assert_true(deadline > now_ms);
        for (size_t i = 0; i < COUNT_OF(timers); i++) {
            assert_true(!timer_is_running(&timers[i]) || timers[i].due_ms >= deadline);
        }
    }
}

TEST(a_crowded_slot_is_sorted_over_many_calls_and_in_order)
{
    static struct timer_wheel wheel;
    static struct timer timers[10 * TIMER_MOVES_PER_CALL];
    const uint64_t slot_ms = 1 << 3 * TIMER_SLOT_BITS;
    timer_wheel_init(&wheel, 0);
    for (size_t i = 0; i < COUNT_OF(timers); i++) {
        timer_start(&wheel, &timers[i], slot_ms + COUNT_OF(timers) - i);
    }
    unsigned calls = 0;
    for (; timer_wheel_deadline(&wheel) <= slot_ms; calls++) {
        assert_null(timer_next_expired(&wheel, slot_ms));
        timer_stop(&timers[COUNT_OF(timers) - 1]);
    }
    assert_int_equal(calls, 10);

    for (size_t i = COUNT_OF(timers) - 1; i-- > 0;) {
        struct timer *timer = NULL;
        while (timer == NULL && timer_wheel_deadline(&wheel) <= 2 * slot_ms) {
            timer = timer_next_expired(&wheel, 2 * slot_ms);
        }
        assert_ptr_equal(timer, &timers[i]);
    }
    assert_int_equal(timer_wheel_deadline(&wheel), CLOCK_NEVER);
}

static uint64_t hash_address(const struct table *table, const struct table_node *node)
{
    (void)table;
    return dice_roll(&(struct dice){(uintptr_t)node});
}

/* 0 if it is not there. */
static size_t place_in_chain(struct table *table, const struct table_node *wanted)
{
    const struct table_node *node = table_chain(table, hash_address(table, wanted));
    size_t place = 1;
    for (; node != NULL && node != wanted; node = node->next) {
        place++;
    }
    return node == NULL ? 0 : place;
}

TEST(a_table_keeps_its_chains_short_and_gives_its_memory_back)
{
    static struct table_node nodes[50000];
    rig_init(&rig, 4 << 20);
    struct table table;
    table_init(&table, &rig.heap, hash_address);
    size_t limit = rig.heap.limit;
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        rig.heap.limit = i < 500 ? 0 : limit;
        table_insert(&table, &nodes[i]);
    }
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        assert_in_range(place_in_chain(&table, &nodes[i]), 1, 32);
    }
    size_t cursor = 0;
    size_t removed = 0;
    for (struct table_node *node; (node = table_any(&table, &cursor)) != NULL; removed++) {
        table_remove(&table, node);
        assert_int_equal(place_in_chain(&table, node), 0);
    }
    assert_int_equal(removed, COUNT_OF(nodes));
    rig_destroy(&rig);
}

TEST(the_log_has_levels_and_a_budget)
{
    rig_init(&rig, 1 << 20);
    rig.log.level = LOG_INFO;
    log_debug(&rig.log, "unheard");
    log_info(&rig.log, "a\nb");
    log_announce(&rig.log, "READY");
    assert_bytes_equal(rig_take_log(&rig), BYTES("2027-01-15T08:00:00Z info a\\x0ab\nREADY\n"));

    for (unsigned i = 1; i < LOG_BURST + 7; i++) {
        log_warning(&rig.log, "flood");
    }
    rig_take_log(&rig);
    rig.clock.now_ms += 1000 / LOG_LINES_PER_SECOND;
    log_info(&rig.log, "again");
    assert_mentions(rig_take_log(&rig), "log: 7 lines were left out");
    log_error(&rig.log, "always");
    assert_mentions(rig_take_log(&rig), "error always");
    rig_destroy(&rig);
}
