#include <errno.h>

#include "proxy/net/conn_parts.h"

enum { PROD_MS = 50 };

/* A deadline runs from when the output first is empty, and nothing sent later moves it. */
static uint32_t time_for_input(struct conn *conn)
{
    if (!conn->fixed_deadline || (!conn->deadline && conn_sending(conn)))
        return conn->read_timeout;
    conn->deadline = conn->deadline ?: timer_now + conn->read_timeout;
    return MAX(conn->deadline, timer_now + 1) - timer_now;
}

void conn_restart_timer(struct conn *conn)
{
    uint32_t timeout = socket_sending(&conn->socket) ? conn->send_timeout : time_for_input(conn);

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
    conn->deadline = 0;
    if (!socket_sending(&conn->socket))
        conn_restart_timer(conn);
}

void conn_allow_silence(struct conn *conn, uint32_t milliseconds)
{
    set_read_timeout(conn, milliseconds, false);
}

void conn_set_deadline(struct conn *conn, uint32_t milliseconds)
{
    set_read_timeout(conn, milliseconds, true);
}

void conn_on_timeout(struct timer *timer)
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
