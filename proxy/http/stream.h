/*
 * One exchange with a client or a backend, in any version of HTTP.
 *
 * In each direction a message is: interim heads (responses only), a head and, if that has_body,
 * chunks and an end. After a 101, both directions carry a body that lasts until their end.
 *
 * Events never come from inside an operation, and any operation may be called from an event.
 * Whatever happens, a stream's user closes it, once, and hears nothing more. Final heads and
 * trailers that arrive live as long as the arena; so must a request that is sent; all else is only
 * borrowed for the call.
 */
#pragma once

#include "proxy/http/fault.h"
#include "proxy/http/message.h"
#include "proxy/net/tls/tls.h"
#include "uring/arena.h"

struct stream;

struct stream_ops {
    void (*send_head)(struct stream *stream, const struct head *head);
    /* Always takes the chunk. False asks for no more until `drained`. */
    bool (*send_body)(struct stream *stream, const struct chunk *chunk);
    void (*send_end)(struct stream *stream, const struct fields *trailers);
    void (*resume)(struct stream *stream);
    /* A message that is unfinished is cut off in a way that the peer can tell. */
    void (*close)(struct stream *stream);
};

struct stream_events {
    void (*head)(struct stream *stream, struct head *response);
    /* Returning false pauses the body until stream_resume(). */
    bool (*body)(struct stream *stream, const struct chunk *chunk);
    void (*end)(struct stream *stream, const struct fields *trailers);
    void (*drained)(struct stream *stream);
    /* Nothing more will arrive. A client may still be sent an error response. */
    void (*failed)(struct stream *stream, struct fault fault);
};

struct stream_limits {
    uint32_t read_timeout, send_timeout, tunnel_timeout;
    uint64_t max_head; /* and of trailers */
};

struct stream {
    const struct stream_ops *ops;
    struct arena *arena;
    struct conn *conn; /* NULL once the peer is out of reach */
    bool takes_pipes;  /* such chunks can be sent without a copy */
    bool untouched;    /* the peer cannot have seen any of the request */

    /* The user's to set. */
    const struct stream_events *events;
    void *user;
    struct stream_limits limits;
    bool wants_pipes; /* the body may arrive in pipes */
};

/* What a listener's connections are served by. */
struct http_service {
    /*
     * Takes over the stream and its arena. The body is paused. With a fault, the head holds only
     * what could be made out.
     */
    void (*serve)(struct http_service *service, struct stream *stream, struct head *request,
                  struct fault fault);
    struct tls_door door; /* with no `find`, the listener is plain */
    uint32_t head_timeout, keepalive_timeout, send_timeout;
    uint64_t max_head;
};

/* A version of HTTP, towards backends. */
struct codec {
    const char *alpn;
    bool multiplexes;
    /* Starts an exchange on a connection whose context is a pool, and sees to its return there. */
    struct stream *(*open)(struct conn *conn, struct arena *arena);
};

/* For codecs: the fault that stands for trouble in reaching a backend. */
struct fault connect_fault(const struct conn *conn, enum conn_trouble trouble, int error);

static inline void stream_send_head(struct stream *stream, const struct head *head)
{
    if (stream->conn)
        stream->ops->send_head(stream, head);
}

static inline bool stream_send_body(struct stream *stream, const struct chunk *chunk)
{
    return stream->conn && stream->ops->send_body(stream, chunk);
}

/* `trailers` may be NULL. */
static inline void stream_send_end(struct stream *stream, const struct fields *trailers)
{
    if (stream->conn)
        stream->ops->send_end(stream, trailers);
}

static inline void stream_resume(struct stream *stream)
{
    if (stream->conn)
        stream->ops->resume(stream);
}

static inline void stream_close(struct stream *stream)
{
    if (stream->conn)
        stream->ops->close(stream);
    stream->conn = NULL;
}
