/* The one request that the load generator repeats. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct request_shape {
    const char *path;
    unsigned body_size;    /* a POST, unless 0 */
    unsigned header_bytes; /* of extra fields */
    bool close;
};

/* Returns the request's text, which the caller owns. */
char *request_build(const struct request_shape *shape, size_t *size);
