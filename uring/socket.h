/* A connected stream socket, held as a direct descriptor. */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include "uring/chain.h"
#include "uring/op.h"

struct socket;

/* Errors are negative errno values. After socket_close(), only `released` is called. */
struct socket_events {
    void (*connected)(struct socket *socket, int error);
    void (*received)(struct socket *socket, const struct chunk *chunk);
    void (*input_ended)(struct socket *socket, int error); /* 0: the peer's FIN */
    void (*sent)(struct socket *socket, int error);        /* 0: some of the output has left */
    void (*released)(struct socket *socket);               /* its memory may be reused */
};

struct socket {
    struct owner owner;
    const struct socket_events *events;
    int file;
    bool reset : 1;     /* the user's: close with RST */
    bool corked : 1;    /* the user's: more follows soon, and may share this output's packet */
    bool multishot : 1; /* one recv can bring many completions */
    uint8_t bulk;       /* for how many more reads it gets a bulk buffer */
    uint8_t naps;       /* see nap() */
    uint8_t period;     /* of the loop's crowd, in which it was last counted */

    struct op receive;
    struct task await_buffer;
    struct buffer *filling; /* the pipe of a splice in flight */

    struct op send; /* one at a time, since sends could overtake each other */
    struct chain output;
    struct buffer *scratch; /* what the send in flight needs besides the output */
    struct chain *loading;  /* where the file being read stands */
};

/* Takes over an accepted direct descriptor. */
void socket_adopt(struct socket *socket, int file, int family, const struct socket_events *events);

/* Returns an error if no socket could be made. It must be closed either way. */
int socket_connect(struct socket *socket, const struct sockaddr *address, socklen_t length,
                   const struct socket_events *events);

/*
 * Asks for input, unless that is still under way. One call brings a bounded amount, in one or
 * more chunks, so a reader that stops asking holds the peer back.
 */
void socket_read(struct socket *socket);

/* The same, but up to `most` bytes may come in a pipe instead of memory. */
void socket_read_piped(struct socket *socket, size_t most);

/* Starts sending `output`, and goes on until it is empty. */
void socket_flush(struct socket *socket);

/*
 * Reads the first bytes of the file at the front of the chain into memory, in their place, and
 * then reports `sent`. Nothing may be being sent.
 */
void socket_load_file(struct socket *socket, struct chain *chain);

/* The kernel wakes a sender only once much room is free. This makes it try for any room. */
void socket_prod(struct socket *socket);

/* Sends FIN, and then reports `sent`. The output must be empty. */
void socket_shutdown(struct socket *socket);

/* Drops unsent output. */
void socket_close(struct socket *socket);

/* Sets, on a listening or unconnected TCP socket, the options that suit a proxy. */
void socket_tune(int fd);

/* True while it connects, too. */
static inline bool socket_sending(const struct socket *socket)
{
    return op_busy(&socket->send) || socket->output.length;
}

static inline bool socket_closed(const struct socket *socket)
{
    return socket->owner.retired;
}
