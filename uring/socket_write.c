/* Sending. The kind of the first chunk chooses the operation; a short send simply leaves more. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "uring/pipe.h"
#include "uring/ring.h"
#include "uring/socket.h"

enum { MOST_PARTS = 128 };

struct gather {
    struct msghdr message;
    struct iovec parts[MOST_PARTS];
};

static void drop_scratch(struct socket *socket)
{
    buffer_drop(socket->scratch);
    socket->scratch = NULL;
}

static void report(struct socket *socket, int result)
{
    if (socket_closed(socket))
        return;
    drop_scratch(socket);
    if (result < 0)
        chain_clear(&socket->output);
    socket->events->sent(socket, MIN(result, 0));
    if (!socket_closed(socket))
        socket_flush(socket);
}

static void on_rested(struct op *op, int result, unsigned flags)
{
    struct socket *socket = container_of(op, struct socket, send);

    if (!socket_closed(socket))
        socket_flush(socket);
}

/*
 * Once the peer has half-closed, every poll on the ring ends at once with POLLRDHUP, whatever it
 * asks for. So room has to be tried for, at growing intervals.
 */
static void nap(struct socket *socket)
{
    static struct __kernel_timespec intervals[] = {
        {.tv_nsec = 250000},   {.tv_nsec = 1000000},  {.tv_nsec = 4000000},
        {.tv_nsec = 16000000}, {.tv_nsec = 64000000},
    };
    struct io_uring_sqe *sqe = ring_entry();

    socket->naps = MIN(socket->naps + 1U, ARRAY_LENGTH(intervals));
    io_uring_prep_timeout(sqe, &intervals[socket->naps - 1], 0, 0);
    op_start(&socket->send, sqe, on_rested);
}

static void on_polled(struct op *op, int result, unsigned flags)
{
    struct socket *socket = container_of(op, struct socket, send);

    if (socket_closed(socket))
        return;
    if (result < 0 || result & (POLLOUT | POLLERR))
        socket_flush(socket);
    else
        nap(socket);
}

static void await_room(struct socket *socket)
{
    struct io_uring_sqe *sqe = ring_entry();

    io_uring_prep_poll_add(sqe, socket->file, POLLOUT);
    op_start_direct(&socket->send, sqe, on_polled);
}

static void on_sent(struct op *op, int result, unsigned flags)
{
    struct socket *socket = container_of(op, struct socket, send);

    /* A splice never waits for room, and a send gives up on a peer that has half-closed. */
    if (result == -EAGAIN && !socket_closed(socket)) {
        await_room(socket);
        return;
    }
    if (result == -ECANCELED) {
        on_rested(op, result, flags);
        return;
    }
    if (result > 0) {
        socket->naps = MIN(socket->naps, 1);
        chain_consume(&socket->output, (size_t)result);
    }
    report(socket, result);
}

static struct msghdr *gather_memory(struct socket *socket)
{
    const struct link *link = socket->output.first;
    struct gather *gather;
    size_t count = 0;

    socket->scratch = socket->scratch ?: buffer_new(sizeof *gather);
    gather = (struct gather *)socket->scratch->bytes;
    for (; link && chunk_in_memory(&link->chunk) && count < MOST_PARTS; link = link->next)
        gather->parts[count++] = (struct iovec){(void *)link->chunk.data, link->chunk.length};
    gather->message = (struct msghdr){.msg_iov = gather->parts, .msg_iovlen = count};
    return &gather->message;
}

static void send_memory(struct socket *socket, const struct link *first)
{
    int how = MSG_NOSIGNAL | (socket->naps ? MSG_DONTWAIT : 0) | (socket->corked ? MSG_MORE : 0);
    struct io_uring_sqe *sqe = ring_entry();

    if (first->next)
        io_uring_prep_sendmsg(sqe, socket->file, gather_memory(socket), how);
    else
        io_uring_prep_send(sqe, socket->file, first->chunk.data, first->chunk.length, how);
    op_start_direct(&socket->send, sqe, on_sent);
}

static void on_pipe_sent(struct op *op, int result, unsigned flags)
{
    struct socket *socket = container_of(op, struct socket, send);

    if (result > 0)
        socket->output.first->chunk.buffer->used -= (uint32_t)result;
    on_sent(op, result, flags);
}

static void send_pipe(struct socket *socket, const struct chunk *chunk)
{
    struct io_uring_sqe *sqe = ring_entry();

    io_uring_prep_splice(sqe, chunk->buffer->fd, -1, socket->file, -1, chunk->length,
                         SPLICE_F_NONBLOCK);
    op_start_direct(&socket->send, sqe, on_pipe_sent);
}

/* What was read takes the place of the file's first bytes. */
static void on_file_read(struct op *op, int result, unsigned flags)
{
    struct socket *socket = container_of(op, struct socket, send);
    struct chunk part = {.buffer = socket->scratch};

    if (result > 0)
        part.length = part.buffer->used = (uint32_t)result;
    if (result > 0 && !socket_closed(socket)) {
        if (chunk_in_memory(&part))
            part.data = part.buffer->bytes;
        chain_consume(socket->loading, part.length);
        chain_prepend(socket->loading, &part);
    }
    report(socket, result ? result : -ENODATA); /* the file has shrunk */
}

static void read_file(struct socket *socket, struct chain *chain, struct buffer *pipe)
{
    const struct chunk *chunk = &chain->first->chunk;
    struct buffer *into = pipe ?: buffer_new(MIN(chunk->length, BUFFER_BULK));
    size_t length = MIN(chunk->length, into->size);
    struct io_uring_sqe *sqe = ring_entry();

    if (pipe)
        io_uring_prep_splice(sqe, chunk->buffer->fd, chunk->offset, pipe->fill_fd, -1, length, 0);
    else
        io_uring_prep_read(sqe, chunk->buffer->fd, into->bytes, length, chunk->offset);
    socket->scratch = into;
    socket->loading = chain;
    op_start(&socket->send, sqe, on_file_read);
}

void socket_load_file(struct socket *socket, struct chain *chain)
{
    read_file(socket, chain, NULL);
}

void socket_flush(struct socket *socket)
{
    const struct link *first = socket->output.first;

    if (!first || op_busy(&socket->send))
        return;
    switch (first->chunk.buffer->kind) {
    case BUFFER_MEMORY:
        send_memory(socket, first);
        break;
    case BUFFER_PIPE:
        send_pipe(socket, &first->chunk);
        break;
    case BUFFER_FILE:
        read_file(socket, &socket->output, pipe_new());
        break;
    }
}

void socket_prod(struct socket *socket)
{
    if (socket->output.first && (socket->send.done == on_sent || socket->send.done == on_polled))
        op_cancel(&socket->send);
}

void socket_shutdown(struct socket *socket)
{
    struct io_uring_sqe *sqe = ring_entry();

    io_uring_prep_shutdown(sqe, socket->file, SHUT_WR);
    op_start_direct(&socket->send, sqe, on_sent);
}
