/* The side that faces clients. Between requests, a connection has no exchange and no memory. */
#include "proxy/http/http1/exchange.h"
#include "proxy/http/http1/http1.h"
#include "proxy/net/slots.h"

enum {
    REQUESTS_PER_TURN = 32,
    /* Up to here, dropping the rest of an unwanted body is cheaper than a new connection. */
    MOST_TO_DISCARD = 256 * KiB,
};

static struct http_service *service_of(const struct conn *conn)
{
    return conn->context;
}

static void watch_client(struct exchange *exchange)
{
    exchange_watch(exchange, !exchange->awaiting_continue);
}

static bool can_discard_rest(const struct exchange *exchange)
{
    return exchange->reading == PROGRESS_DONE ||
           (exchange->reading == PROGRESS_BODY && exchange->reading_by == FRAMING_LENGTH &&
            exchange->unread <= MOST_TO_DISCARD && !exchange->awaiting_continue);
}

static enum framing response_framing(const struct exchange *exchange, const struct head *head)
{
    if (!head->has_body) {
        bool seems_to_have_one = head->length == LENGTH_UNKNOWN && status_has_body(head->status) &&
                                 exchange->head.method_id != METHOD_HEAD;

        return seems_to_have_one ? FRAMING_EMPTY : FRAMING_NONE;
    }
    if (head->length != LENGTH_UNKNOWN)
        return FRAMING_LENGTH;
    return exchange->hop.http10 ? FRAMING_CLOSE : FRAMING_CHUNKED;
}

static void send_interim(struct exchange *exchange, const struct head *head)
{
    if (exchange->hop.http10)
        return;
    write_response(&exchange->stream.conn->output, head, FRAMING_NONE, BYTES(""));
    conn_flush(exchange->stream.conn);
    if (head->status == 100) {
        exchange->awaiting_continue = false;
        watch_client(exchange);
    }
}

static void send_final(struct exchange *exchange, const struct head *head)
{
    enum framing framing = response_framing(exchange, head);
    bool upload_goes_on = exchange->resumed && head->status < 300;
    struct bytes connection =
        exchange->hop.http10 ? BYTES("Connection: keep-alive\r\n") : BYTES("");

    exchange->reusable &=
        framing != FRAMING_CLOSE && (upload_goes_on || can_discard_rest(exchange));
    write_response(&exchange->stream.conn->output, head, framing,
                   exchange->reusable ? connection : BYTES("Connection: close\r\n"));
    exchange_begin_writing(exchange, framing);
    if (exchange->awaiting_continue) {
        exchange->awaiting_continue = false;
        watch_client(exchange);
    }
}

static void send_head(struct stream *stream, const struct head *head)
{
    struct exchange *exchange = exchange_of(stream);

    if (status_is_interim(head->status)) {
        send_interim(exchange, head);
    } else if (head->status == 101) {
        write_response(&stream->conn->output, head, FRAMING_NONE, BYTES(""));
        exchange_begin_tunnel(exchange);
        exchange->paused = true;
    } else {
        send_final(exchange, head);
    }
}

static void await_request(struct conn *conn, bool in_input)
{
    conn->session = NULL;
    conn_set_idle(conn, true);
    conn_set_deadline(conn, service_of(conn)->keepalive_timeout);
    if (in_input)
        return;
    if (conn->input.length || conn->input_ended)
        conn_wake(conn);
    else
        conn_read(conn);
}

static void close_stream(struct stream *stream)
{
    struct exchange *exchange = exchange_of(stream);
    struct conn *conn = stream->conn;
    bool whole = exchange->writing == PROGRESS_DONE;

    if (whole && exchange->reusable && can_discard_rest(exchange)) {
        conn_skip(conn, exchange->unread);
        await_request(conn, exchange->in_input);
    } else if (!whole && exchange->writing_by == FRAMING_CLOSE) {
        conn_reset(conn);
    } else if (exchange->reading != PROGRESS_DONE || conn->input.length ||
               (exchange->hop.persistent && !exchange->tunnel && !slots_draining())) {
        /* A client that did not ask to close may have a further request on its way. */
        conn_close_lingering(conn);
    } else {
        conn_close(conn);
    }
}

static const struct stream_ops server_ops = {
    .send_head = send_head,
    .send_body = exchange_send_body,
    .send_end = exchange_send_end,
    .resume = exchange_resume,
    .close = close_stream,
};

static void serve(struct exchange *exchange, struct fault fault)
{
    struct conn *conn = exchange->stream.conn;
    struct http_service *service = service_of(conn);

    exchange->paused = true;
    exchange->reading = PROGRESS_BROKEN;
    if (!fault.code) {
        exchange->reusable = service->keepalive_timeout && !slots_draining();
        exchange->awaiting_continue = exchange->head.expects_continue;
        exchange_begin_reading(exchange, FRAMING_NONE);
    }
    exchange->stream.limits.max_head = service->max_head;
    service->serve(service, &exchange->stream, &exchange->head, fault);
}

/* Ends a connection whose request, if it has begun, nobody has been told of. */
static void abandon(struct conn *conn, void (*end)(struct conn *))
{
    struct exchange *exchange = conn->session;

    if (exchange)
        arena_free(exchange->stream.arena);
    end(conn);
}

static void await_rest_of_head(struct exchange *exchange)
{
    struct conn *conn = exchange->stream.conn;
    const struct chunk *first = &conn->input.first->chunk;

    if (!could_start_request((struct bytes){first->data, MIN(first->length, 32)})) {
        serve(exchange, FAULT(BAD_REQUEST, "it does not start with a method"));
    } else if (conn->input_ended) {
        serve(exchange, FAULT(BAD_REQUEST, "its head ends early"));
    } else {
        chain_shrink(&conn->input);
        conn_read(conn);
    }
}

static void read_head(struct exchange *exchange)
{
    struct conn *conn = exchange->stream.conn;
    struct arena *arena = exchange->stream.arena;

    switch (block_scan(&exchange->scanner, &conn->input, service_of(conn)->max_head)) {
    case BLOCK_WHOLE:
        serve(exchange, parse_request(block_take(&exchange->scanner, &conn->input, arena), arena,
                                      &exchange->head, &exchange->hop));
        break;
    case BLOCK_PARTIAL:
        await_rest_of_head(exchange);
        break;
    case BLOCK_TOO_LONG:
        serve(exchange, exchange->scanner.lines ? FAULT(HEAD_TOO_LARGE, "see max_request_head")
                                                : FAULT(TARGET_TOO_LONG, NULL));
        break;
    case BLOCK_TOO_MANY_LINES:
        serve(exchange, FAULT(HEAD_TOO_LARGE, "it has over 1,000 fields"));
        break;
    }
}

static void read_body(struct exchange *exchange)
{
    struct conn *conn = exchange->stream.conn;
    const char *problem = NULL;
    enum body_outcome outcome =
        conn->input_error ? BODY_TRUNCATED : exchange_read_body(exchange, &problem);

    if (outcome == BODY_MALFORMED)
        exchange_fail(exchange, FAULT(BAD_REQUEST, problem), false);
    else if (outcome == BODY_TRUNCATED && conn->input_error)
        exchange_fail(exchange, FAULT(CLIENT_GONE, conn->input_error), true);
    else if (outcome == BODY_TRUNCATED)
        exchange_fail(exchange, FAULT(BAD_REQUEST, "its body ends early"), false);
    if (exchange->stream.conn) {
        watch_client(exchange);
        exchange_read_on(exchange);
    }
}

/* Some clients end a body with a CR LF too many. */
static void skip_empty_lines(struct chain *input)
{
    char start[2];

    while (input->length >= 2 && *input->first->chunk.data == '\r') {
        chain_peek(input, start, 2);
        if (start[1] != '\n')
            break;
        chain_consume(input, 2);
    }
}

static bool request_has_begun(struct conn *conn)
{
    skip_empty_lines(&conn->input);
    return conn->input.length > 1 || (conn->input.length && *conn->input.first->chunk.data != '\r');
}

/* Returns NULL if the next request has to wait, or will never come. */
static struct exchange *begin_request(struct conn *conn)
{
    if (conn->input_error) {
        conn_abort(conn);
        return NULL;
    }
    if (!request_has_begun(conn)) {
        (conn->input_ended ? conn_close : conn_read)(conn);
        return NULL;
    }
    if (conn->idle) {
        conn_set_idle(conn, false);
        conn_set_deadline(conn, service_of(conn)->head_timeout);
    }
    return conn_has_room(conn) ? exchange_new(conn, arena_new(), &server_ops) : NULL;
}

/* Returns true if a request ended and the connection can take another. */
static bool advance(struct conn *conn)
{
    const struct protocol *self = conn->protocol;
    struct exchange *exchange = conn->session ?: begin_request(conn);

    if (!exchange)
        return false;
    exchange->in_input = true;
    if (exchange->reading == PROGRESS_HEAD)
        read_head(exchange);
    if (exchange->stream.conn && exchange->reading != PROGRESS_HEAD)
        read_body(exchange);
    exchange->in_input = false;
    return conn->protocol == self && !conn->session;
}

static void on_input(struct conn *conn)
{
    for (int i = 0; i < REQUESTS_PER_TURN; i++)
        if (!advance(conn))
            return;
    conn_wake(conn);
}

static void on_drained(struct conn *conn)
{
    struct exchange *exchange = conn->session;

    if (exchange && exchange->reading != PROGRESS_HEAD)
        exchange->stream.events->drained(&exchange->stream);
    else
        conn_wake(conn);
}

static void on_trouble_before_request(struct conn *conn, enum conn_trouble trouble)
{
    struct exchange *exchange = conn->session;

    if (trouble == CONN_READ_TIMEOUT && exchange)
        serve(exchange, FAULT(HEAD_TIMEOUT, NULL));
    else if (trouble != CONN_READ_TIMEOUT && trouble != CONN_DRAIN)
        abandon(conn, conn_abort);
    else if (!exchange)
        (conn->input.length || conn->to_skip ? conn_close_lingering : conn_close)(conn);
}

static void on_trouble(struct conn *conn, enum conn_trouble trouble, int error)
{
    struct exchange *exchange = conn->session;

    if (!exchange || exchange->reading == PROGRESS_HEAD)
        on_trouble_before_request(conn, trouble);
    else if (trouble == CONN_DRAIN)
        exchange->reusable = false;
    else if (trouble == CONN_READ_TIMEOUT)
        exchange_fail(exchange,
                      exchange->tunnel ? FAULT(TUNNEL_TIMEOUT, NULL) : FAULT(BODY_TIMEOUT, NULL),
                      false);
    else if (trouble == CONN_SEND_TIMEOUT)
        exchange_fail(exchange, FAULT(SEND_TIMEOUT, NULL), true);
    else if (trouble == CONN_STOP)
        exchange_fail(exchange, FAULT(STOPPED, NULL), true);
    else
        exchange_fail(exchange, FAULT(CLIENT_GONE, errno_detail(error)), true);
}

static const struct protocol server_protocol = {
    .input = on_input,
    .drained = on_drained,
    .trouble = on_trouble,
};

void http1_serve(struct conn *conn)
{
    conn->protocol = &server_protocol;
}
