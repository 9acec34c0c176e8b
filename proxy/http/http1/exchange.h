/* What the two sides of HTTP/1 share: one exchange, and the bodies that it reads and writes. */
#pragma once

#include "proxy/http/http1/chunked.h"
#include "proxy/http/http1/parse.h"
#include "proxy/http/http1/write.h"
#include "proxy/http/stream.h"

enum progress {
    PROGRESS_HEAD,
    PROGRESS_BODY,
    PROGRESS_DONE,
    PROGRESS_BROKEN,
};

struct exchange {
    struct stream stream;
    struct head head; /* the one that arrived */
    struct hop hop;

    enum progress reading, writing;
    enum framing reading_by, writing_by;
    struct block_scanner scanner;
    struct chunked chunked;
    uint64_t unread; /* of the body or, if it is chunked, of the chunk */

    bool paused, resumed;
    bool in_input; /* the connection's `input` is on the stack, and will notice any change */
    bool reusable; /* nothing so far rules out another exchange */
    bool is_head_request, offers_upgrade;
    bool awaiting_continue; /* the client may be holding its body back for a 100 */
    bool tunnel;
    bool answered;         /* a backend has sent at least a byte */
    size_t interim_length; /* of its 1xx heads together */
};

enum body_outcome {
    BODY_FINE, /* finished, paused, waiting for input, or closed by the user */
    BODY_TRUNCATED,
    BODY_MALFORMED,
};

static inline struct exchange *exchange_of(struct stream *stream)
{
    return container_of(stream, struct exchange, stream);
}

struct exchange *exchange_new(struct conn *conn, struct arena *arena, const struct stream_ops *ops);

/* After a head has been parsed, or written. */
void exchange_begin_reading(struct exchange *exchange, enum framing otherwise);
void exchange_begin_writing(struct exchange *exchange, enum framing framing);
void exchange_begin_tunnel(struct exchange *exchange);

/* Delivers as much of the body as has arrived, unless it is paused. */
enum body_outcome exchange_read_body(struct exchange *exchange, const char **problem);

/* Asks the connection for input, if there is room or need for it. */
void exchange_read_on(struct exchange *exchange);

/* Times the peer's silence if it `owes` bytes that we are ready to take. */
void exchange_watch(struct exchange *exchange, bool owes);

/* Tells the user. The connection stays, for an error response, unless it is to be dropped. */
void exchange_fail(struct exchange *exchange, struct fault fault, bool drop);

bool exchange_send_body(struct stream *stream, const struct chunk *chunk);
void exchange_send_end(struct stream *stream, const struct fields *trailers);
void exchange_resume(struct stream *stream);
