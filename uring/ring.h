/* The calling thread's ring. Private to uring/. */
#pragma once

#include <liburing.h>

#include "uring/buffer.h"
#include "uring/loop.h"
#include "uring/op.h"

struct ring {
    struct io_uring queues;
    bool multishot;  /* as probe_multishot() found */
    size_t draining; /* retired owners whose operations have yet to finish */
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
enum {
    SUPPLY_GROUP = 0,
    SUPPLY_BUFFERS = 256,
};

int supply_open(void);
void supply_close(void);

/* Takes over the buffer that a completion names, and puts a fresh one in its place. */
struct buffer *supply_take(unsigned flags);

/* Runs the task once it is its turn for a buffer, after ENOBUFS. */
void supply_await(struct task *task);
