/* A request on its way through the phases, and all that a module can do with it. */
#pragma once

#include "proxy/engine/plan.h"
#include "proxy/engine/regex.h"
#include "proxy/http/stream.h"

/* Embedded in the state of a handler that waits. Only `release` is required. */
struct waiter {
    const struct waiter_events *events;
};

struct waiter_events {
    /* The request's body, after request_read_body(). As in struct stream_events. */
    bool (*body)(struct waiter *waiter, const struct chunk *chunk);
    void (*end)(struct waiter *waiter, const struct fields *trailers);
    /* The response has room again. */
    void (*drained)(struct waiter *waiter);
    /* The wait is over, by request_resume() or because the client failed. */
    void (*release)(struct waiter *waiter);
};

/* One stage on a response body's way to the client. It passes what it makes to `next`. */
struct body_filter {
    /* Chunks may be in memory or in a file. False asks the producer to wait. */
    bool (*write)(struct body_filter *filter, const struct chunk *chunk);
    void (*end)(struct body_filter *filter, const struct fields *trailers);
    struct body_filter *next;
};

struct request {
    struct owner owner; /* for a handler's operations; the arena outlives them */
    struct arena *arena;
    struct stream *stream;
    const struct head *head;

    uint64_t connection, started;
    union peer peer;
    const char *scheme;
    const struct tls_facts *tls; /* or NULL */
    const struct binding *binding;

    struct bytes host;   /* in lower case, without the port */
    struct bytes target; /* to forward: as it came, apart from dot segments */
    struct bytes path;   /* to route by: decoded */
    struct bytes query;
    bool plain_path;
    const struct site *site;
    struct captures captures; /* of the route's regex, in the path */

    const struct plan *plan;
    const struct step *step; /* the next */
    struct waiter *waiter;

    struct body_filter *output, writer; /* no output: the response has no body, or no more */
    uint16_t status;                    /* 0 until the final head is sent */
    bool open_ended; /* the response has no length, so trailers can follow at any point */
    uint64_t body_bytes_sent;
    enum fault_code fault;
    const char *upstream_address;
};

/* A handler returns this. Events come until it calls request_resume(), or is released. */
enum verdict request_wait(struct request *request, struct waiter *waiter);
void request_resume(struct request *request, enum verdict verdict);

/* Starts the body, or goes on with it after the waiter paused it. */
static inline void request_read_body(struct request *request)
{
    stream_resume(request->stream);
}

static inline struct bytes request_client_address(const struct request *request)
{
    char *text = arena_alloc(request->arena, PEER_TEXT_SIZE);

    return bytes_between(text, put_peer(text, &request->peer));
}

/* The client's certificate, if it has one that was checked by this site's own rule. */
const struct tls_identity *request_identity(const struct request *request);

/* The first field of that name. At load time, ask whether the name can be looked up at all. */
bool request_field(const struct request *request, struct bytes name, struct bytes *value);
bool request_field_is_readable(struct config *config, struct config_position at, struct bytes name);

/* For the engine: moves the request to a site's or a route's plan. */
void request_enter(struct request *request, const struct plan *plan);

/* For the engine: runs handlers until one waits or the request is finished. */
void request_start(struct request *request, enum verdict verdict);
