#include "kernel/base/table.h"
#include "tests/unit/dice.h"
#include "tests/unit/rig.h"
#include "tests/unit/test.h"

static struct item {
    struct table_node node;
    uint64_t hash;
    bool is_in;
    bool has_stayed;
    unsigned visits;
} items[3000];

static struct rig rig;
static struct table table;
static struct dice dice;
static uint64_t cursor;

static uint64_t hash_of(const struct table *owner, const struct table_node *node)
{
    (void)owner;
    return CONTAINER_OF(node, struct item, node)->hash;
}

static void set_presence(struct item *item, bool is_in)
{
    if (item->is_in != is_in) {
        (is_in ? table_insert : table_remove)(&table, &item->node);
        item->is_in = is_in;
        item->has_stayed = false;
    }
}

static void fill(uint64_t seed, size_t count, uint64_t hash_mask)
{
    dice.state = seed;
    cursor = 0;
    rig_init(&rig, 1 << 20);
    table_init(&table, &rig.heap, hash_of);
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        items[i] = (struct item){.hash = dice_roll(&dice) & hash_mask};
        set_presence(&items[i], i < count);
        items[i].has_stayed = i < count;
    }
}

static void check_and_empty(void)
{
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        assert_in_range(items[i].visits, items[i].has_stayed, 1);
        set_presence(&items[i], false);
    }
    rig_destroy(&rig);
}

static void count_and_perhaps_remove(void *context, struct table_node *node)
{
    (void)context;
    struct item *item = CONTAINER_OF(node, struct item, node);
    assert_true(item->is_in);
    item->visits++;
    set_presence(item, dice_percent(&dice, 90));
}

TEST(a_scan_meets_once_what_stays_while_the_table_grows_and_shrinks)
{
    size_t growths = 0;
    size_t shrinkages = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        /* Every third run has many equal hashes, and every fifth no memory to grow. */
        fill(seed, seed * 50, seed % 3 == 0 ? 0x1ff : UINT64_MAX);
        rig.heap.limit = seed % 5 == 4 ? 0 : rig.heap.limit;
        while (table_scan(&table, &cursor, count_and_perhaps_remove, NULL)) {
            size_t before = table.bucket_count;
            bool grows = dice_percent(&dice, 50);
            size_t end = dice_percent(&dice, 5) ? dice_below(&dice, COUNT_OF(items)) : 0;
            for (size_t i = 0; i < end; i++) {
                set_presence(&items[i], i % 16 == 0 ? items[i].is_in : grows);
            }
            growths += table.bucket_count > 2 * before;
            shrinkages += 2 * table.bucket_count < before;
        }
        check_and_empty();
    }
    assert_true(growths > 0 && shrinkages > 0);
}

static void take_one(void *context, struct table_node *node)
{
    uint64_t *places = context; /* how many it was shown, and where the second is */
    if (++places[0] == 1) {
        CONTAINER_OF(node, struct item, node)->visits++;
    } else if (places[0] == 2) {
        places[1] = cursor;
    }
}

TEST(a_scan_can_go_on_from_the_middle_of_a_bucket)
{
    fill(1, COUNT_OF(items), UINT64_MAX);
    do {
        uint64_t places[2] = {0};
        table_scan(&table, &cursor, take_one, places);
        cursor = places[0] > 1 ? places[1] : cursor;
    } while (cursor != 0);
    check_and_empty();
}
