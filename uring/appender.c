#include "uring/appender.h"

#include <errno.h>
#include <poll.h>

#include "uring/ring.h"

enum {
    BATCH_BYTES = 64 * KiB,
    TURN_RETRY_MS = 2,
    REPORT_MS = 1000,
};

static void write_batch(struct appender *appender);

static void lose(struct appender *appender, size_t records, int error)
{
    appender->lost_records += records;
    appender->lost_error = error;
    if (!timer_running(&appender->report))
        timer_set(&appender->report, REPORT_MS);
}

static void report_losses(struct timer *timer)
{
    struct appender *appender = container_of(timer, struct appender, report);
    size_t records = appender->lost_records;

    timer_pause(timer);
    appender->lost_records = 0;
    appender->lost(appender, records, appender->lost_error);
}

static void flush_within(struct appender *appender, uint32_t delay)
{
    if (!timer_running(&appender->flush) || appender->flush.deadline > timer_now + delay)
        timer_set(&appender->flush, delay);
}

static void end_batch(struct appender *appender)
{
    chain_clear(&appender->writing);
    atomic_store_explicit(&appender->target->taken, false, memory_order_release);
}

static void on_writable(struct op *op, int result, unsigned flags)
{
    struct appender *appender = container_of(op, struct appender, write);

    if (appender->owner.retired)
        end_batch(appender);
    else
        write_batch(appender);
}

static void on_written(struct op *op, int result, unsigned flags)
{
    struct appender *appender = container_of(op, struct appender, write);

    if (result > 0)
        chain_consume(&appender->writing, (size_t)result);
    if (appender->owner.retired || !appender->writing.length) {
        end_batch(appender);
    } else if (result > 0 || result == -EINTR) {
        write_batch(appender);
    } else if (result == -EAGAIN) {
        op_poll(op, appender->target->fd, POLLOUT, on_writable);
    } else {
        lose(appender, appender->writing_records, result ? result : -EIO);
        end_batch(appender);
    }
}

static void write_batch(struct appender *appender)
{
    const struct link *link = appender->writing.first;
    struct io_uring_sqe *sqe = ring_entry();
    unsigned count = 0;

    for (; link && count < ARRAY_LENGTH(appender->parts); link = link->next)
        appender->parts[count++] = (struct iovec){(void *)link->chunk.data, link->chunk.length};
    io_uring_prep_writev(sqe, appender->target->fd, appender->parts, count, UINT64_MAX);
    /* A terminal can sleep even in a write that was asked not to. */
    sqe->flags |= IOSQE_ASYNC;
    op_start(&appender->write, sqe, on_written);
}

static void flush(struct timer *timer)
{
    struct appender *appender = container_of(timer, struct appender, flush);

    if (!appender->gathered.length)
        return;
    if (op_busy(&appender->write) ||
        atomic_exchange_explicit(&appender->target->taken, true, memory_order_acquire)) {
        flush_within(appender, TURN_RETRY_MS);
        return;
    }
    timer_pause(&appender->flush);
    chain_move(&appender->writing, &appender->gathered);
    appender->writing_records = appender->gathered_records;
    appender->gathered_records = 0;
    write_batch(appender);
}

bool appender_drain(struct appender *appender)
{
    bool done = !appender->lost_records && !appender->gathered.length && !appender->writing.length;

    if (appender->lost_records)
        report_losses(&appender->report);
    flush(&appender->flush);
    return done;
}

void appender_add(struct appender *appender, const char *record, size_t length, uint32_t delay)
{
    if (appender->gathered.length + appender->writing.length + length > APPENDER_CAPACITY) {
        lose(appender, 1, -ENOBUFS);
        return;
    }
    chain_write(&appender->gathered, record, length);
    appender->gathered_records++;
    flush_within(appender, appender->gathered.length < BATCH_BYTES ? delay : 0);
}

void appender_open(struct appender *appender, struct append_target *target, appender_loss *lost)
{
    *appender = (struct appender){
        .target = target,
        .lost = lost,
        .flush.fire = flush,
        .report.fire = report_losses,
    };
    owner_init(&appender->owner, NULL);
    op_init(&appender->write, &appender->owner);
}

void appender_close(struct appender *appender)
{
    chain_clear(&appender->gathered);
    timer_remove(&appender->flush);
    timer_remove(&appender->report);
    owner_retire(&appender->owner);
}
