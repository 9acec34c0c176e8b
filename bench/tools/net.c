#include "bench/tools/net.h"

#include <errno.h>
#include <liburing.h>
#include <sys/resource.h>

#include "bench/tools/loopback.h"

enum {
    SQ_ENTRIES = 1024,
    CQ_ENTRIES = 8192,
    MAX_SLOTS = 65536,
    /* Buffers are used in rotation, so a small pool is one that stays in the cache. */
    POOL_SIZE = 4 << 20,
    BUFFER_SIZE = 16 << 10,
    BULK_BUFFER_SIZE = 256 << 10,
    IDLE_WAIT_US = 10000,
};

/* Kept in the low bits of a completion's user data, beside the channel's address. */
enum operation {
    OP_IGNORED,
    OP_ACCEPT,
    OP_SOCKET,
    OP_CONNECT,
    OP_RECV,
    OP_SEND,
    OP_CONTROL,
    OP_MASK = 7,
};

struct net_settings net_settings = {.batch = 1, .batch_us = 100};

static struct io_uring ring;
static unsigned sends_queued; /* in this turn */
static bool hurried;
static bool idle; /* the last turn brought nothing */

static struct {
    struct io_uring_buf_ring *ring;
    struct buffer buffers[POOL_SIZE / BUFFER_SIZE];
    unsigned buffer_size, count, available;
    TAILQ_HEAD(, channel) starved;
} pool = {.starved = TAILQ_HEAD_INITIALIZER(pool.starved)};

static struct {
    int fd;
    void (*accepted)(int slot);
} listener;

static void check(int result, const char *action)
{
    if (result < 0)
        tool_fail(action, -result);
}

static struct io_uring_sqe *submission(struct channel *channel, enum operation operation)
{
    struct io_uring_sqe *sqe;

    while (!(sqe = io_uring_get_sqe(&ring)))
        check(io_uring_submit(&ring), "submit");
    io_uring_sqe_set_data64(sqe, (uintptr_t)channel | operation);
    if (channel)
        channel->pending++;
    return sqe;
}

void buffer_release(struct buffer *buffer)
{
    io_uring_buf_ring_add(pool.ring, buffer->data, pool.buffer_size, buffer - pool.buffers,
                          io_uring_buf_ring_mask(pool.count), 0);
    io_uring_buf_ring_advance(pool.ring, 1);
    pool.available++;
}

static struct buffer *buffer_take(const struct io_uring_cqe *cqe)
{
    struct buffer *buffer = &pool.buffers[cqe->flags >> IORING_CQE_BUFFER_SHIFT];

    pool.available--;
    buffer->size = cqe->res;
    buffer->next = NULL;
    return buffer;
}

void channel_adopt(struct channel *channel, const struct channel_events *events, int slot)
{
    *channel = (struct channel){.events = events, .slot = slot};
}

void channel_connect(struct channel *channel, const struct channel_events *events, unsigned port)
{
    *channel = (struct channel){.events = events, .slot = -1, .peer = loopback_address(port)};
    io_uring_prep_socket_direct_alloc(submission(channel, OP_SOCKET), AF_INET, SOCK_STREAM, 0, 0);
}

void channel_receive(struct channel *channel)
{
    struct io_uring_sqe *sqe = submission(channel, OP_RECV);

    io_uring_prep_recv_multishot(sqe, channel->slot, NULL, 0, 0);
    sqe->flags = IOSQE_FIXED_FILE | IOSQE_BUFFER_SELECT;
    sqe->buf_group = 0;
}

void channel_send(struct channel *channel, const void *data, size_t size)
{
    struct io_uring_sqe *sqe = submission(channel, OP_SEND);

    io_uring_prep_send(sqe, channel->slot, data, size, MSG_WAITALL | MSG_NOSIGNAL);
    sqe->flags = IOSQE_FIXED_FILE;
    channel->sends++;
    channel->unsent += size;
    sends_queued++;
}

void channel_shutdown(struct channel *channel)
{
    struct io_uring_sqe *sqe = submission(channel, OP_CONTROL);

    io_uring_prep_shutdown(sqe, channel->slot, SHUT_WR);
    sqe->flags = IOSQE_FIXED_FILE;
}

void channel_close(struct channel *channel)
{
    if (channel->closing)
        return;
    channel->closing = true;
    if (channel->starved)
        TAILQ_REMOVE(&pool.starved, channel, starved_link);

    bool busy = channel->pending > 0 && channel->slot >= 0;
    struct io_uring_sqe *sqe = submission(channel, OP_CONTROL);

    if (busy)
        io_uring_prep_cancel_fd(sqe, channel->slot,
                                IORING_ASYNC_CANCEL_ALL | IORING_ASYNC_CANCEL_FD_FIXED);
    else
        io_uring_prep_nop(sqe);
}

/* Accounts for one finished operation. The last of a closing channel ends it. */
static void channel_settle(struct channel *channel)
{
    if (--channel->pending > 0 || !channel->closing)
        return;
    if (channel->slot >= 0) {
        struct io_uring_sqe *sqe = submission(NULL, OP_IGNORED);

        io_uring_prep_close_direct(sqe, channel->slot);
        sqe->flags = IOSQE_CQE_SKIP_SUCCESS;
    }
    channel->events->closed(channel);
}

static void feed_starved(void)
{
    for (unsigned fed = 0; fed < pool.available && !TAILQ_EMPTY(&pool.starved); fed++) {
        struct channel *channel = TAILQ_FIRST(&pool.starved);

        TAILQ_REMOVE(&pool.starved, channel, starved_link);
        channel->starved = false;
        channel_receive(channel);
    }
    if (!TAILQ_EMPTY(&pool.starved))
        net_hurry(); /* finished sends are what frees buffers */
}

static void on_socket(struct channel *channel, int slot)
{
    check(slot, "open a socket");
    channel->slot = slot;
    if (channel->closing)
        return;

    struct io_uring_sqe *sqe = submission(channel, OP_CONNECT);

    io_uring_prep_connect(sqe, slot, (struct sockaddr *)&channel->peer, sizeof(channel->peer));
    sqe->flags = IOSQE_FIXED_FILE;
}

static void on_connect(struct channel *channel, int result)
{
    if (result < 0)
        channel_close(channel);
    else if (!channel->closing)
        channel->events->connected(channel);
}

static void on_recv(struct channel *channel, const struct io_uring_cqe *cqe)
{
    struct buffer *buffer = cqe->flags & IORING_CQE_F_BUFFER ? buffer_take(cqe) : NULL;

    if (buffer && (channel->closing || cqe->res <= 0))
        buffer_release(buffer);
    if (channel->closing)
        return;

    if (cqe->res == -ENOBUFS) {
        channel->starved = true;
        TAILQ_INSERT_TAIL(&pool.starved, channel, starved_link);
    } else if (cqe->res < 0) {
        channel_close(channel);
    } else if (cqe->res == 0) {
        channel->events->received(channel, NULL);
    } else {
        if (!(cqe->flags & IORING_CQE_F_MORE))
            channel_receive(channel);
        channel->events->received(channel, buffer);
    }
}

static void on_send(struct channel *channel, int result)
{
    if (result > 0)
        channel->unsent -= result;
    if (--channel->sends > 0 || channel->closing)
        return;
    if (channel->unsent > 0)
        channel_close(channel);
    else if (channel->events->sent)
        channel->events->sent(channel);
}

static void accept_connections(void)
{
    io_uring_prep_multishot_accept_direct(submission(NULL, OP_ACCEPT), listener.fd, NULL, NULL, 0);
}

static void on_accept(const struct io_uring_cqe *cqe)
{
    if (cqe->res >= 0)
        listener.accepted(cqe->res);
    else if (cqe->res != -ECONNABORTED)
        tool_fail("accept", -cqe->res);
    if (!(cqe->flags & IORING_CQE_F_MORE))
        accept_connections();
}

static void dispatch(const struct io_uring_cqe *cqe)
{
    char *tagged = io_uring_cqe_get_data(cqe);
    enum operation operation = cqe->user_data & OP_MASK;
    struct channel *channel = (struct channel *)(tagged - operation);

    switch (operation) {
    case OP_IGNORED:
        return;
    case OP_ACCEPT:
        on_accept(cqe);
        return;
    case OP_SOCKET:
        on_socket(channel, cqe->res);
        break;
    case OP_CONNECT:
        on_connect(channel, cqe->res);
        break;
    case OP_RECV:
        on_recv(channel, cqe);
        break;
    case OP_SEND:
        on_send(channel, cqe->res);
        break;
    default:
        break;
    }
    if (!(cqe->flags & IORING_CQE_F_MORE))
        channel_settle(channel);
}

/*
 * Sends nearly always complete during submission, so they are not counted as news: waiting for
 * them alone would cost a second system call for every turn.
 */
static void submit_and_wait(void)
{
    bool batching = net_settings.batch > 1 && !idle && !hurried;
    unsigned wanted = (hurried ? 0 : sends_queued) + (batching ? net_settings.batch : 1);
    struct __kernel_timespec limit = {
        .tv_nsec = 1000LL * (batching ? net_settings.batch_us : IDLE_WAIT_US),
    };
    struct io_uring_cqe *cqe;
    int result = io_uring_submit_and_wait_timeout(&ring, &cqe, wanted, &limit, NULL);

    if (result != -ETIME && result != -EINTR)
        check(result, "wait for completions");
    sends_queued = 0;
    hurried = false;
}

void net_hurry(void)
{
    hurried = true;
}

void net_turn(void)
{
    struct io_uring_cqe *cqe;
    unsigned head, seen = 0;

    submit_and_wait();
    io_uring_for_each_cqe(&ring, head, cqe)
    {
        dispatch(cqe);
        seen++;
    }
    io_uring_cq_advance(&ring, seen);
    idle = seen == 0;
    feed_starved();
}

void net_listen(unsigned port, void (*accepted)(int slot))
{
    listener.fd = loopback_listen(port);
    listener.accepted = accepted;
    accept_connections();
}

static void register_slots(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) < 0)
        tool_fail("read the open-file limit", errno);
    files.rlim_cur = files.rlim_max < MAX_SLOTS ? files.rlim_max : MAX_SLOTS;
    if (setrlimit(RLIMIT_NOFILE, &files) < 0)
        tool_fail("raise the open-file limit", errno);
    check(io_uring_register_files_sparse(&ring, files.rlim_cur), "register descriptors");
}

static void register_buffers(void)
{
    char *memory = tool_alloc(POOL_SIZE);
    int error;

    pool.buffer_size = net_settings.bulk ? BULK_BUFFER_SIZE : BUFFER_SIZE;
    pool.count = POOL_SIZE / pool.buffer_size;
    pool.ring = io_uring_setup_buf_ring(&ring, pool.count, 0, 0, &error);
    if (!pool.ring)
        tool_fail("register buffers", -error);
    for (size_t i = 0; i < pool.count; i++) {
        pool.buffers[i].data = memory + i * pool.buffer_size;
        buffer_release(&pool.buffers[i]);
    }
}

void net_start(void)
{
    struct io_uring_params params = {
        .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_SUBMIT_ALL |
                 IORING_SETUP_CQSIZE,
        .cq_entries = CQ_ENTRIES,
    };

    check(io_uring_queue_init_params(SQ_ENTRIES, &ring, &params), "set up io_uring");
    check(io_uring_register_ring_fd(&ring), "register the ring");
    register_slots();
    register_buffers();
}
