/*
 * Finds out whether multishot recv can be relied on, by trying it. Before Linux 6.17 it takes no
 * limit, and so has no back-pressure. Some later kernels miss a hang-up that comes with data.
 */
#include <sys/socket.h>
#include <unistd.h>

#include "uring/ring.h"

struct probe {
    struct owner owner;
    struct op op;
    bool saw_end;
};

static void on_received(struct op *op, int result, unsigned flags)
{
    buffer_drop(supply_take(SUPPLY_MESSAGES, flags));
    container_of(op, struct probe, op)->saw_end = result == 0;
}

bool probe_multishot(void)
{
    struct io_uring_sqe *sqe;
    struct probe probe = {0};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    owner_init(&probe.owner, NULL);
    op_init(&probe.op, &probe.owner);
    sqe = ring_entry();
    io_uring_prep_recv_multishot(sqe, ends[0], NULL, 0, 0);
    sqe->flags |= IOSQE_BUFFER_SELECT;
    sqe->optlen = BUFFER_LARGE;
    op_start(&probe.op, sqe, on_received);
    loop_turn_without_waiting();

    send(ends[1], "?", 1, MSG_NOSIGNAL);
    shutdown(ends[1], SHUT_WR);
    loop_turn_without_waiting();

    owner_retire(&probe.owner);
    while (ring.draining || tasks_waiting())
        loop_turn();
    close(ends[0]);
    close(ends[1]);
    return probe.saw_end;
}
