/* Repeating one request over a link, in either version of HTTP. */
#pragma once

#include <stdint.h>

#include "bench/tools/link.h"
#include "bench/tools/request.h"

struct answer {
    uint64_t latency_ns;
    bool reset; /* it did not reach its end */
    bool status_ok;
    size_t body_size;
    bool body_differs;
    bool wants_close;
};

struct dialogue {
    struct link link;
    /* Returns whether to ask again. */
    bool (*answered)(struct dialogue *, const struct answer *);
    void *state; /* the protocol's, from `begin` to `end` */
};

struct protocol {
    const char *alpn;
    /* Once, before any dialogue. `shape` is borrowed for good. */
    void (*prepare)(const struct request_shape *shape);
    /* Sends the first `requests` together. Their latency counts from `since`. */
    void (*begin)(struct dialogue *, unsigned requests, uint64_t since);
    /* Returns false if the server broke the protocol. */
    bool (*feed)(struct dialogue *, const char *data, size_t size);
    void (*end)(struct dialogue *);
};

/* One request at a time. */
extern const struct protocol http1_protocol;

/* Over TLS only. Of the request's shape, it takes only the path. */
extern const struct protocol http2_protocol;
