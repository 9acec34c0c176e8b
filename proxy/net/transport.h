/* What lies between a connection's bytes and its socket. */
#pragma once

#include "uring/chain.h"

struct conn;

struct transport {
    const char *scheme;
    bool splices; /* the socket's bytes are the protocol's, so they may travel in pipes */

    /* Adds what a chunk from the socket amounts to, if anything, to the connection's input. */
    void (*decode)(struct conn *conn, const struct chunk *chunk);
    /* Turns the connection's output into the socket's. It may stop at a chunk in a file. */
    void (*encode)(struct conn *conn);

    /* These may be NULL. */
    void (*start)(struct conn *conn);  /* the socket has connected */
    void (*finish)(struct conn *conn); /* no more output follows; it may be told twice */
    void (*release)(struct conn *conn);
};

extern const struct transport plain_transport;

/* For a transport. `error` is NULL for an orderly end. */
void conn_end_input(struct conn *conn, const char *error);

/* For a transport that has worked outside `decode`. It may call the protocol. */
void conn_transport_moved(struct conn *conn);
