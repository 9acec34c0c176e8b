/* The side that faces backends. */
#include "proxy/http/http1/exchange.h"
#include "proxy/http/http1/http1.h"
#include "proxy/net/pool.h"

/*
 * A waiting request always has a timer. Output in flight is timed by its connection. A paused side
 * is paused for such output. Otherwise the client is timed while it owes its body, and the backend
 * from then on.
 */
static void watch_backend(struct exchange *exchange)
{
    exchange_watch(exchange, exchange->writing == PROGRESS_DONE || exchange->awaiting_continue ||
                                 exchange->tunnel || exchange->stream.conn->send_failed);
}

static void fail(struct exchange *exchange, struct fault fault)
{
    exchange->stream.untouched = !exchange->stream.conn->has_sent;
    exchange_fail(exchange, fault, true);
}

static void fail_closed(struct exchange *exchange, const char *detail)
{
    fail(exchange,
         exchange->answered ? FAULT(UPSTREAM_TRUNCATED, detail) : FAULT(UPSTREAM_CLOSED, detail));
}

/* NTLM and Negotiate sign the connection in, not the request. */
static bool signs_connection_in(const struct head *head)
{
    const struct field *credentials = fields_find(&head->fields, FIELD_AUTHORIZATION);

    return credentials && (bytes_begin_nocase(credentials->value, BYTES("NTLM")) ||
                           bytes_begin_nocase(credentials->value, BYTES("Negotiate")));
}

/* Without a length, many servers answer these with 411. */
static bool usually_has_body(const struct head *head)
{
    return head->method_id == METHOD_PUT || bytes_equal(head->method, BYTES("POST")) ||
           bytes_equal(head->method, BYTES("PATCH"));
}

static void send_head(struct stream *stream, const struct head *head)
{
    struct exchange *exchange = exchange_of(stream);
    enum framing framing = FRAMING_NONE;

    if (head->has_body)
        framing = head->length == LENGTH_UNKNOWN ? FRAMING_CHUNKED : FRAMING_LENGTH;
    else if (head->length == LENGTH_UNKNOWN && usually_has_body(head))
        framing = FRAMING_EMPTY;
    exchange->reusable = !signs_connection_in(head);
    exchange->is_head_request = head->method_id == METHOD_HEAD;
    exchange->offers_upgrade = head->upgrade.length > 0;
    exchange->awaiting_continue = head->expects_continue;
    write_request(&stream->conn->output, head, framing);
    exchange_begin_writing(exchange, framing);
    watch_backend(exchange);
}

static bool send_body(struct stream *stream, const struct chunk *chunk)
{
    struct exchange *exchange = exchange_of(stream);

    if (exchange->awaiting_continue) {
        exchange->awaiting_continue = false;
        watch_backend(exchange);
    }
    return exchange_send_body(stream, chunk);
}

static void send_end(struct stream *stream, const struct fields *trailers)
{
    exchange_send_end(stream, trailers);
    watch_backend(exchange_of(stream));
}

static void close_stream(struct stream *stream)
{
    struct exchange *exchange = exchange_of(stream);
    struct conn *conn = stream->conn;

    if (exchange->tunnel && exchange->writing != PROGRESS_DONE)
        conn_reset(conn);
    else if (exchange->reading != PROGRESS_DONE || exchange->writing != PROGRESS_DONE)
        conn_abort(conn);
    else if (exchange->reusable && !conn->input.length && !conn->input_ended &&
             !conn->send_failed && !conn_sending(conn))
        pool_give(conn, exchange->hop.idle_limit);
    else
        conn_close(conn);
}

static const struct stream_ops client_ops = {
    .send_head = send_head,
    .send_body = send_body,
    .send_end = send_end,
    .resume = exchange_resume,
    .close = close_stream,
};

static struct fault take_head(struct exchange *exchange)
{
    struct arena *arena = exchange->stream.arena;
    struct block block = block_take(&exchange->scanner, &exchange->stream.conn->input, arena);
    struct head *head = &exchange->head;
    struct fault fault = parse_response(block, arena, head, &exchange->hop);

    if (fault.code)
        return fault;
    if (head->status == 100 || head->status >= 200)
        exchange->awaiting_continue = false;
    if (status_is_interim(head->status)) {
        exchange->interim_length += block.text.length;
    } else if (head->status != 101) {
        head->has_body &= !exchange->is_head_request;
        exchange_begin_reading(exchange, FRAMING_CLOSE);
    } else if (exchange->offers_upgrade && head->upgrade.length) {
        head->has_body = true;
        exchange_begin_tunnel(exchange);
    } else {
        return FAULT(BAD_RESPONSE, "it switches to a protocol that was not asked for");
    }
    return NO_FAULT;
}

static void await_rest_of_head(struct exchange *exchange)
{
    struct conn *conn = exchange->stream.conn;
    const struct link *first = conn->input.first;

    if (first && !could_start_response((struct bytes){first->chunk.data, first->chunk.length}))
        fail(exchange, FAULT(BAD_RESPONSE, "its first line is not an HTTP/1 status line"));
    else if (conn->input_ended)
        fail_closed(exchange, conn->input_error);
}

/* Returns true if it delivered a head. */
static bool read_head(struct exchange *exchange)
{
    struct stream *stream = &exchange->stream;
    enum block_state state = block_scan(&exchange->scanner, &stream->conn->input,
                                        stream->limits.max_head - exchange->interim_length);
    struct fault fault;

    if (state == BLOCK_PARTIAL) {
        await_rest_of_head(exchange);
        return false;
    }
    if (exchange->interim_length)
        exchange->head = (struct head){.length = LENGTH_UNKNOWN};
    if (state == BLOCK_WHOLE)
        fault = take_head(exchange);
    else
        fault =
            FAULT(RESPONSE_HEAD_TOO_LARGE,
                  state == BLOCK_TOO_LONG ? "see max_response_head" : "it has over 1,000 fields");
    if (fault.code)
        fail(exchange, fault);
    else
        stream->events->head(stream, &exchange->head);
    return !fault.code;
}

static void read_body(struct exchange *exchange)
{
    struct conn *conn = exchange->stream.conn;
    const char *problem;
    enum body_outcome outcome = exchange_read_body(exchange, &problem);

    if (outcome == BODY_MALFORMED)
        fail(exchange, FAULT(BAD_RESPONSE, problem));
    else if (outcome == BODY_TRUNCATED)
        fail_closed(exchange, conn->input_error ?: conn->end_unproven ? "no close_notify" : NULL);
}

static void on_input(struct conn *conn)
{
    struct exchange *exchange = conn->session;

    /* Bytes that come before we have asked, such as a parting 408, answer nothing. */
    if (!conn->has_sent && (conn->input.length || conn->input_ended)) {
        fail_closed(exchange, conn->input_error);
        return;
    }
    exchange->answered |= conn->input.length > 0;
    exchange->in_input = true;
    while (exchange->stream.conn && exchange->reading == PROGRESS_HEAD && read_head(exchange))
        continue;
    if (exchange->stream.conn)
        read_body(exchange);
    exchange->in_input = false;
    if (exchange->stream.conn && exchange->reading == PROGRESS_DONE && conn->send_failed) {
        fail_closed(exchange, conn->input_error); /* nothing is left that could move */
    } else if (exchange->stream.conn) {
        watch_backend(exchange);
        exchange_read_on(exchange);
    }
}

static void on_drained(struct conn *conn)
{
    struct exchange *exchange = conn->session;

    exchange->stream.events->drained(&exchange->stream);
}

static void on_trouble(struct conn *conn, enum conn_trouble trouble, int error)
{
    struct exchange *exchange = conn->session;

    switch (trouble) {
    case CONN_CONNECT_FAILED:
    case CONN_CONNECT_TIMEOUT:
    case CONN_HANDSHAKE_FAILED:
        fail(exchange, connect_fault(conn, trouble, error));
        break;
    case CONN_SEND_FAILED:
        /* A backend that refuses an upload has often said why, and that is still to be read. */
        if (exchange->reading == PROGRESS_DONE)
            fail_closed(exchange, errno_detail(error));
        else
            watch_backend(exchange);
        break;
    case CONN_SEND_TIMEOUT:
        fail(exchange, FAULT(UPSTREAM_SEND_TIMEOUT, NULL));
        break;
    case CONN_READ_TIMEOUT:
        fail(exchange,
             exchange->tunnel ? FAULT(TUNNEL_TIMEOUT, NULL) : FAULT(UPSTREAM_READ_TIMEOUT, NULL));
        break;
    case CONN_DRAIN:
        break;
    case CONN_STOP:
        fail(exchange, FAULT(STOPPED, NULL));
        break;
    }
}

static const struct protocol client_protocol = {
    .input = on_input,
    .drained = on_drained,
    .trouble = on_trouble,
};

static struct stream *open_stream(struct conn *conn, struct arena *arena)
{
    conn->protocol = &client_protocol;
    conn->has_sent = false;
    return &exchange_new(conn, arena, &client_ops)->stream;
}

const struct codec http1_codec = {.alpn = "http/1.1", .open = open_stream};
