#include "kernel/base/watch.h"

#include "cfgformat/schema.h"
#include "tests/unit/rig.h"
#include "tests/unit/test.h"

static struct rig rig;
static struct config config;
static struct watch watches[2];
static struct watch *const watch = &watches[0];
static uint8_t reason_room[LOG_MAX_LINE_SIZE];
static struct writer reason;

static void note_reset(struct bytes why)
{
    write_bytes(&reason, why);
}

static void start(uint64_t budget_ms, uint64_t action, unsigned cores)
{
    if (rig.memory.data != NULL) {
        rig_destroy(&rig);
    }
    rig_init(&rig, 1 << 20);
    config = (struct config){.watchdog_handler_budget_ms = budget_ms, .watchdog_action = action};
    reason = writer_of(BUFFER_OF(reason_room));
    for (unsigned core = 0; core < cores; core++) {
        struct watch *neighbour = cores > 1 ? &watches[1 - core] : NULL;
        watch_init(&watches[core],
                   &(struct watch_setting){&config, core, &rig.pool, neighbour, note_reset});
    }
}

static void tick(unsigned count, bool is_late)
{
    for (unsigned i = 0; i < count; i++) {
        watch_tick(watch, is_late);
    }
}

static void work(const char *handler, unsigned ticks)
{
    watch_enter(watch, handler);
    tick(ticks, false);
}

static struct bytes round_after(uint64_t delay_ms)
{
    rig.clock.now_ms += delay_ms;
    watch_begin_round(watch, &rig.log);
    return rig_take_log(&rig);
}

TEST(a_handler_is_convicted_only_once_it_has_surely_used_its_budget)
{
    for (uint64_t budget_ms = 10; budget_ms <= 100; budget_ms++) {
        start(budget_ms, CONFIG_WATCHDOG_DROP, 1);
        work("a frame", 0);
        for (unsigned ticks = 1; ticks < 20; ticks++) {
            tick(1, false);
            bool is_over = (ticks - 1) * WATCH_TICK_MS >= budget_ms;
            assert_int_equal(watch_convicts(watch), is_over);
            assert_int_equal(watch->overruns, is_over);
            assert_int_equal(watch_hurries(watch), ticks >= 2 || budget_ms == WATCH_TICK_MS);
        }
        watch_enter(watch, "a frame");
        assert_false(watch_convicts(watch) || watch_hurries(watch));
    }
    watch_enter(NULL, "a frame");
    assert_false(watch_convicts(NULL));
}

TEST(short_handlers_never_add_up)
{
    start(20, CONFIG_WATCHDOG_RESET, 1);
    for (int i = 0; i < 5000; i++) {
        work("a frame", 2);
    }
    assert_int_equal(round_after(0).size, 0);
    assert_int_equal(watch->overruns + reason.size, 0);
    assert_int_equal(watch_due_ms(watch), CLOCK_NEVER);
}

TEST(stalls_waits_for_the_pool_and_excused_work_are_not_charged)
{
    start(20, CONFIG_WATCHDOG_DROP, 1);
    work("a frame", 2);
    tick(100, true);
    rig.pool.is_locked = true;
    tick(100, false);
    rig.pool.is_locked = false;
    assert_false(watch_convicts(watch));
    tick(1, false);
    assert_true(watch_convicts(watch));

    work("a chore", 2);
    watch_excuse(watch);
    tick(100, false);
    assert_false(watch_convicts(watch));
    work("a frame", 3);
    assert_true(watch_convicts(watch));
}

TEST(the_loop_reports_the_worst_overrun_at_a_limited_rate_and_leaves_none_out)
{
    start(20, CONFIG_WATCHDOG_LOG, 1);
    work("a frame", 5);
    assert_false(watch_convicts(watch));
    assert_int_equal(rig_take_log(&rig).size, 0);
    assert_true(watch_due_ms(watch) <= rig.clock.now_ms);
    assert_mentions(round_after(0), "info watchdog: core 0 spent over 40 ms on a frame, and "
                                    "watchdog.handler_budget_ms is 20; overruns so far: 1\n");
    assert_int_equal(watch_due_ms(watch), CLOCK_NEVER);

    work("a frame", 3);
    work("the store", 4);
    work("a frame", 3);
    assert_int_equal(watch_due_ms(watch), rig.clock.now_ms + WATCH_REPORT_INTERVAL_MS);
    assert_int_equal(round_after(WATCH_REPORT_INTERVAL_MS - 1).size, 0);
    struct bytes line = round_after(1);
    assert_mentions(line, "over 30 ms on the store");
    assert_mentions(line, "so far: 4\n");
    assert_int_equal(reason.size, 0);
}

TEST(the_action_reset_waits_for_the_loop)
{
    start(20, CONFIG_WATCHDOG_RESET, 1);
    work("the store", 3);
    assert_int_equal(reason.size, 0);
    round_after(0);
    assert_mentions(writer_bytes(&reason), "core 0 spent over 20 ms on the store");
}

TEST(a_stuck_handler_resets_from_the_tick_even_if_none_was_charged)
{
    start(3000, CONFIG_WATCHDOG_LOG, 1);
    work("the store", 0);
    tick((3000 + WATCH_STUCK_MS) / WATCH_TICK_MS, true);
    assert_int_equal(reason.size, 0);
    tick(1, true);
    assert_bytes_equal(writer_bytes(&reason), BYTES("watchdog: core 0 is stuck in the store"));
}

static void check_on_neighbour(unsigned count, uint64_t interval_ms)
{
    for (unsigned i = 0; i < count; i++) {
        round_after(interval_ms);
        assert_int_equal(watch_due_ms(watch), rig.clock.now_ms + WATCH_CHECK_INTERVAL_MS);
    }
}

TEST(a_neighbour_is_given_up_after_five_checks_without_a_round_or_a_tick)
{
    start(20, CONFIG_WATCHDOG_LOG, 2);
    struct watch *neighbour = &watches[1];
    check_on_neighbour(100, WATCH_CHECK_INTERVAL_MS); /* it has not started */
    watch_begin_round(neighbour, &rig.log);
    check_on_neighbour(5, WATCH_CHECK_INTERVAL_MS);
    watch_enter(neighbour, "a frame");
    watch_tick(neighbour, false);
    check_on_neighbour(5, 3600 * 1000); /* the whole machine is paused, again and again */
    round_after(WATCH_CHECK_INTERVAL_MS - 1);
    assert_int_equal(reason.size, 0);
    round_after(1);
    assert_bytes_equal(writer_bytes(&reason),
                       BYTES("watchdog: core 1 has stopped answering in a frame"));
}
