/* Opening and closing. */
#include "uring/socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>

#include "uring/ring.h"

/* What a connect needs until the kernel has taken it. */
struct dial {
    int fd;
    int file;
    socklen_t length;
    struct sockaddr_storage address;
};

/* Connecting to no address resets a connection. SO_LINGER cannot be set on a ring in Linux 6.1. */
static void send_reset(int file)
{
    static const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    struct io_uring_sqe *sqe = ring_entry();

    io_uring_prep_connect(sqe, file, &nowhere, sizeof nowhere);
    sqe->flags |= IOSQE_FIXED_FILE;
    op_forget(sqe);
}

/* The descriptor goes last, or a late operation could meet the next socket under its number. */
static void on_released(struct task *task)
{
    struct socket *socket = container_of(task, struct socket, owner.release);

    if (socket->file >= 0) {
        if (socket->reset)
            send_reset(socket->file);
        ring_close_direct(socket->file);
    }
    chain_clear(&socket->output);
    buffer_drop(socket->scratch);
    socket->events->released(socket);
}

void socket_adopt(struct socket *socket, int file, int family, const struct socket_events *events)
{
    *socket = (struct socket){.events = events, .file = file, .period = ring.crowd.period};
    /* On a Unix socket it can miss a close that comes just as it is being armed. */
    socket->multishot = ring.multishot && family != AF_UNIX;
    owner_init(&socket->owner, on_released);
    op_init(&socket->receive, &socket->owner);
    op_init(&socket->send, &socket->owner);
}

void socket_close(struct socket *socket)
{
    task_cancel(&socket->await_buffer);
    owner_retire(&socket->owner);
}

void socket_tune(int fd)
{
    /* Without a cap on unsent bytes, each stalled peer pins several megabytes in the kernel. */
    const int on = 1, unsent = MiB;

    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent, sizeof unsent);
}

static void on_connected(struct op *op, int result, unsigned flags)
{
    struct socket *socket = container_of(op, struct socket, send);

    buffer_drop(socket->scratch);
    socket->scratch = NULL;
    if (!socket_closed(socket))
        socket->events->connected(socket, result);
}

static void on_made_direct(struct op *op, int result, unsigned flags)
{
    struct socket *socket = container_of(op, struct socket, send);
    struct dial *dial = (struct dial *)socket->scratch->bytes;
    struct io_uring_sqe *sqe;

    op_close(dial->fd);
    if (result > 0)
        socket->file = dial->file;
    if (result < 0 || socket_closed(socket)) {
        on_connected(op, result, flags);
        return;
    }
    sqe = ring_entry();
    io_uring_prep_connect(sqe, socket->file, (struct sockaddr *)&dial->address, dial->length);
    op_start_direct(op, sqe, on_connected);
}

/* It starts as an ordinary descriptor, because only those take options in Linux 6.1. */
static int open_descriptor(int family)
{
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    if (family != AF_UNIX)
        socket_tune(fd);
    return fd;
}

int socket_connect(struct socket *socket, const struct sockaddr *address, socklen_t length,
                   const struct socket_events *events)
{
    int fd = open_descriptor(address->sa_family);
    struct io_uring_sqe *sqe;
    struct dial *dial;

    socket_adopt(socket, -1, address->sa_family, events);
    if (fd < 0)
        return fd;
    socket->scratch = buffer_new(sizeof *dial);
    dial = (struct dial *)socket->scratch->bytes;
    *dial = (struct dial){.fd = fd, .file = fd, .length = length};
    memcpy(&dial->address, address, length);
    sqe = ring_entry();
    io_uring_prep_files_update(sqe, &dial->file, 1, (int)IORING_FILE_INDEX_ALLOC);
    op_start(&socket->send, sqe, on_made_direct);
    return 0;
}
