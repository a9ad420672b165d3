#include "kernel/base/spares.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cfgformat/poison.h"
#include "tests/unit/dice.h"
#include "tests/unit/rig.h"
#include "tests/unit/test.h"

enum {
    BUDGET = 64 * 1024,
    SMALL = 100
};

static struct rig rig;
static struct heap *const heap = &rig.heap;
static struct spares spares;

static void start(void)
{
    rig_init(&rig, 64 << 20);
    spares = (struct spares){0};
    heap->spares = &spares;
    spares_tend(heap, BUDGET, 0);
}

static void stop(void)
{
    spares_release(heap);
    rig_destroy(&rig);
}

TEST(blocks_come_zeroed_and_apart_and_are_counted_rightly)
{
    static const uint8_t zeros[1 << 20];
    struct buffer held[32] = {0};
    struct dice dice = {1};
    size_t cost = 0;
    start();
    for (uint64_t now_ms = 0; now_ms < 3 * SPARES_PERIOD_MS; now_ms += 5) {
        size_t index = dice_below(&dice, COUNT_OF(held));
        struct buffer *block = &held[index];
        if (block->data != NULL) {
            assert_true(block->data[0] == index + 1 && block->data[block->size - 1] == index + 1);
            cost -= heap_cost_of(block->size);
            (dice_percent(&dice, 90) ? spares_put : heap_free)(heap, block->data);
        }
        block->size = 1 + dice_below(&dice, dice_percent(&dice, 2) ? sizeof zeros : 600);
        block->data = spares_take(heap, block->size);
        cost += heap_cost_of(block->size);
        assert_true(memcmp(block->data, zeros, block->size) == 0);
        memset(block->data, (int)index + 1, block->size);
        assert_int_equal(spares_aside(heap), cost);
        assert_true(spares.size <= BUDGET);
        spares_tend(heap, BUDGET, now_ms);
    }
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        spares_put(heap, held[i].data);
    }
    assert_null(spares_take(heap, SIZE_MAX));
    stop();
}

static void keep_one(void)
{
    spares_put(heap, spares_take(heap, SMALL));
    assert_int_equal(heap->blocks, 1);
}

TEST(they_go_back_after_a_period_or_when_they_exceed_the_budget)
{
    start();
    keep_one();
    spares_tend(heap, BUDGET, SPARES_PERIOD_MS - 1);
    assert_int_equal(heap->blocks, 1);
    spares_tend(heap, BUDGET, SPARES_PERIOD_MS);
    assert_int_equal(heap->blocks, 0);

    keep_one();
    spares_put(heap, spares_take(heap, BUDGET));
    spares_tend(heap, BUDGET, SPARES_PERIOD_MS);
    assert_int_equal(heap->blocks, 0);

    keep_one();
    spares_tend(heap, SMALL - 1, SPARES_PERIOD_MS);
    assert_int_equal(heap->blocks, 0);
    stop();
}

static void *keep_tag(void *block, size_t size, bool in_use)
{
    (void)size, (void)in_use;
    return block;
}

TEST(a_heap_with_memory_tags_has_none)
{
    start();
    heap->tag = keep_tag;
    spares_tend(heap, BUDGET, 0);
    spares_put(heap, spares_take(heap, SMALL));
    assert_int_equal(heap->blocks, 0);
    stop();
}

static void put_twice(uint8_t *block)
{
    spares_put(heap, block);
    spares_put(heap, block);
}

static void put_after_free(uint8_t *block)
{
    heap_free(heap, block);
    spares_put(heap, block);
}

static void put_inside(uint8_t *block)
{
    spares_put(heap, block + SPARES_GRAIN);
}

static void forge_link(uint8_t *block)
{
    spares_put(heap, block);
    UNPOISON(block, 1);
    block[0] ^= SPARES_GRAIN;
    spares_take(heap, SMALL);
}

static void expect_assertion(void (*misuse)(uint8_t *block), const char *assertion)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        misuse(spares_take(heap, SMALL));
        _exit(0);
    }
    close(ends[1]);
    int status;
    waitpid(child, &status, 0);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    uint8_t complaint[1024];
    ssize_t size = read(ends[0], complaint, sizeof complaint);
    assert_true(size > 0);
    assert_mentions(bytes_at(complaint, size), assertion);
    close(ends[0]);
}

TEST(misuse_is_as_fatal_as_in_the_heap)
{
    start();
    expect_assertion(put_twice, "!is_put_twice");
    expect_assertion(put_after_free, "!is_freed_twice");
    expect_assertion(put_inside, "starts_a_block");
    expect_assertion(forge_link, "link_is_intact");
    stop();
}
