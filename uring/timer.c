/*
 * Read a time as digits of six bits. A timer is filed at the level of the highest digit in which
 * its deadline differs from the wheel's time, under that digit. So every slot of a level is due
 * before any slot of the level above, and a timer falls a level or more each time it is reached.
 */
#include "uring/timer.h"

enum {
    DIGIT_BITS = 6,
    SLOTS = 1 << DIGIT_BITS,
    LEVELS = 8,
};

_Thread_local uint64_t timer_now;

static _Thread_local struct {
    uint64_t time;
    uint64_t occupied[LEVELS]; /* a bit for each slot; it may outlast the slot's timers */
    struct list slots[LEVELS][SLOTS];
} wheel;

void timers_open(void)
{
    wheel.time = timer_now;
    for (int level = 0; level < LEVELS; level++) {
        wheel.occupied[level] = 0;
        for (int slot = 0; slot < SLOTS; slot++)
            list_init(&wheel.slots[level][slot]);
    }
}

static int level_of(uint64_t time)
{
    return (63 - __builtin_clzll(time ^ wheel.time)) / DIGIT_BITS;
}

static struct list *slot_of(uint64_t time, uint64_t **occupied, uint64_t *bit)
{
    int level = level_of(time);
    unsigned slot = (time >> (level * DIGIT_BITS)) % SLOTS;

    *occupied = &wheel.occupied[level];
    *bit = UINT64_C(1) << slot;
    return &wheel.slots[level][slot];
}

void timer_file(struct timer *timer)
{
    uint64_t deadline = MAX(timer->deadline, timer_now + 1);
    int shift = level_of(deadline) * DIGIT_BITS;
    uint64_t *occupied, bit;

    timer->due = deadline >> shift << shift;
    list_remove(&timer->node);
    list_append(slot_of(deadline, &occupied, &bit), &timer->node);
    *occupied |= bit;
}

uint64_t timers_next_due(void)
{
    for (int level = 0; level < LEVELS; level++) {
        int shift = level * DIGIT_BITS;
        uint64_t higher_digits = (wheel.time >> shift) & ~(uint64_t)(SLOTS - 1);

        if (wheel.occupied[level])
            return (higher_digits | (uint64_t)__builtin_ctzll(wheel.occupied[level])) << shift;
    }
    return TIMER_NEVER;
}

static void run_slot(uint64_t due)
{
    uint64_t *occupied, bit;
    struct list *slot = slot_of(due, &occupied, &bit), *node;

    *occupied &= ~bit;
    wheel.time = due;
    while ((node = list_shift(slot))) {
        struct timer *timer = container_of(node, struct timer, node);

        if (timer->deadline <= timer_now)
            timer->fire(timer);
        else if (timer->deadline != TIMER_NEVER)
            timer_file(timer);
    }
}

void timers_run(void)
{
    uint64_t due;

    while ((due = timers_next_due()) <= timer_now)
        run_slot(due);
    wheel.time = timer_now;
}
