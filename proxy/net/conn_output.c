#include "proxy/net/conn_parts.h"
#include "proxy/net/slots.h"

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

void conn_send_output(struct conn *conn)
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
        conn_restart_timer(conn);
}

void conn_flush(struct conn *conn)
{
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

void conn_output_moved(struct conn *conn)
{
    conn->prodded = false;
    conn_restart_timer(conn);
    if (conn->output.length || conn->ending != CONN_OPEN)
        conn_flush(conn);
    else if (conn->idle && !conn_sending(conn))
        slots_note_idle(conn);
    if (conn->congested && below_high_water(conn)) {
        conn->congested = false;
        conn->protocol->drained(conn);
    }
}

void conn_on_sent(struct socket *socket, int error)
{
    struct conn *conn = conn_of(socket);

    conn->send_failed |= error < 0;
    conn_output_moved(conn);
    if (error)
        conn->protocol->trouble(conn, CONN_SEND_FAILED, error);
}

void conn_shutdown(struct conn *conn)
{
    conn->ending = CONN_END_SHUTDOWN;
    conn_flush(conn);
}
