/* A connection, to a client or a backend: queues of bytes, one timer, and a protocol on top. */
#pragma once

#include "proxy/net/address.h"
#include "proxy/net/transport.h"
#include "uring/socket.h"
#include "uring/timer.h"

/* With this much output queued, producers are asked to wait. */
#define CONN_HIGH_WATER (64 * KiB)

enum conn_trouble {
    CONN_CONNECT_FAILED,
    CONN_CONNECT_TIMEOUT,  /* or of the handshake */
    CONN_HANDSHAKE_FAILED, /* input_error says why */
    CONN_SEND_FAILED,      /* output is dropped from here on, but input may still be waiting */
    CONN_SEND_TIMEOUT,
    CONN_READ_TIMEOUT,
    CONN_DRAIN, /* the worker is stopping: finish what has begun */
    CONN_STOP,  /* it can wait no longer */
};

/* None of these is called from inside a conn_ function, nor once the connection is closed. */
struct protocol {
    /* Input has grown or ended, or conn_wake() was called. */
    void (*input)(struct conn *conn);
    /* Output has fallen below the high-water mark again. */
    void (*drained)(struct conn *conn);
    /* Closing is up to the protocol. `error` is a negative errno, or 0. */
    void (*trouble)(struct conn *conn, enum conn_trouble trouble, int error);
};

enum conn_ending {
    CONN_OPEN,
    CONN_END_SHUTDOWN, /* send FIN, and stay open */
    CONN_END_CLOSE,
    CONN_END_RESET,
};

struct conn {
    struct socket socket;
    const struct transport *transport;
    struct tls *tls;
    const struct protocol *protocol;
    void *context; /* whose it is: a listener's service, or a pool */
    union {
        void *session;         /* the protocol's */
        uint64_t linger_until; /* once that has let go */
    };
    struct chain input, output;
    struct task task;

    /* While output is in flight the timer measures that; otherwise it waits for input. */
    struct timer timer;
    uint32_t send_timeout, read_timeout;
    uint64_t deadline;

    struct list idle_node, pool_node;
    uint64_t number;
    union peer peer;
    uint32_t to_skip;
    const char *input_error; /* with input_ended: NULL for an orderly end */
    uint8_t ending;          /* what to do when the output has left */
    bool connecting : 1, handshaking : 1, input_ended : 1, send_failed : 1, congested : 1;
    bool end_unproven : 1; /* the socket ended before the transport did, which anyone could cause */
    bool spoke_first : 1;  /* input came with the end of the handshake */
    bool has_sent : 1;     /* since the protocol last cleared it */
    bool woken : 1, idle : 1, leaving : 1, fixed_deadline : 1, prodded : 1;
};

/* Both need a free slot. The caller then sets `protocol` and `context`. */
struct conn *conn_accept(int file, const struct sockaddr *peer);
struct conn *conn_connect(const struct address *address, uint32_t timeout, int *error);

/* Asks for more input. With conn_read_body(), up to `most` bytes of it may come in a pipe. */
void conn_read(struct conn *conn);
void conn_read_body(struct conn *conn, uint64_t most);

/* Drops that many bytes of input, now or as they arrive. */
void conn_skip(struct conn *conn, uint32_t length);

/* Calls the protocol's `input` soon; from inside `input`, that means in the next turn. */
void conn_wake(struct conn *conn);

/* Follows any addition to `output`, which leaves at the end of the turn, all in one send. */
void conn_flush(struct conn *conn);

/* If this returns false, `drained` will follow. */
bool conn_has_room(struct conn *conn);

/* CONN_READ_TIMEOUT comes after that long a silence (0: never) or, for a deadline, regardless. */
void conn_allow_silence(struct conn *conn, uint32_t milliseconds);
void conn_set_deadline(struct conn *conn, uint32_t milliseconds);

/* An idle connection may be closed to free its slot; it hears CONN_DRAIN. */
void conn_set_idle(struct conn *conn, bool idle);

/* Sends FIN after the output. */
void conn_shutdown(struct conn *conn);

/* The protocol lets go. All but conn_abort() send the output first. */
void conn_close(struct conn *conn);
void conn_close_lingering(struct conn *conn); /* for when the peer may still be sending */
void conn_reset(struct conn *conn);
void conn_abort(struct conn *conn);

static inline bool conn_sending(const struct conn *conn)
{
    return conn->output.length || socket_sending(&conn->socket);
}
