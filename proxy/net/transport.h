/* What lies between a connection's bytes and its socket. */
#pragma once

#include "uring/chain.h"

struct conn;

struct transport {
    const char *scheme;
    bool splices; /* the socket's bytes are the protocol's, so they may travel in pipes */

    /* Adds what a chunk from the socket amounts to, if anything, to the connection's input. */
    void (*decode)(struct conn *conn, const struct chunk *chunk);
    /* Turns the connection's output into the socket's, which is empty. */
    void (*encode)(struct conn *conn);
};

extern const struct transport plain_transport;
