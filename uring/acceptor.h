/*
 * Accepts connections from a listening socket. Several single accepts are kept in flight rather
 * than one multishot: each has its own room for the peer's address, and together they bound how
 * many newcomers one turn admits.
 */
#pragma once

#include <sys/socket.h>

#include "uring/op.h"
#include "uring/timer.h"

/* The loop needs room for this many sockets per acceptor, beyond those it has adopted. */
enum { ACCEPTOR_DEPTH = 16 };

struct acceptor;

struct acceptor_events {
    /* Takes over the direct descriptor, or returns false to be offered it again a little later. */
    bool (*accepted)(struct acceptor *acceptor, int file, const struct sockaddr *peer);
    /* Accepting failed, as with EMFILE. It is tried again a little later. */
    void (*failed)(struct acceptor *acceptor, int error);
};

struct acceptor {
    struct owner owner;
    const struct acceptor_events *events;
    int fd;
    bool more_waiting;
    struct timer pause;
    struct accept {
        struct op op;
        int file; /* accepted, but not yet taken; else -1 */
        socklen_t length;
        struct sockaddr_storage peer;
    } accepts[ACCEPTOR_DEPTH];
};

/* The descriptor stays the caller's. The struct must last until the loop has closed. */
void acceptor_open(struct acceptor *acceptor, int fd, const struct acceptor_events *events);
void acceptor_close(struct acceptor *acceptor);
