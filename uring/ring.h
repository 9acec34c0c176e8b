/* The calling thread's ring. Private to uring/. */
#pragma once

#include <liburing.h>

#include "uring/buffer.h"
#include "uring/loop.h"
#include "uring/op.h"

struct ring {
    struct io_uring queues;
    bool multishot;       /* as probe_multishot() found */
    bool accept_can_poll; /* since Linux 6.10 */
    size_t draining;      /* retired owners whose operations have yet to finish */
    struct crowd {
        uint64_t until;
        uint8_t period;
        unsigned sockets, before; /* that have had input in this period, and in the last */
    } crowd;
};

extern _Thread_local struct ring ring;

int ring_open(const struct loop_options *options);
void ring_close(void);
struct io_uring_sqe *ring_entry(void);

/* Marks a prepared entry as belonging to the operation, or to nobody. */
void op_start(struct op *op, struct io_uring_sqe *sqe, op_callback *done);
void op_forget(struct io_uring_sqe *sqe);
void op_cancel(struct op *op);
void op_complete(const struct io_uring_cqe *cqe);

/* The same for an entry whose descriptor is a direct one. */
static inline void op_start_direct(struct op *op, struct io_uring_sqe *sqe, op_callback *done)
{
    sqe->flags |= IOSQE_FIXED_FILE;
    op_start(op, sqe, done);
}

bool probe_multishot(void);

void ring_close_direct(int file);

/* The buffers that the kernel picks from when data arrives. */
enum supply_group {
    SUPPLY_MESSAGES,
    SUPPLY_BULK,
    SUPPLY_GROUPS,
};

enum { SUPPLY_BUFFERS = 256 }; /* in the largest group */

int supply_open(void);
void supply_close(void);

/* Takes over the buffer that a completion names, and puts a fresh one in its place. */
struct buffer *supply_take(enum supply_group group, unsigned flags);

/* Runs the task once it is its turn for a buffer, after ENOBUFS. */
void supply_await(enum supply_group group, struct task *task);
