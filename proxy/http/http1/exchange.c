#include "proxy/http/http1/exchange.h"

struct exchange *exchange_new(struct conn *conn, struct arena *arena, const struct stream_ops *ops)
{
    struct exchange *exchange = arena_make(arena, struct exchange);

    *exchange = (struct exchange){
        .stream = {.ops = ops,
                   .arena = arena,
                   .conn = conn,
                   .takes_pipes = conn->transport->splices},
        .head.length = LENGTH_UNKNOWN,
    };
    conn->session = exchange;
    return exchange;
}

void exchange_begin_reading(struct exchange *exchange, enum framing otherwise)
{
    const struct head *head = &exchange->head;

    exchange->reading = head->has_body ? PROGRESS_BODY : PROGRESS_DONE;
    if (!head->has_body) {
        exchange->reading_by = FRAMING_NONE;
    } else if (exchange->hop.chunked) {
        exchange->reading_by = FRAMING_CHUNKED;
    } else {
        exchange->reading_by = head->length == LENGTH_UNKNOWN ? otherwise : FRAMING_LENGTH;
        exchange->unread = (uint64_t)head->length;
    }
    exchange->reusable &= exchange->hop.persistent && exchange->reading_by != FRAMING_CLOSE;
}

void exchange_begin_writing(struct exchange *exchange, enum framing framing)
{
    exchange->writing = framing <= FRAMING_EMPTY ? PROGRESS_DONE : PROGRESS_BODY;
    exchange->writing_by = framing;
    exchange->stream.conn->send_timeout = exchange->stream.limits.send_timeout;
    conn_flush(exchange->stream.conn);
}

void exchange_begin_tunnel(struct exchange *exchange)
{
    exchange->tunnel = true;
    exchange->reusable = false;
    exchange->reading = PROGRESS_BODY;
    exchange->reading_by = FRAMING_CLOSE;
    exchange->unread = UINT64_MAX;
    exchange_begin_writing(exchange, FRAMING_CLOSE);
}

static void end_body(struct exchange *exchange, const struct fields *trailers)
{
    exchange->reading = PROGRESS_DONE;
    exchange->stream.events->end(&exchange->stream, trailers);
}

static void deliver_data(struct exchange *exchange, struct chain *input)
{
    struct chunk chunk = chain_take(input, exchange->unread);

    exchange->unread -= chunk.length;
    exchange->awaiting_continue = false;
    exchange->paused = !exchange->stream.events->body(&exchange->stream, &chunk);
    chunk_drop(&chunk);
    if (exchange->stream.conn && !exchange->unread && exchange->reading_by == FRAMING_LENGTH)
        end_body(exchange, NULL);
}

static const char *read_chunk_framing(struct exchange *exchange, struct chain *input)
{
    const struct chunk *first = &input->first->chunk;
    struct bytes bytes = {first->data, first->length};

    chain_consume(input, chunked_read(&exchange->chunked, bytes, &exchange->unread));
    return exchange->chunked.state == CHUNKED_BROKEN ? "a chunk's framing is invalid" : NULL;
}

static const char *read_trailers(struct exchange *exchange, struct chain *input)
{
    struct arena *arena = exchange->stream.arena;
    enum block_state state =
        block_scan(&exchange->scanner, input, exchange->stream.limits.max_head);
    struct fields *trailers;
    const char *problem;

    if (state != BLOCK_WHOLE)
        return state == BLOCK_PARTIAL ? NULL : "its trailers are too large";
    trailers = arena_make(arena, struct fields);
    problem = parse_trailers(block_take(&exchange->scanner, input, arena), arena, &exchange->hop,
                             trailers);
    if (!problem)
        end_body(exchange, trailers->count ? trailers : NULL);
    return problem;
}

static bool can_deliver(const struct exchange *exchange)
{
    return exchange->stream.conn && exchange->reading == PROGRESS_BODY && !exchange->paused;
}

enum body_outcome exchange_read_body(struct exchange *exchange, const char **problem)
{
    struct conn *conn = exchange->stream.conn;

    *problem = NULL;
    while (can_deliver(exchange) && conn->input.length > exchange->scanner.scanned) {
        if (exchange->unread)
            deliver_data(exchange, &conn->input);
        else if (exchange->chunked.state == CHUNKED_TRAILERS)
            *problem = read_trailers(exchange, &conn->input);
        else
            *problem = read_chunk_framing(exchange, &conn->input);
        if (*problem)
            return BODY_MALFORMED;
    }
    if (!can_deliver(exchange) || !conn->input_ended)
        return BODY_FINE;
    if (exchange->reading_by != FRAMING_CLOSE || conn->input_error || conn->end_unproven)
        return BODY_TRUNCATED;
    end_body(exchange, NULL);
    return BODY_FINE;
}

/* With nothing owed it still reads, to hear of a reset. A pause, or bytes not taken, stop it. */
void exchange_read_on(struct exchange *exchange)
{
    struct conn *conn = exchange->stream.conn;

    if (conn->input.length > exchange->scanner.scanned ||
        (exchange->paused && exchange->reading == PROGRESS_BODY))
        return;
    if (exchange->stream.wants_pipes && exchange->reading == PROGRESS_BODY &&
        exchange->reading_by != FRAMING_CLOSE)
        conn_read_body(conn, exchange->unread);
    else
        conn_read(conn);
}

void exchange_watch(struct exchange *exchange, bool owes)
{
    const struct stream_limits *limits = &exchange->stream.limits;
    uint32_t timeout = exchange->tunnel ? limits->tunnel_timeout : limits->read_timeout;
    bool ready = exchange->reading < PROGRESS_DONE && !exchange->paused;

    conn_allow_silence(exchange->stream.conn, owes && ready ? timeout : 0);
}

void exchange_fail(struct exchange *exchange, struct fault fault, bool drop)
{
    struct stream *stream = &exchange->stream;

    exchange->reading = PROGRESS_BROKEN;
    exchange->reusable = false;
    if (drop) {
        stream->conn->socket.reset = exchange->writing_by == FRAMING_CLOSE;
        conn_abort(stream->conn);
        stream->conn = NULL;
    }
    stream->events->failed(stream, fault);
}

bool exchange_send_body(struct stream *stream, const struct chunk *chunk)
{
    struct exchange *exchange = exchange_of(stream);

    assert(exchange->writing == PROGRESS_BODY);
    if (exchange->writing_by != FRAMING_CHUNKED)
        chain_append(&stream->conn->output, chunk);
    else if (chunk->length)
        write_chunk(&stream->conn->output, chunk);
    conn_flush(stream->conn);
    return conn_has_room(stream->conn);
}

void exchange_send_end(struct stream *stream, const struct fields *trailers)
{
    struct exchange *exchange = exchange_of(stream);

    assert(exchange->writing == PROGRESS_BODY);
    exchange->writing = PROGRESS_DONE;
    if (exchange->writing_by == FRAMING_CLOSE) {
        conn_shutdown(stream->conn);
    } else if (exchange->writing_by == FRAMING_CHUNKED) {
        write_last_chunk(&stream->conn->output, trailers);
        conn_flush(stream->conn);
    }
}

void exchange_resume(struct stream *stream)
{
    struct exchange *exchange = exchange_of(stream);

    if (exchange->paused && !exchange->in_input)
        conn_wake(stream->conn);
    exchange->paused = false;
    exchange->resumed = true;
}
