#include "tests/unit/unit.h"

#include "uring/timer.h"

struct alarm {
    struct timer timer;
    uint64_t expected; /* 0: it must not fire */
    unsigned fired;
};

static void on_fire(struct timer *timer)
{
    struct alarm *alarm = container_of(timer, struct alarm, timer);

    assert_true(alarm->expected && alarm->expected <= timer_now);
    alarm->expected = 0;
    alarm->fired++;
}

static uint32_t random_span(void)
{
    return 1 + random_below(UINT64_C(1) << random_below(32));
}

static void change_at_random(struct alarm *alarm)
{
    size_t choice = random_below(8);
    uint32_t span = random_span();

    alarm->expected = choice < 2 ? 0 : timer_now + span;
    if (choice == 0)
        timer_pause(&alarm->timer);
    else if (choice == 1)
        timer_remove(&alarm->timer);
    else
        timer_set(&alarm->timer, span);
}

static void timers_fire_neither_early_nor_late(void **state)
{
    struct alarm alarms[100];
    unsigned fired = 0;

    timer_now = 123456789;
    timers_open();
    for (size_t i = 0; i < ARRAY_LENGTH(alarms); i++)
        alarms[i] = (struct alarm){.timer.fire = on_fire};
    for (int round = 0; round < 50000; round++) {
        change_at_random(&alarms[random_below(ARRAY_LENGTH(alarms))]);
        timer_now += random_span() >> 12;
        /* The clock moves before the wheel does, and callbacks set timers in between. */
        change_at_random(&alarms[random_below(ARRAY_LENGTH(alarms))]);
        timers_run();
        for (size_t i = 0; i < ARRAY_LENGTH(alarms); i++) {
            assert_int_equal(timer_running(&alarms[i].timer), alarms[i].expected != 0);
            assert_true(!alarms[i].expected || (alarms[i].expected > timer_now &&
                                                timers_next_due() <= alarms[i].expected));
        }
    }
    for (size_t i = 0; i < ARRAY_LENGTH(alarms); i++)
        fired += alarms[i].fired;
    assert_true(fired > 10000);
}

static void a_long_wait_takes_few_wakeups(void **state)
{
    struct alarm alarm = {.timer.fire = on_fire};
    int wakeups = 0;

    timer_now = 987654321;
    timers_open();
    alarm.expected = timer_now + 3600000;
    timer_set(&alarm.timer, 3600000);
    for (; !alarm.fired; wakeups++) {
        timer_now = timers_next_due();
        timers_run();
    }
    assert_int_equal(timer_now, 987654321 + 3600000);
    assert_in_range(wakeups, 1, 5);
    assert_int_equal(timers_next_due(), TIMER_NEVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_fire_neither_early_nor_late),
        cmocka_unit_test(a_long_wait_takes_few_wakeups),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
