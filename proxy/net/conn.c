/* Opening a connection, its task, and its end. */
#include "proxy/net/conn_parts.h"
#include "proxy/net/slots.h"

static void on_task(struct task *task)
{
    struct conn *conn = container_of(task, struct conn, task);

    if (conn->woken) {
        conn->woken = false;
        conn->protocol->input(conn);
        if (socket_closed(&conn->socket))
            return;
        /* `input` may have posted this task again. The flush is below, and a wake must wait. */
        task_cancel(task);
        if (conn->woken)
            task_yield(task);
    }
    conn_send_output(conn);
}

void conn_wake(struct conn *conn)
{
    conn->woken = true;
    task_post(&conn->task);
}

static void on_connected(struct socket *socket, int error)
{
    struct conn *conn = conn_of(socket);

    if (error) {
        conn->protocol->trouble(conn, CONN_CONNECT_FAILED, error);
        return;
    }
    conn->connecting = false;
    conn_read(conn);
    if (conn->transport->start) {
        conn->transport->start(conn);
        conn_transport_moved(conn);
    } else {
        conn_output_moved(conn);
    }
}

static void on_released(struct socket *socket)
{
    struct conn *conn = conn_of(socket);

    if (conn->transport->release)
        conn->transport->release(conn);
    slots_give(conn);
}

static const struct socket_events socket_events = {
    .connected = on_connected,
    .received = conn_on_received,
    .input_ended = conn_on_input_ended,
    .sent = conn_on_sent,
    .released = on_released,
};

static struct conn *conn_new(const struct sockaddr *peer)
{
    struct conn *conn = slots_take();

    conn->transport = &plain_transport;
    conn->task.run = on_task;
    conn->timer.fire = conn_on_timeout;
    conn->peer = peer_from(peer);
    return conn;
}

struct conn *conn_accept(int file, const struct sockaddr *peer)
{
    struct conn *conn = conn_new(peer);

    socket_adopt(&conn->socket, file, peer->sa_family, &socket_events);
    return conn;
}

struct conn *conn_connect(const struct address *address, uint32_t timeout, int *error)
{
    struct conn *conn = conn_new(&address->any);

    conn_set_deadline(conn, timeout);
    *error = socket_connect(&conn->socket, &address->any, address->length, &socket_events);
    if (*error) {
        conn_abort(conn);
        return NULL;
    }
    conn->connecting = true;
    return conn;
}

void conn_set_idle(struct conn *conn, bool idle)
{
    conn->idle = idle;
    if (!idle)
        list_remove(&conn->idle_node);
    else if (!conn_sending(conn))
        slots_note_idle(conn);
}

void conn_abort(struct conn *conn)
{
    /* Otherwise the kernel would go on offering what it holds to a peer that does not read. */
    conn->socket.reset |= socket_sending(&conn->socket) || conn->ending == CONN_END_RESET;
    conn->protocol = NULL;
    chain_clear(&conn->input);
    chain_clear(&conn->output);
    task_cancel(&conn->task);
    timer_remove(&conn->timer);
    slots_note_closing(conn);
    socket_close(&conn->socket);
}
