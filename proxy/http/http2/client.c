/*
 * The side that faces backends. Requests wait for the backend's SETTINGS, which say how many it
 * takes at once and whether it knows extended CONNECT.
 */
#include "proxy/http/http2/http2.h"
#include "proxy/http/http2/session.h"
#include "proxy/http/http2/websocket.h"
#include "proxy/net/pool.h"
#include "proxy/net/slots.h"

static struct pool *pool_of(const struct session *session)
{
    return session->conn->context;
}

static uint32_t setting(const struct session *session, nghttp2_settings_id id)
{
    return nghttp2_session_get_remote_settings(session->framer, id);
}

static struct field_list list_request(struct lane *lane, bool websocket)
{
    const struct head *head = lane->request;
    struct arena *arena = lane->stream->arena;
    struct field_list list = field_list_new(arena, head);

    field_list_add(&list, BYTES(":method"), websocket ? BYTES("CONNECT") : head->method);
    field_list_add(&list, BYTES(":scheme"), bytes_of(lane->session->conn->transport->scheme));
    field_list_add(&list, BYTES(":authority"), head->authority);
    field_list_add(&list, BYTES(":path"), head->target);
    if (websocket)
        field_list_add(&list, BYTES(":protocol"), BYTES("websocket"));
    field_list_add_head(&list, arena, head, WEBSOCKET_KEY);
    if (head->accepts_trailers)
        field_list_add(&list, BYTES("te"), BYTES("trailers"));
    return list;
}

static void turn_away(struct lane *lane, struct fault fault)
{
    lane->fault = fault;
    lane->stream->untouched = lane->gone = true;
}

static void submit(struct lane *lane)
{
    struct session *session = lane->session;
    bool websocket = websocket_is_offered(lane->request);
    struct field_list list = list_request(lane, websocket);
    int32_t id;

    lane_touch(lane);
    if (websocket && !setting(session, NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL)) {
        turn_away(lane, FAULT(BAD_RESPONSE, "it does not take WebSockets over HTTP/2"));
        return;
    }
    id = nghttp2_submit_request2(session->framer, NULL, list.items, list.count,
                                 lane->request->has_body || websocket ? &lane_body : NULL, lane);
    if (id < 0)
        turn_away(lane, FAULT(UPSTREAM_REFUSED, nghttp2_strerror(id)));
    else
        lane->id = id;
}

static void submit_those_waiting(struct session *session)
{
    size_t room = session->most_streams;

    list_for_each (node, &session->lanes) {
        struct lane *lane = container_of(node, struct lane, node);

        if (lane->gone)
            continue;
        if (room && !session->leaving) {
            room--;
            submit(lane);
        } else {
            turn_away(lane, FAULT(UPSTREAM_REFUSED, "it takes no more streams"));
            lane_touch(lane);
        }
    }
}

static void send_head(struct stream *stream, const struct head *head)
{
    struct lane *lane = lane_of(stream);

    lane->request = head;
    lane->ending = !head->has_body && !websocket_is_offered(head);
    lane->awaiting_continue = head->expects_continue || websocket_is_offered(head);
    lane->send_timeout = lane->session->conn->send_timeout = stream->limits.send_timeout;
    if (lane->session->started)
        submit(lane);
    else
        lane_touch(lane);
}

static void close_stream(struct stream *stream)
{
    struct lane *lane = lane_of(stream);

    lane_detach(lane);
    if (!lane->ending || !lane->peer_ended)
        lane_reset(lane, NGHTTP2_CANCEL);
}

static const struct stream_ops client_ops = {
    .send_head = send_head,
    .send_body = lane_send_body,
    .send_end = lane_send_end,
    .resume = lane_resume,
    .close = close_stream,
};

static void deliver_head(struct lane *lane, struct arrival *arrival)
{
    struct head *head = &arrival->head;

    if (head->status == 100 || head->status >= 200)
        lane->awaiting_continue = false;
    if (head->status / 100 == 2 && websocket_is_offered(lane->request)) {
        websocket_make_answer(lane->request, head, lane->stream->arena);
        head->has_body = lane->tunnel = lane->reading_body = true;
    } else if (head->status >= 200) {
        head->has_body = status_has_body(head->status) && lane->request->method_id != METHOD_HEAD;
        lane_begin_body(lane, head);
        /* The end of a stream that can have no body is only a formality. */
        lane->peer_ended |= !head->has_body && lane->end_sent;
    }
    if (!status_has_body(head->status) && head->status != 304)
        head->length = LENGTH_UNKNOWN;
    head->reason = status_reason(head->status);
    lane->stream->events->head(lane->stream, head);
}

static void cut_off(struct lane *lane, uint32_t error_code)
{
    if (lane->fault.code || !lane->stream)
        return;
    lane->stream->untouched = error_code == NGHTTP2_REFUSED_STREAM && !lane->interim_size;
    lane->fault = (struct fault){
        lane->stream->untouched ? FAULT_UPSTREAM_REFUSED : FAULT_UPSTREAM_RESET,
        nghttp2_http2_strerror(error_code),
    };
}

/* Until it says, a connection is taken to be like the one before it. */
static bool has_room(const struct session *session)
{
    uint32_t most =
        session->settled ? session->most_streams : (pool_of(session)->most_streams ?: MOST_STREAMS);

    return !session->leaving && session->lane_count < most;
}

static bool only_cancelled_remain(const struct session *session)
{
    list_for_each (node, &session->lanes) {
        const struct lane *lane = container_of(node, struct lane, node);

        if (lane->stream || !lane->reset)
            return false;
    }
    return true;
}

static void follow_settings(struct session *session)
{
    session->most_streams = pool_of(session)->most_streams =
        MIN(setting(session, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS), MOST_STREAMS);
    session->leaving |= !session->most_streams;
    if (!session->started)
        submit_those_waiting(session);
    session->started = true;
    /* A request that was cancelled in the queue of a full connection would never leave it. */
    if (session->leaving && session->lane_count && only_cancelled_remain(session) &&
        !nghttp2_session_want_write(session->framer))
        nghttp2_session_terminate_session(session->framer, NGHTTP2_NO_ERROR);
}

/* The connection stays in its pool for as long as it can take another request. */
static void tend(struct session *session)
{
    struct conn *conn = session->conn;

    if (session->settled && !session->dead)
        follow_settings(session);
    session->leaving |= !nghttp2_session_check_request_allowed(session->framer);
    if (!session->lane_count &&
        (session->leaving || slots_draining() || pool_is_overfull(pool_of(session), conn)))
        session_leave(session, NGHTTP2_NO_ERROR);
    pool_list(conn, has_room(session));
    if (!session->settled)
        return; /* the deadline for connecting still runs */
    if (session->lane_count) {
        conn_allow_silence(conn, 0);
    } else if (!conn->idle) {
        conn_set_idle(conn, true);
        conn_set_deadline(conn, pool_of(session)->idle_timeout);
    }
}

static const struct side client_side = {
    .gone = FAULT_UPSTREAM_CLOSED,
    .send_timeout = FAULT_UPSTREAM_SEND_TIMEOUT,
    .read_timeout = FAULT_UPSTREAM_READ_TIMEOUT,
    .deliver_head = deliver_head,
    .cut_off = cut_off,
    .tend = tend,
};

static struct stream *open_stream(struct conn *conn, struct arena *arena)
{
    struct session *session = conn->session ?: session_new(conn, &client_side, MiB);
    struct lane *lane = lane_new(session, arena, &client_ops);

    pool_list(conn, has_room(session));
    return lane->stream;
}

const struct codec http2_codec = {.alpn = "h2", .multiplexes = true, .open = open_stream};
