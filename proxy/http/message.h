/* A request or a response, in a form that belongs to no version of HTTP. */
#pragma once

#include "proxy/common/bytes.h"
#include "uring/arena.h"

/* The fields that the proxy acts on. */
enum field_id {
    FIELD_OTHER,
    FIELD_AUTHORIZATION,
    FIELD_COOKIE,
    FIELD_DATE,
    FIELD_EXPECT,
    FIELD_FORWARDING, /* Forwarded, X-Forwarded-* and the like: claims about earlier hops */

    /* From here on, a codec takes the field out, and puts what matters of it into the head. */
    FIELD_FIRST_CONSUMED,
    FIELD_CONNECTION = FIELD_FIRST_CONSUMED,
    FIELD_CONTENT_LENGTH,
    FIELD_HOP_BY_HOP,
    FIELD_HOST,
    FIELD_KEEP_ALIVE,
    FIELD_TE,
    FIELD_TRANSFER_ENCODING,
    FIELD_UPGRADE,
};

struct field {
    struct bytes name, value;
    enum field_id id;
    /* If not 0, that many bytes from name.data are the field as an HTTP/1 line. */
    uint32_t line_length;
};

struct fields {
    struct field *items;
    uint32_t count, capacity;
};

enum { MOST_FIELDS = 1000 };

enum method {
    METHOD_OTHER,
    METHOD_CONNECT,
    METHOD_DELETE,
    METHOD_GET,
    METHOD_HEAD,
    METHOD_OPTIONS,
    METHOD_PUT,
    METHOD_TRACE,
};

#define LENGTH_UNKNOWN INT64_C(-1)

struct head {
    struct fields fields;
    /* Content-Length. A response to HEAD, and a 304, can have one and yet no body. */
    int64_t length;
    bool has_body;
    /* The protocols that a request offers, or the one that a 101 switches to. */
    struct bytes upgrade;

    /* Of a request. */
    bool expects_continue, accepts_trailers;
    enum method method_id;
    struct bytes method, authority, target;
    struct bytes version, line; /* as they came, for logs */

    /* Of a response. */
    uint16_t status;
    struct bytes reason;
};

extern const bool token_bytes[256];

bool is_token(struct bytes text);
bool is_field_value(struct bytes text);

/* `name` must be a token. */
enum field_id field_identify(struct bytes name);
enum method method_identify(struct bytes name);

/* Returns the first field of that kind or name, or NULL. */
const struct field *fields_find(const struct fields *fields, enum field_id id);
const struct field *fields_find_named(const struct fields *fields, struct bytes name);

void fields_reserve(struct fields *fields, size_t more, struct arena *arena);

/* Room must have been reserved. */
static inline void fields_add(struct fields *fields, struct bytes name, struct bytes value)
{
    assert(fields->count < fields->capacity);
    fields->items[fields->count++] = (struct field){.name = name, .value = value};
}

bool head_expects_continue(const struct head *request);

/* Takes the next member of a comma-separated list. Returns false when none is left. */
bool list_next_member(struct bytes *list, struct bytes *member);

static inline bool method_is_idempotent(enum method method)
{
    return method != METHOD_OTHER && method != METHOD_CONNECT;
}

static inline bool status_is_interim(unsigned status)
{
    return status < 200 && status != 101;
}

static inline bool status_has_body(unsigned status)
{
    return status >= 200 && status != 204 && status != 304;
}

struct bytes status_reason(unsigned status);
