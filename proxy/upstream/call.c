#include "proxy/upstream/call.h"

#include "proxy/net/slots.h"

/* A stream that is connecting takes one chunk, and this is the largest. */
#define MOST_TO_REPLAY BUFFER_BULK

enum {
    ROOM_RETRY_MS = 5,
    MOST_REFUSALS = 3,
};

static void forget_body(struct call *call)
{
    call->replayable = false;
    chain_clear(&call->sent);
}

static void on_head(struct stream *stream, struct head *response)
{
    struct call *call = stream->user;

    forget_body(call);
    call->events->head(call, response);
}

static bool on_body(struct stream *stream, const struct chunk *chunk)
{
    struct call *call = stream->user;

    return call->events->body(call, chunk);
}

static void on_end(struct stream *stream, const struct fields *trailers)
{
    struct call *call = stream->user;

    call->events->end(call, trailers);
}

static void on_drained(struct stream *stream)
{
    struct call *call = stream->user;

    call->events->drained(call);
}

static void after_failure(struct call *call, struct fault fault, bool untouched);
static void wait_for_room(struct call *call, struct fault fault);

static void on_failed(struct stream *stream, struct fault fault)
{
    struct call *call = stream->user;

    stream_close(stream);
    call->stream = NULL;
    /* Where TCP would wait for room in the backlog, a Unix socket refuses. */
    if (fault.code == FAULT_BACKLOG_FULL && call->replayable)
        wait_for_room(call, fault);
    else
        after_failure(call, fault, stream->untouched);
}

static const struct stream_events backend_events = {
    .head = on_head,
    .body = on_body,
    .end = on_end,
    .drained = on_drained,
    .failed = on_failed,
};

/* Returns false if the stream has no room for more. */
static bool send_request(struct call *call, struct conn *conn)
{
    struct stream *stream = call->stream = call->upstream->codec->open(conn, call->arena);
    const char *address = call->upstream->servers[call->server].address.text;
    bool room = true;

    stream->events = &backend_events;
    stream->user = call;
    stream->limits = call->limits;
    if (call->borrows_authority)
        call->head->authority = bytes_of(strncmp(address, "unix:", 5) == 0 ? "localhost" : address);
    stream_send_head(stream, call->head);
    for (const struct link *link = call->sent.first; link; link = link->next)
        room = stream_send_body(stream, &link->chunk);
    if (call->ended)
        stream_send_end(stream, call->trailers);
    return room;
}

static void postpone(struct call *call, struct fault fault, uint32_t milliseconds)
{
    call->postponed = fault;
    timer_set(&call->later, milliseconds);
}

/* Tries the same server again shortly, or fails with the fault once it has waited long enough. */
static void wait_for_room(struct call *call, struct fault fault)
{
    call->patience_ends = call->patience_ends ?: timer_now + call->connect_timeout;
    postpone(call, timer_now < call->patience_ends ? NO_FAULT : fault, ROOM_RETRY_MS);
}

static struct conn *connect_to_server(struct call *call, struct pool *pool)
{
    const struct server *server = &call->upstream->servers[call->server];
    struct conn *conn;
    int error;

    if (!slots_admit_backend()) {
        wait_for_room(call, FAULT(NO_SLOT, NULL));
        return NULL;
    }
    conn = conn_connect(&server->address, call->connect_timeout, &error);
    if (!conn) {
        postpone(call, FAULT(CONNECT_FAILED, errno_detail(error)), 0);
        return NULL;
    }
    conn->context = pool;
    if (server->tls)
        tls_connect(conn, server->tls, call->upstream->codec->alpn);
    return conn;
}

/* Returns true if the request is on its way and more of its body may follow. */
static bool attempt(struct call *call)
{
    struct pool *pool = upstream_pool(call->upstream, call->server);
    struct conn *conn = call->wants_fresh ? NULL : pool_take(pool);

    /* The new connection will join the pool, which must not grow by one for each such request. */
    if (call->wants_fresh && !call->patience_ends)
        pool_shed(pool);
    call->reused = conn != NULL;
    if (!conn)
        conn = connect_to_server(call, pool);
    return conn && send_request(call, conn);
}

static void attempt_again(struct call *call)
{
    if (attempt(call))
        call->events->drained(call);
}

static void choose_server(struct call *call)
{
    call->patience_ends = 0;
    call->server = upstream_pick(call->upstream, call->tried);
    call->events->chosen(call, &call->upstream->servers[call->server]);
}

static bool has_another_server(struct call *call)
{
    size_t count = call->upstream->server_count;

    if (!call->tried)
        call->tried = memset(arena_alloc(call->arena, count), false, count);
    call->tried[call->server] = true;
    return ++call->tries < count;
}

/* Returns false if there is no safe way to try again. */
static bool plan_retry(struct call *call, enum fault_code fault, bool untouched)
{
    switch (fault) {
    case FAULT_CONNECT_FAILED:
    case FAULT_CONNECT_TIMEOUT:
    case FAULT_BACKLOG_FULL:
    case FAULT_TLS_FAILED:
        return has_another_server(call);
    case FAULT_UPSTREAM_REFUSED:
        return call->refusals++ < MOST_REFUSALS;
    case FAULT_UPSTREAM_CLOSED:
        if (!call->reused || call->met_stale)
            return false;
        /* Others in the pool may be as stale. Where one carries many, they share the new one. */
        call->wants_fresh = !call->upstream->codec->multiplexes;
        call->met_stale = true;
        return untouched || method_is_idempotent(call->head->method_id);
    default:
        return false;
    }
}

static void after_failure(struct call *call, struct fault fault, bool untouched)
{
    if (!call->replayable || !plan_retry(call, fault.code, untouched)) {
        call->events->failed(call, fault);
        return;
    }
    call->events->retrying(call, fault);
    if (call->tried && call->tried[call->server])
        choose_server(call);
    attempt_again(call);
}

static void on_later(struct timer *timer)
{
    struct call *call = container_of(timer, struct call, later);

    if (call->postponed.code)
        after_failure(call, call->postponed, true);
    else
        attempt_again(call);
}

void call_start(struct call *call)
{
    const struct head *head = call->head;

    call->later.fire = on_later;
    call->replayable = true;
    call->borrows_authority = !head->authority.length;
    /* It is owed a second try if its connection is stale, and could not be given one. */
    call->wants_fresh = !call->upstream->codec->multiplexes && head->has_body &&
                        (uint64_t)head->length > MOST_TO_REPLAY &&
                        method_is_idempotent(head->method_id);
    choose_server(call);
    attempt(call);
}

bool call_send_body(struct call *call, const struct chunk *chunk)
{
    if (call->replayable && call->sent.length + chunk->length > MOST_TO_REPLAY)
        forget_body(call);
    if (call->replayable)
        chain_append(&call->sent, chunk);
    return call->stream && stream_send_body(call->stream, chunk);
}

void call_send_end(struct call *call, const struct fields *trailers)
{
    call->ended = true;
    call->trailers = trailers;
    if (call->stream)
        stream_send_end(call->stream, trailers);
}

void call_close(struct call *call)
{
    timer_remove(&call->later);
    forget_body(call);
    if (call->stream)
        stream_close(call->stream);
}
