/* Writes messages as HTTP/1.1. */
#pragma once

#include "proxy/http/message.h"
#include "uring/chain.h"

enum framing {
    FRAMING_NONE,
    FRAMING_EMPTY, /* no body either, but that has to be said */
    FRAMING_LENGTH,
    FRAMING_CHUNKED,
    FRAMING_CLOSE,
};

void write_request(struct chain *out, const struct head *head, enum framing framing);

/* `connection` is a whole field line, or empty. */
void write_response(struct chain *out, const struct head *head, enum framing framing,
                    struct bytes connection);

void write_chunk(struct chain *out, const struct chunk *chunk);
void write_last_chunk(struct chain *out, const struct fields *trailers);
