/*
 * Reads one HTTP/1.1 request or response from pieces of any size, and checks its body against the
 * payload. It knows only what the benchmark needs: no pipelining, and no body that ends at close.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum message_state {
    MESSAGE_START_LINE,
    MESSAGE_FIELDS,
    MESSAGE_BODY,
    MESSAGE_CHUNK_SIZE,
    MESSAGE_CHUNK_END,
    MESSAGE_TRAILERS,
    MESSAGE_COMPLETE,
    MESSAGE_MALFORMED,
};

/* Zero it to begin. Lines are cut to the arrays' size, which keeps all that matters here. */
struct message {
    enum message_state state;
    bool chunked;
    bool wants_close;
    bool body_differs;
    size_t body_size;
    size_t remaining; /* of the body or the chunk */
    size_t split_size;
    char split[48]; /* a line whose end has not arrived */
    char start_line[48];
};

/* Bytes beyond the end of the message make it malformed. */
enum message_state message_feed(struct message *message, const char *data, size_t size);
