#include <errno.h>

#include "proxy/net/conn_parts.h"

/* Below this, a splice and its two trips through a kernel thread cost more than copying. */
#define WORTH_SPLICING (128 * KiB)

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

void conn_transport_moved(struct conn *conn)
{
    if (conn->handshaking && conn->input_ended) {
        conn->input_error = conn->input_error ?: "it closed the connection";
        conn->protocol->trouble(conn, CONN_HANDSHAKE_FAILED, 0);
    } else if (conn->handshaking) {
        conn_read(conn);
    } else {
        conn->spoke_first = conn->input.length > 0;
        conn_output_moved(conn);
        conn_wake(conn);
    }
}

void conn_on_received(struct socket *socket, const struct chunk *chunk)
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
        conn_restart_timer(conn);
    if (conn->input.length == before && !conn->input_ended) {
        conn_read(conn); /* it was part of a record, or for the transport itself */
        return;
    }
    if (conn->to_skip)
        conn_skip(conn, conn->to_skip);
    conn->protocol->input(conn);
}

void conn_on_input_ended(struct socket *socket, int error)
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
