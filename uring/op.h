/*
 * Completion ownership. An operation is embedded in its owner, and the owner's memory lives until
 * the kernel has finished with all of them. Ending anything means owner_retire(): cancel, drain,
 * release.
 */
#pragma once

#include "uring/task.h"

struct op;

/* `result` is a count or a negative errno. It is called after retirement too. */
typedef void op_callback(struct op *op, int result, unsigned flags);

struct op {
    op_callback *done; /* set while it is in flight */
    struct owner *owner;
    struct op *sibling;
};

struct owner {
    struct task release;
    struct op *ops;
    uint32_t busy_ops;
    bool retired;
};

/* `release`, if there is one, runs as a task, so no caller on the stack sees freed memory. */
void owner_init(struct owner *owner, void (*release)(struct task *));
void owner_retire(struct owner *owner);

void op_init(struct op *op, struct owner *owner);

/* Already false in the callback of the last completion. */
static inline bool op_busy(const struct op *op)
{
    return op->done != NULL;
}

/* Completes when the descriptor has one of poll(2)'s `events`. */
void op_poll(struct op *op, int fd, unsigned events, op_callback *done);

/* Closes an ordinary descriptor that no operation is using. */
void op_close(int fd);
