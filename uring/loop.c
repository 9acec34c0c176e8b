#include "uring/loop.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "uring/chain.h"
#include "uring/pipe.h"
#include "uring/ring.h"
#include "uring/timer.h"

enum {
    CROWD = 192,
    CROWD_PERIOD_MS = 4,
    BATCH = 32,
    BATCH_WAIT_NS = 100000,
};

/* The one timeout on the ring, which wakes the loop for the nearest timer. */
static _Thread_local struct {
    struct owner owner;
    struct op op;
    uint64_t due;
    struct __kernel_timespec when;
} alarm_clock;

static uint64_t monotonic_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void on_alarm(struct op *op, int result, unsigned flags)
{
    alarm_clock.due = TIMER_NEVER;
}

static void set_alarm(uint64_t due)
{
    struct io_uring_sqe *sqe;

    if (due >= alarm_clock.due || alarm_clock.owner.retired)
        return;
    alarm_clock.due = due;
    alarm_clock.when.tv_sec = (int64_t)(due / 1000);
    alarm_clock.when.tv_nsec = (int64_t)(due % 1000) * 1000000;
    sqe = ring_entry();
    if (op_busy(&alarm_clock.op)) {
        /* If it rings first, the update misses, and the next turn sets it again. */
        io_uring_prep_timeout_update(sqe, &alarm_clock.when, (uintptr_t)&alarm_clock.op,
                                     IORING_TIMEOUT_ABS);
        op_forget(sqe);
    } else {
        io_uring_prep_timeout(sqe, &alarm_clock.when, 0, IORING_TIMEOUT_ABS);
        op_start(&alarm_clock.op, sqe, on_alarm);
    }
}

/*
 * Each wake-up and system call costs the same however little it brings, so under load it pays to
 * wait a moment for a fuller batch. Load means that many different sockets have had input lately.
 * With few, nothing more may be coming, and the wait would be pure delay.
 */
static int enter(bool may_wait)
{
    struct __kernel_timespec limit = {.tv_nsec = BATCH_WAIT_NS};
    struct io_uring_cqe *first;

    if (timer_now >= ring.crowd.until)
        ring.crowd = (struct crowd){
            .until = timer_now + CROWD_PERIOD_MS,
            .period = ring.crowd.period + 1,
            .before = timer_now < ring.crowd.until + CROWD_PERIOD_MS ? ring.crowd.sockets : 0,
        };
    if (!may_wait)
        return io_uring_submit_and_get_events(&ring.queues);
    if (MAX(ring.crowd.sockets, ring.crowd.before) < CROWD)
        return io_uring_submit_and_wait(&ring.queues, 1);
    /* What is submitted now mostly completes at once, and is no news. */
    return io_uring_submit_and_wait_timeout(&ring.queues, &first,
                                            io_uring_sq_ready(&ring.queues) + BATCH, &limit, NULL);
}

/* Entering also moves completions that overflowed back into the queue. */
static void submit_and_wait(bool may_wait)
{
    int result = enter(may_wait);

    if (result >= 0 || result == -ETIME || result == -EINTR || result == -EAGAIN ||
        result == -EBUSY)
        return;
    /* EBADR, say: a completion is lost, so its memory can never be reused. */
    fprintf(stderr, "io_uring_enter: %s\n", strerror(-result));
    abort();
}

static void run_completions(void)
{
    struct io_uring_cqe *cqe;
    unsigned head, seen = 0;

    io_uring_for_each_cqe(&ring.queues, head, cqe)
    {
        op_complete(cqe);
        seen++;
    }
    io_uring_cq_advance(&ring.queues, seen);
}

static void turn(bool may_wait)
{
    set_alarm(timers_next_due());
    submit_and_wait(may_wait);
    timer_now = monotonic_ms();
    run_completions();
    timers_run();
    tasks_run();
}

void loop_turn(void)
{
    turn(!tasks_waiting());
}

void loop_turn_without_waiting(void)
{
    turn(false);
}

int loop_open(const struct loop_options *options)
{
    int error = ring_open(options);

    if (error) {
        buffers_close();
        return error;
    }
    timer_now = monotonic_ms();
    timers_open();
    tasks_open();
    owner_init(&alarm_clock.owner, NULL);
    op_init(&alarm_clock.op, &alarm_clock.owner);
    alarm_clock.due = TIMER_NEVER;
    ring.multishot = !options->baseline && probe_multishot();
    return 0;
}

void loop_close(void)
{
    owner_retire(&alarm_clock.owner);
    while (ring.draining || tasks_waiting())
        loop_turn();
    pipes_close();
    ring_close();
    chains_close();
    buffers_close();
}

const char *loop_remedy(int error)
{
    switch (-error) {
    case EPERM:
    case EACCES:
    case ENOSYS:
        return "io_uring is blocked, or missing from this kernel. In a container, use a seccomp "
               "profile that allows io_uring_setup, io_uring_enter and io_uring_register. On a "
               "host, run `sysctl kernel.io_uring_disabled=0`";
    case EINVAL:
    case EOPNOTSUPP:
        return "This kernel's io_uring is too old. Upgrade to Linux 6.1 or later";
    case ENOMEM:
        return "Rings count as locked memory, which all of a user's processes share. Raise "
               "RLIMIT_MEMLOCK (`ulimit -l`, or LimitMEMLOCK= in a systemd unit) to 128 KiB a "
               "worker, or use fewer workers";
    case EMFILE:
    case ENFILE:
        return "Raise the open-file limit (`ulimit -n`, or LimitNOFILE= in a systemd unit)";
    default:
        return "Linux 6.1 or later with io_uring enabled is required";
    }
}
