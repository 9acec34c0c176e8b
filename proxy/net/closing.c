/* The protocol of a connection that is only waiting to be closed. */
#include "proxy/net/conn.h"

enum {
    LINGER_SILENCE_MS = 5000,
    LINGER_TOTAL_MS = 30000,
};

static void end_after_output(struct conn *conn, enum conn_ending ending)
{
    conn->ending = ending;
    conn_flush(conn);
}

/* Closing a socket with unread input resets it, which can destroy a response on its way. */
static void drop_input(struct conn *conn)
{
    bool done = conn->input_ended || (!conn_sending(conn) && timer_now >= conn->linger_until);

    chain_clear(&conn->input);
    if (done && conn->ending != CONN_END_RESET)
        end_after_output(conn, CONN_END_CLOSE);
    else
        conn_read(conn);
}

static void on_trouble(struct conn *conn, enum conn_trouble trouble, int error)
{
    if (trouble != CONN_DRAIN)
        conn_abort(conn);
}

static const struct protocol closing = {.input = drop_input, .trouble = on_trouble};

static void begin_closing(struct conn *conn, enum conn_ending ending)
{
    conn->protocol = &closing;
    conn->congested = conn->woken = conn->handshaking = false;
    conn->linger_until = timer_now + LINGER_TOTAL_MS;
    conn_set_idle(conn, false);
    conn_allow_silence(conn, LINGER_SILENCE_MS);
    end_after_output(conn, ending);
    drop_input(conn);
}

void conn_close(struct conn *conn)
{
    if (conn_sending(conn) || conn->transport->finish)
        begin_closing(conn, CONN_END_CLOSE);
    else
        conn_abort(conn);
}

void conn_close_lingering(struct conn *conn)
{
    begin_closing(conn, CONN_END_SHUTDOWN);
}

void conn_reset(struct conn *conn)
{
    begin_closing(conn, CONN_END_RESET);
}
