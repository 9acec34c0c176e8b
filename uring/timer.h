/* Deadlines, in a hierarchical wheel with a tick of one millisecond. */
#pragma once

#include "uring/list.h"

#define TIMER_NEVER UINT64_MAX

/* Zeroed apart from `fire`, a timer is ready for use. */
struct timer {
    struct list node;
    uint64_t deadline;
    uint64_t due; /* when the wheel will next look at it; never after the deadline */
    void (*fire)(struct timer *timer);
};

/* Monotonic milliseconds, read once a turn. */
extern _Thread_local uint64_t timer_now;

void timer_file(struct timer *timer);

/* Putting a deadline off is one store: the wheel notices when it reaches the old place. */
static inline void timer_set(struct timer *timer, uint32_t milliseconds)
{
    timer->deadline = timer_now + milliseconds;
    if (!list_linked(&timer->node) || timer->deadline < timer->due)
        timer_file(timer);
}

/* Stops the timer but leaves it in the wheel, where setting it again is cheap. */
static inline void timer_pause(struct timer *timer)
{
    timer->deadline = TIMER_NEVER;
}

/* Must come before the timer's memory is reused. */
static inline void timer_remove(struct timer *timer)
{
    list_remove(&timer->node);
}

static inline bool timer_running(const struct timer *timer)
{
    return list_linked(&timer->node) && timer->deadline != TIMER_NEVER;
}

/* For the loop. */
void timers_open(void);
uint64_t timers_next_due(void);
void timers_run(void);
