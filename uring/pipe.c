#include "uring/pipe.h"

#include <fcntl.h>
#include <unistd.h>

#include "uring/op.h"
#include "uring/timer.h"

enum {
    PIPE_SIZE = 256 * KiB,
    MOST_PIPES = 128, /* bounds the kernel memory and descriptors that stalled readers can pin */
    RETRY_MS = 1000,
};

static _Thread_local struct {
    struct buffer *spare[MOST_PIPES];
    size_t spares, open;
    uint64_t retry_at;
} pipes;

static struct buffer *open_pipe(void)
{
    struct buffer *pipe;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return NULL;
    /* A user past fs.pipe-user-pages-soft gets tiny pipes, and then copying is faster. */
    if (fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE) < 0) {
        op_close(ends[0]);
        op_close(ends[1]);
        return NULL;
    }
    pipe = must(malloc(sizeof *pipe));
    *pipe =
        (struct buffer){.kind = BUFFER_PIPE, .size = PIPE_SIZE, .fd = ends[0], .fill_fd = ends[1]};
    pipes.open++;
    return pipe;
}

static void close_pipe(struct buffer *pipe)
{
    op_close(pipe->fd);
    op_close(pipe->fill_fd);
    free(pipe);
    pipes.open--;
}

struct buffer *pipe_new(void)
{
    struct buffer *pipe;

    if (pipes.spares)
        return buffer_hold(pipes.spare[--pipes.spares]);
    if (pipes.open == MOST_PIPES || timer_now < pipes.retry_at)
        return NULL;
    pipe = open_pipe();
    if (pipe)
        return buffer_hold(pipe);
    pipes.retry_at = timer_now + RETRY_MS;
    return NULL;
}

void pipe_recycle(struct buffer *pipe)
{
    /* Bytes left inside belong to someone else's message. */
    if (pipe->used)
        close_pipe(pipe);
    else
        pipes.spare[pipes.spares++] = pipe;
}

void pipes_close(void)
{
    while (pipes.spares)
        close_pipe(pipes.spare[--pipes.spares]);
    pipes.retry_at = 0;
}
