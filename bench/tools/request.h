/* The one request that the load generator repeats. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define REQUEST_HOST "bench.example"

enum {
    REQUEST_FIELDS = 4,
};

struct request_field {
    const char *name, *value;
};

/* What every request carries besides its host. */
extern const struct request_field request_fields[REQUEST_FIELDS];

struct request_shape {
    const char *path;
    unsigned body_size;    /* a POST, unless 0 */
    unsigned header_bytes; /* of extra fields */
    bool close;
};

/* Returns the request's text in HTTP/1.1, which the caller owns. */
char *request_build(const struct request_shape *shape, size_t *size);
