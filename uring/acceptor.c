#include "uring/acceptor.h"

#include <errno.h>

#include "uring/ring.h"

enum {
    FULL_PAUSE_MS = 10,
    ERROR_PAUSE_MS = 500,
};

static op_callback on_accepted;

static void pause_for(struct acceptor *acceptor, uint32_t milliseconds)
{
    if (!timer_running(&acceptor->pause))
        timer_set(&acceptor->pause, milliseconds);
}

/* Hands over what it holds, then accepts again. While it cannot, clients wait in the backlog. */
static void proceed(struct acceptor *acceptor, struct accept *accept)
{
    struct sockaddr *peer = (struct sockaddr *)&accept->peer;
    struct io_uring_sqe *sqe;

    if (accept->file >= 0 && !acceptor->events->accepted(acceptor, accept->file, peer)) {
        pause_for(acceptor, FULL_PAUSE_MS);
        return;
    }
    accept->file = -1;
    accept->length = sizeof accept->peer;
    sqe = ring_entry();
    io_uring_prep_accept_direct(sqe, acceptor->fd, peer, &accept->length, SOCK_NONBLOCK,
                                IORING_FILE_INDEX_ALLOC);
    /* An accept that finds nobody has made a whole socket for nothing. */
    if (ring.accept_can_poll && !acceptor->more_waiting)
        sqe->ioprio |= IORING_ACCEPT_POLL_FIRST;
    op_start(&accept->op, sqe, on_accepted);
}

static void on_accepted(struct op *op, int result, unsigned flags)
{
    struct accept *accept = container_of(op, struct accept, op);
    struct acceptor *acceptor = container_of(op->owner, struct acceptor, owner);

    accept->file = MAX(result, -1);
    acceptor->more_waiting = flags & IORING_CQE_F_SOCK_NONEMPTY;
    if (acceptor->owner.retired)
        return;
    if (result >= 0 || result == -ECONNABORTED || result == -EAGAIN || result == -EINTR) {
        proceed(acceptor, accept);
    } else if (!timer_running(&acceptor->pause)) {
        acceptor->events->failed(acceptor, result);
        pause_for(acceptor, ERROR_PAUSE_MS);
    }
}

static void resume(struct timer *timer)
{
    struct acceptor *acceptor = container_of(timer, struct acceptor, pause);

    for (int i = 0; i < ACCEPTOR_DEPTH; i++)
        if (!op_busy(&acceptor->accepts[i].op))
            proceed(acceptor, &acceptor->accepts[i]);
}

static void on_released(struct task *task)
{
    struct acceptor *acceptor = container_of(task, struct acceptor, owner.release);

    for (int i = 0; i < ACCEPTOR_DEPTH; i++)
        if (acceptor->accepts[i].file >= 0)
            ring_close_direct(acceptor->accepts[i].file);
}

void acceptor_open(struct acceptor *acceptor, int fd, const struct acceptor_events *events)
{
    *acceptor = (struct acceptor){.events = events, .fd = fd, .pause.fire = resume};
    owner_init(&acceptor->owner, on_released);
    for (int i = 0; i < ACCEPTOR_DEPTH; i++) {
        op_init(&acceptor->accepts[i].op, &acceptor->owner);
        acceptor->accepts[i].file = -1;
    }
    resume(&acceptor->pause);
}

void acceptor_close(struct acceptor *acceptor)
{
    timer_remove(&acceptor->pause);
    owner_retire(&acceptor->owner);
}
