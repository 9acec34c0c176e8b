#include "bench/tools/splicer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/tools/loopback.h"
#include "bench/tools/tool.h"

enum {
    PIPE_SIZE = 1 << 20,
    MAX_EVENTS = 256,
};

/* One direction of a pair of connections. It owns its pipe and the socket that it reads. */
struct flow {
    int from, to;
    int pipe[2];
    size_t piped;
    bool ended;
    struct flow *reverse;
};

static int poller;

static void watch(int fd, unsigned events, struct flow *flow)
{
    struct epoll_event event = {.events = events, .data.ptr = flow};

    if (epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) < 0)
        tool_fail("watch a socket", errno);
}

static struct flow *flow_open(int from, int to)
{
    struct flow *flow = tool_alloc(sizeof(*flow));

    flow->from = from;
    flow->to = to;
    if (pipe(flow->pipe) < 0 || fcntl(from, F_SETFL, O_NONBLOCK) < 0)
        tool_fail("prepare to splice", errno);
    /* Where the user's pipe quota refuses this, the default size still works. */
    fcntl(flow->pipe[0], F_SETPIPE_SZ, PIPE_SIZE);
    watch(from, EPOLLIN | EPOLLOUT | EPOLLET, flow);
    return flow;
}

static void flow_close(struct flow *flow)
{
    close(flow->from);
    close(flow->pipe[0]);
    close(flow->pipe[1]);
    free(flow);
}

/* Moves bytes until either socket would block, or the flow ends. */
static void flow_pump(struct flow *flow)
{
    while (!flow->ended) {
        bool filling = flow->piped == 0;
        ssize_t moved = filling ? splice(flow->from, NULL, flow->pipe[1], NULL, PIPE_SIZE, 0)
                                : splice(flow->pipe[0], NULL, flow->to, NULL, flow->piped, 0);

        if (moved > 0) {
            flow->piped = filling ? (size_t)moved : flow->piped - moved;
        } else if (moved < 0 && errno == EAGAIN) {
            return;
        } else {
            shutdown(flow->to, SHUT_WR);
            flow->ended = true;
        }
    }
}

static void accept_pair(int listener, unsigned backend_port)
{
    int client = accept(listener, NULL, NULL);

    if (client < 0)
        tool_fail("accept", errno);

    int backend = loopback_connect(backend_port);

    if (backend < 0) {
        close(client);
        return;
    }

    struct flow *request = flow_open(client, backend);

    request->reverse = flow_open(backend, client);
    request->reverse->reverse = request;
}

/* Serves the socket that `event` is about. Those from there to `end` have yet to be served. */
static void serve(struct epoll_event *event, const struct epoll_event *end)
{
    struct flow *flow = event->data.ptr;
    struct flow *reverse = flow->reverse;

    if (event->events & EPOLLIN)
        flow_pump(flow);
    if (reverse->piped > 0)
        flow_pump(reverse);
    if (!flow->ended || !reverse->ended)
        return;
    while (++event < end)
        if (event->data.ptr == reverse)
            event->events = 0;
    flow_close(flow);
    flow_close(reverse);
}

void splicer_run(unsigned port, unsigned backend_port)
{
    int listener = loopback_listen(port);
    struct epoll_event events[MAX_EVENTS];

    signal(SIGPIPE, SIG_IGN);
    poller = epoll_create1(0);
    if (poller < 0)
        tool_fail("create an epoll instance", errno);
    watch(listener, EPOLLIN, NULL);
    for (;;) {
        int count = epoll_wait(poller, events, MAX_EVENTS, -1);

        for (int i = 0; i < count; i++) {
            if (!events[i].data.ptr)
                accept_pair(listener, backend_port);
            else if (events[i].events)
                serve(&events[i], &events[count]);
        }
    }
}
