/*
 * One request to an upstream. It picks servers, finds connections and tries again where that is
 * safe, and its user sees a single exchange.
 */
#pragma once

#include "proxy/http/stream.h"
#include "proxy/upstream/upstream.h"

struct call;

struct call_events {
    /* As in struct stream_events. None comes from inside a call_ function. */
    void (*head)(struct call *call, struct head *response);
    bool (*body)(struct call *call, const struct chunk *chunk);
    void (*end)(struct call *call, const struct fields *trailers);
    void (*drained)(struct call *call);
    void (*failed)(struct call *call, struct fault fault);

    /* These two only inform, and may come at any time. */
    void (*chosen)(struct call *call, const struct server *server);
    void (*retrying)(struct call *call, struct fault fault);
};

struct call {
    /* The user's to set, in a struct that is otherwise zeroed. */
    const struct call_events *events;
    const struct upstream *upstream;
    struct arena *arena;
    struct head *head; /* with no authority, each server's address is used */
    struct stream_limits limits;
    uint32_t connect_timeout;

    struct stream *stream; /* NULL between attempts */
    size_t server;
    bool *tried;
    size_t tries, refusals;
    bool reused, met_stale, wants_fresh, borrows_authority;

    /* An attempt that cannot start now starts from here, or fails with `postponed`. */
    struct timer later;
    struct fault postponed;
    uint64_t patience_ends;

    /* The body so far, while another attempt may need it. */
    bool replayable, ended;
    struct chain sent;
    const struct fields *trailers;
};

void call_start(struct call *call);
bool call_send_body(struct call *call, const struct chunk *chunk);
void call_send_end(struct call *call, const struct fields *trailers);
void call_close(struct call *call);

/* Bytes in a pipe can be sent only once. */
static inline bool call_takes_pipes(const struct call *call)
{
    return !call->replayable && call->stream && call->stream->takes_pipes;
}
