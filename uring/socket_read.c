/* Receiving. A socket that waits for input holds no buffer. */
#include <errno.h>
#include <fcntl.h>

#include "uring/pipe.h"
#include "uring/ring.h"
#include "uring/socket.h"

/* How much one multishot recv may bring. This is a connection's read-ahead, and its fair share. */
#define READ_ALLOWANCE (64 * KiB)
/* A pipe holds a fixed number of fragments, and large ones take it past its nominal size. */
#define SPLICE_ALLOWANCE (512 * KiB)

static void on_buffer_available(struct task *task)
{
    socket_read(container_of(task, struct socket, await_buffer));
}

static void deliver(struct socket *socket, struct buffer *buffer, int result)
{
    if (result > 0) {
        struct chunk chunk = {.buffer = buffer, .length = (size_t)result};

        if (buffer->kind == BUFFER_MEMORY)
            chunk.data = buffer->bytes;
        socket->events->received(socket, &chunk);
    } else if (result == -ENOBUFS) {
        socket->await_buffer.run = on_buffer_available;
        supply_await(socket->bulk ? SUPPLY_BULK : SUPPLY_MESSAGES, &socket->await_buffer);
    } else if (result == -EAGAIN) {
        socket_read(socket); /* splice does not wait for data, but recv does */
    } else {
        socket->events->input_ended(socket, result);
    }
}

static void finish_read(struct socket *socket, struct buffer *buffer, int result)
{
    if (result > 0)
        buffer->used = (uint32_t)result;
    if (!socket_closed(socket))
        deliver(socket, buffer, result);
    buffer_drop(buffer);
}

/* One small read may be just the tail of a large message. */
static void note_size(struct socket *socket, int result)
{
    if (result >= (int)BUFFER_LARGE)
        socket->bulk = 2;
    else if (result > 0 && socket->bulk)
        socket->bulk--;
}

static void on_received(struct op *op, int result, unsigned flags)
{
    struct socket *socket = container_of(op, struct socket, receive);

    ring.crowd.sockets += socket->period != ring.crowd.period;
    socket->period = ring.crowd.period;
    note_size(socket, result);
    finish_read(socket, supply_take(SUPPLY_MESSAGES, flags), result);
}

static void on_bulk_received(struct op *op, int result, unsigned flags)
{
    struct socket *socket = container_of(op, struct socket, receive);

    note_size(socket, result);
    finish_read(socket, supply_take(SUPPLY_BULK, flags), result);
}

static void on_spliced(struct op *op, int result, unsigned flags)
{
    struct socket *socket = container_of(op, struct socket, receive);

    finish_read(socket, socket->filling, result);
}

static bool reading(const struct socket *socket)
{
    return op_busy(&socket->receive) || list_linked(&socket->await_buffer.node);
}

void socket_read(struct socket *socket)
{
    struct io_uring_sqe *sqe;

    if (reading(socket))
        return;
    sqe = ring_entry();
    if (socket->multishot && !socket->bulk) {
        io_uring_prep_recv_multishot(sqe, socket->file, NULL, 0, 0);
        sqe->optlen = READ_ALLOWANCE;
    } else {
        io_uring_prep_recv(sqe, socket->file, NULL, 0, 0);
        /* Not for a multishot, which would then miss a reset that is queued behind data. */
        sqe->ioprio |= IORING_RECVSEND_POLL_FIRST;
    }
    sqe->flags |= IOSQE_BUFFER_SELECT;
    sqe->buf_group = socket->bulk ? SUPPLY_BULK : SUPPLY_MESSAGES;
    op_start_direct(&socket->receive, sqe, socket->bulk ? on_bulk_received : on_received);
}

void socket_read_piped(struct socket *socket, size_t most)
{
    struct io_uring_sqe *sqe;

    if (reading(socket))
        return;
    socket->filling = pipe_new();
    if (!socket->filling) {
        socket_read(socket);
        return;
    }
    sqe = ring_entry();
    io_uring_prep_splice(sqe, socket->file, -1, socket->filling->fill_fd, -1,
                         MIN(most, SPLICE_ALLOWANCE), SPLICE_F_FD_IN_FIXED | SPLICE_F_NONBLOCK);
    op_start(&socket->receive, sqe, on_spliced);
}
