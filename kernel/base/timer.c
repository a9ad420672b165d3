/*
 * Read a time as digits in base 64. A timer sits on the level of the highest digit in which it
 * differs from the wheel's time, in the slot of that digit. When the wheel reaches the slot, the
 * timer drops to a lower level, or expires.
 */
#include "kernel/base/timer.h"

#include <assert.h>

void timer_wheel_init(struct timer_wheel *wheel, uint64_t now_ms)
{
    wheel->now_ms = now_ms;
    list_init(&wheel->expired);
    list_init(&wheel->falling);
    for (unsigned level = 0; level < TIMER_LEVELS; level++) {
        wheel->occupied[level] = 0;
        for (unsigned slot = 0; slot < TIMER_SLOTS; slot++) {
            list_init(&wheel->slots[level][slot]);
        }
    }
}

void timer_start(struct timer_wheel *wheel, struct timer *timer, uint64_t due_ms)
{
    timer_stop(timer);
    timer->due_ms = due_ms;
    if (due_ms <= wheel->now_ms) {
        list_append(&wheel->expired, &timer->node);
        return;
    }
    unsigned level = (63 - __builtin_clzll(due_ms ^ wheel->now_ms)) / TIMER_SLOT_BITS;
    assert(level < TIMER_LEVELS);
    unsigned slot = (due_ms >> level * TIMER_SLOT_BITS) % TIMER_SLOTS;
    list_append(&wheel->slots[level][slot], &timer->node);
    wheel->occupied[level] |= UINT64_C(1) << slot;
}

struct position {
    unsigned level;
    unsigned slot;
    uint64_t start_ms;
};

static struct position first_occupied(const struct timer_wheel *wheel)
{
    for (unsigned level = 0; level < TIMER_LEVELS; level++) {
        if (wheel->occupied[level] != 0) {
            unsigned slot = __builtin_ctzll(wheel->occupied[level]);
            unsigned shift = level * TIMER_SLOT_BITS;
            uint64_t higher_digits = wheel->now_ms >> shift >> TIMER_SLOT_BITS;
            return (struct position){level, slot, (higher_digits * TIMER_SLOTS + slot) << shift};
        }
    }
    return (struct position){.start_ms = CLOCK_NEVER};
}

/* False if the next slot with timers is still ahead. */
static bool reach_next_slot(struct timer_wheel *wheel, uint64_t now_ms)
{
    struct position next = first_occupied(wheel);
    if (next.start_ms > now_ms) {
        wheel->now_ms = max_of(wheel->now_ms, now_ms);
        return false;
    }
    wheel->now_ms = next.start_ms;
    wheel->occupied[next.level] &= ~(UINT64_C(1) << next.slot);
    list_move_all(&wheel->slots[next.level][next.slot], &wheel->falling);
    return true;
}

/* One slot can hold every client's keep-alive, and moving a million takes a tenth of a second. */
struct timer *timer_next_expired(struct timer_wheel *wheel, uint64_t now_ms)
{
    for (unsigned moves = 0; list_is_empty(&wheel->expired);) {
        if (list_is_empty(&wheel->falling)) {
            if (!reach_next_slot(wheel, now_ms)) {
                return NULL;
            }
        } else if (moves++ < TIMER_MOVES_PER_CALL) {
            struct timer *timer = CONTAINER_OF(wheel->falling.next, struct timer, node);
            timer_start(wheel, timer, timer->due_ms);
        } else {
            return NULL;
        }
    }
    return CONTAINER_OF(list_pop(&wheel->expired), struct timer, node);
}

uint64_t timer_wheel_deadline(const struct timer_wheel *wheel)
{
    bool has_work = !list_is_empty(&wheel->expired) || !list_is_empty(&wheel->falling);
    return has_work ? wheel->now_ms : first_occupied(wheel).start_ms;
}
