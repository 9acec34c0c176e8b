/* What the files that implement conn.h share. */
#pragma once

#include "proxy/net/conn.h"

static inline struct conn *conn_of(struct socket *socket)
{
    return container_of(socket, struct conn, socket);
}

void conn_restart_timer(struct conn *conn);
void conn_on_timeout(struct timer *timer);

void conn_on_received(struct socket *socket, const struct chunk *chunk);
void conn_on_input_ended(struct socket *socket, int error);

void conn_send_output(struct conn *conn);
void conn_output_moved(struct conn *conn);
void conn_on_sent(struct socket *socket, int error);
