#include "uring/ring.h"

static void release_nothing(struct task *task)
{
}

void owner_init(struct owner *owner, void (*release)(struct task *))
{
    *owner = (struct owner){.release.run = release ?: release_nothing};
}

void op_cancel(struct op *op)
{
    struct io_uring_sqe *sqe = ring_entry();

    io_uring_prep_cancel(sqe, op, 0);
    op_forget(sqe);
}

void owner_retire(struct owner *owner)
{
    assert(!owner->retired);
    owner->retired = true;
    if (!owner->busy_ops) {
        task_post(&owner->release);
        return;
    }
    ring.draining++;
    for (struct op *op = owner->ops; op; op = op->sibling)
        if (op_busy(op))
            op_cancel(op);
}

void op_init(struct op *op, struct owner *owner)
{
    *op = (struct op){.owner = owner, .sibling = owner->ops};
    owner->ops = op;
}

void op_start(struct op *op, struct io_uring_sqe *sqe, op_callback *done)
{
    assert(!op_busy(op) && !op->owner->retired);
    op->done = done;
    op->owner->busy_ops++;
    io_uring_sqe_set_data(sqe, op);
}

void op_forget(struct io_uring_sqe *sqe)
{
    sqe->flags |= IOSQE_CQE_SKIP_SUCCESS;
    io_uring_sqe_set_data(sqe, NULL);
}

void op_complete(const struct io_uring_cqe *cqe)
{
    struct op *op = io_uring_cqe_get_data(cqe);
    op_callback *done;

    if (!op)
        return;
    done = op->done;
    if (!(cqe->flags & IORING_CQE_F_MORE)) {
        op->done = NULL;
        if (!--op->owner->busy_ops && op->owner->retired) {
            ring.draining--;
            task_post(&op->owner->release);
        }
    }
    done(op, cqe->res, cqe->flags);
}

void op_poll(struct op *op, int fd, unsigned events, op_callback *done)
{
    struct io_uring_sqe *sqe = ring_entry();

    io_uring_prep_poll_add(sqe, fd, events);
    op_start(op, sqe, done);
}

void op_close(int fd)
{
    struct io_uring_sqe *sqe = ring_entry();

    io_uring_prep_close(sqe, fd);
    op_forget(sqe);
}
