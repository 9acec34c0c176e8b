#include "proxy/net/conn.h"

#include <errno.h>

#include "proxy/net/slots.h"

/* Below this, a splice and its two trips through a kernel thread cost more than copying. */
#define WORTH_SPLICING (128 * KiB)

enum { PROD_MS = 50 };

static struct conn *conn_of(struct socket *socket)
{
    return container_of(socket, struct conn, socket);
}

static void restart_timer(struct conn *conn)
{
    uint32_t timeout = socket_sending(&conn->socket) ? conn->send_timeout : conn->read_timeout;

    if (conn->connecting || conn->handshaking)
        return; /* these have one deadline in all */
    if (timeout)
        timer_set(&conn->timer, timeout);
    else
        timer_pause(&conn->timer);
}

static void set_read_timeout(struct conn *conn, uint32_t milliseconds, bool fixed)
{
    conn->read_timeout = milliseconds;
    conn->fixed_deadline = fixed;
    if (!socket_sending(&conn->socket))
        restart_timer(conn);
}

void conn_allow_silence(struct conn *conn, uint32_t milliseconds)
{
    set_read_timeout(conn, milliseconds, false);
}

void conn_set_deadline(struct conn *conn, uint32_t milliseconds)
{
    set_read_timeout(conn, milliseconds, true);
}

static void on_timeout(struct timer *timer)
{
    struct conn *conn = container_of(timer, struct conn, timer);

    if (conn->connecting || conn->handshaking) {
        conn->protocol->trouble(conn, CONN_CONNECT_TIMEOUT, -ETIMEDOUT);
    } else if (!socket_sending(&conn->socket)) {
        conn->protocol->trouble(conn, CONN_READ_TIMEOUT, -ETIMEDOUT);
    } else if (conn->prodded) {
        conn->protocol->trouble(conn, CONN_SEND_TIMEOUT, -ETIMEDOUT);
    } else {
        /* The peer may have been reading all along, only slowly. */
        conn->prodded = true;
        socket_prod(&conn->socket);
        timer_set(timer, PROD_MS);
    }
}

void conn_read(struct conn *conn)
{
    if (!conn->input_ended && !conn->connecting)
        socket_read(&conn->socket);
}

void conn_read_body(struct conn *conn, uint64_t most)
{
    if (most >= WORTH_SPLICING && conn->transport->splices && !conn->input_ended)
        socket_read_piped(&conn->socket, most);
    else
        conn_read(conn);
}

void conn_skip(struct conn *conn, uint32_t length)
{
    size_t present = MIN(length, conn->input.length);

    chain_consume(&conn->input, present);
    conn->to_skip = length - present;
}

void conn_end_input(struct conn *conn, const char *error)
{
    if (!conn->input_ended)
        conn->input_error = error;
    conn->input_ended = true;
}

static void on_output_moved(struct conn *conn);

void conn_transport_moved(struct conn *conn)
{
    if (conn->handshaking && conn->input_ended) {
        conn->input_error = conn->input_error ?: "it closed the connection";
        conn->protocol->trouble(conn, CONN_HANDSHAKE_FAILED, 0);
    } else if (conn->handshaking) {
        conn_read(conn);
    } else {
        conn->spoke_first = conn->input.length > 0;
        on_output_moved(conn);
        conn_wake(conn);
    }
}

static void on_received(struct socket *socket, const struct chunk *chunk)
{
    struct conn *conn = conn_of(socket);
    bool handshaking = conn->handshaking;
    size_t before = conn->input.length;

    if (conn->input_ended)
        return; /* the transport has ended it already */
    conn->transport->decode(conn, chunk);
    if (handshaking) {
        conn_transport_moved(conn);
        return;
    }
    if (!conn->fixed_deadline && !socket_sending(socket))
        restart_timer(conn);
    if (conn->input.length == before && !conn->input_ended) {
        conn_read(conn); /* it was part of a record, or for the transport itself */
        return;
    }
    if (conn->to_skip)
        conn_skip(conn, conn->to_skip);
    conn->protocol->input(conn);
}

static void on_input_ended(struct socket *socket, int error)
{
    struct conn *conn = conn_of(socket);

    if (conn->input_ended)
        return;
    /* A send that met the reset has taken its error, and left an end that only looks clean. */
    if (!error && conn->send_failed)
        error = -ECONNRESET;
    conn_end_input(conn, error ? strerror(-error) : NULL);
    conn->end_unproven = conn->transport->finish != NULL;
    if (conn->handshaking)
        conn_transport_moved(conn);
    else
        conn->protocol->input(conn);
}

static void on_output_empty(struct conn *conn)
{
    if (conn->ending == CONN_END_SHUTDOWN) {
        conn->ending = CONN_OPEN;
        socket_shutdown(&conn->socket);
    } else if (conn->ending != CONN_OPEN) {
        conn_abort(conn);
    } else if (conn->idle) {
        slots_note_idle(conn);
    }
}

static void encode_output(struct conn *conn)
{
    bool ends = conn->ending == CONN_END_CLOSE || conn->ending == CONN_END_SHUTDOWN;

    /* A session ticket can travel with the first response, and the last bytes with the FIN. */
    conn->socket.corked = conn->spoke_first && !conn->output.length;
    conn->spoke_first = false;
    if (conn->output.length) {
        conn->has_sent = true;
        conn->transport->encode(conn);
    }
    if (conn->output.length)
        return;
    conn->socket.corked |= conn->ending == CONN_END_CLOSE;
    if (ends && conn->transport->finish)
        conn->transport->finish(conn);
}

static void send_output(struct conn *conn)
{
    if (conn->send_failed)
        chain_clear(&conn->output);
    if (op_busy(&conn->socket.send))
        return;
    if (!conn->handshaking)
        encode_output(conn);
    if (conn->socket.output.length)
        socket_flush(&conn->socket);
    else if (!conn->output.length)
        on_output_empty(conn);
    else if (!conn->handshaking)
        socket_load_file(&conn->socket, &conn->output);
    if (socket_sending(&conn->socket) && !socket_closed(&conn->socket))
        restart_timer(conn);
}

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
    send_output(conn);
}

void conn_flush(struct conn *conn)
{
    task_post(&conn->task);
}

void conn_wake(struct conn *conn)
{
    conn->woken = true;
    task_post(&conn->task);
}

static bool below_high_water(const struct conn *conn)
{
    return conn->output.length + conn->socket.output.length < CONN_HIGH_WATER &&
           !conn->connecting && !conn->handshaking && !conn->send_failed;
}

bool conn_has_room(struct conn *conn)
{
    bool room = below_high_water(conn);

    conn->congested |= !room;
    return room;
}

static void on_output_moved(struct conn *conn)
{
    conn->prodded = false;
    restart_timer(conn);
    if (conn->output.length || conn->ending != CONN_OPEN)
        conn_flush(conn);
    else if (conn->idle && !conn_sending(conn))
        slots_note_idle(conn);
    if (conn->congested && below_high_water(conn)) {
        conn->congested = false;
        conn->protocol->drained(conn);
    }
}

static void on_sent(struct socket *socket, int error)
{
    struct conn *conn = conn_of(socket);

    conn->send_failed |= error < 0;
    on_output_moved(conn);
    if (error)
        conn->protocol->trouble(conn, CONN_SEND_FAILED, error);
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
        on_output_moved(conn);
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
    .received = on_received,
    .input_ended = on_input_ended,
    .sent = on_sent,
    .released = on_released,
};

static struct conn *conn_new(const struct sockaddr *peer)
{
    struct conn *conn = slots_take();

    conn->transport = &plain_transport;
    conn->task.run = on_task;
    conn->timer.fire = on_timeout;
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

    *error = socket_connect(&conn->socket, &address->any, address->length, &socket_events);
    if (*error) {
        conn_abort(conn);
        return NULL;
    }
    conn->connecting = true;
    timer_set(&conn->timer, timeout);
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

void conn_shutdown(struct conn *conn)
{
    conn->ending = CONN_END_SHUTDOWN;
    conn_flush(conn);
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
