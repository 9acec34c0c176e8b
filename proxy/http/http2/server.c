/* The side that faces clients. */
#include "proxy/http/http2/http2.h"
#include "proxy/http/http2/session.h"
#include "proxy/http/http2/websocket.h"
#include "proxy/http/uri.h"
#include "proxy/net/slots.h"

/* Each reset may have cost a backend a connection. */
enum {
    RESET_BURST = 1000,
    MS_PER_RESET = 30,
};

static struct http_service *service_of(const struct session *session)
{
    return session->conn->context;
}

/* To an extended CONNECT, any 2xx means that the tunnel is open. */
static unsigned status_to_send(const struct lane *lane, unsigned status)
{
    if (status == 101)
        return 200;
    return lane->request->upgrade.length && status / 100 == 2 ? 502 : status;
}

static void send_head(struct stream *stream, const struct head *head)
{
    struct lane *lane = lane_of(stream);
    struct field_list list = field_list_new(stream->arena, head);
    nghttp2_session *framer = lane->session->framer;

    field_list_add(&list, BYTES(":status"),
                   arena_number(stream->arena, status_to_send(lane, head->status)));
    field_list_add_head(&list, stream->arena, head, WEBSOCKET_ACCEPT);
    lane->awaiting_continue &= status_is_interim(head->status) && head->status != 100;
    lane_touch(lane);
    if (lane->gone)
        return;
    if (status_is_interim(head->status)) {
        nghttp2_submit_headers(framer, 0, lane->id, NULL, list.items, list.count, NULL);
        return;
    }
    nghttp2_submit_response2(framer, lane->id, list.items, list.count,
                             head->has_body ? &lane_body : NULL);
    lane->head_sent = true;
    lane->ending = !head->has_body;
    lane->send_timeout = stream->limits.send_timeout;
    if (head->status == 101)
        lane->tunnel = lane->reading_body = true;
}

static void close_stream(struct stream *stream)
{
    struct lane *lane = lane_of(stream);

    lane_detach(lane);
    if (!lane->head_sent) {
        lane_reset(lane, NGHTTP2_INTERNAL_ERROR);
    } else if (!lane->ending) {
        lane->cut = true;
        lane_resume_sending(lane);
    }
}

static const struct stream_ops server_ops = {
    .send_head = send_head,
    .send_body = lane_send_body,
    .send_end = lane_send_end,
    .resume = lane_resume,
    .close = close_stream,
};

static struct lane *open_lane(struct session *session, int32_t id)
{
    struct lane *lane = lane_new(session, arena_new(), &server_ops);

    lane->id = id;
    lane->paused = true;
    lane->stream->limits.max_head = service_of(session)->max_head;
    nghttp2_session_set_stream_user_data(session->framer, id, lane);
    timer_set(&lane->timer, service_of(session)->head_timeout);
    session->has_served = true;
    conn_set_idle(session->conn, false);
    /* nghttp2 goes on taking streams until GOAWAY has left, which a client can prevent. */
    if (session->said_goaway) {
        lane->fault = FAULT(CLIENT_GONE, NULL);
        lane_reset(lane, NGHTTP2_REFUSED_STREAM);
    }
    return lane;
}

static bool is_safe_target(const struct head *head)
{
    if (head->method_id == METHOD_OPTIONS && bytes_equal(head->target, BYTES("*")))
        return true;
    /* nghttp2 has ruled out spaces and control bytes, but checks the slash only for http URLs. */
    return bytes_begin(head->target, BYTES("/"));
}

static struct fault read_request(struct lane *lane, struct arrival *arrival)
{
    struct head *head = &arrival->head;

    head->version = BYTES("HTTP/2.0");
    head->method_id = method_identify(head->method);
    if (!head->authority.length)
        head->authority = arrival->host;
    if (arrival->too_large)
        return FAULT(HEAD_TOO_LARGE, "see max_request_head");
    if (arrival->host.data && !bytes_equal_nocase(arrival->host, head->authority))
        return FAULT(BAD_REQUEST, "Host differs from :authority");
    if (!authority_valid(head->authority))
        return FAULT(BAD_REQUEST, ":authority is not a valid host and port");
    if (head->method_id == METHOD_CONNECT && !bytes_equal(arrival->protocol, BYTES("websocket")))
        return FAULT(METHOD_REFUSED, NULL);
    if (!is_safe_target(head))
        return FAULT(BAD_REQUEST, ":path is not a path");
    arrival_join_cookies(arrival, lane->stream->arena);
    head->has_body = true;
    if (head->method_id == METHOD_CONNECT)
        websocket_make_offer(head, lane->stream->arena);
    lane_begin_body(lane, head);
    lane->awaiting_continue = head->expects_continue = head_expects_continue(head);
    return NO_FAULT;
}

static void deliver_head(struct lane *lane, struct arrival *arrival)
{
    struct http_service *service = service_of(lane->session);
    struct fault fault = read_request(lane, arrival);

    lane->request = &arrival->head;
    service->serve(service, lane->stream, &arrival->head, fault);
}

static void cut_off(struct lane *lane, uint32_t error_code)
{
    struct session *session = lane->session;

    if (!lane->fault.code)
        lane->fault = FAULT(CLIENT_GONE, nghttp2_http2_strerror(error_code));
    if (lane->end_sent)
        return;
    session->resets_paid_until = MAX(session->resets_paid_until, timer_now) + MS_PER_RESET;
    if (session->resets_paid_until > timer_now + RESET_BURST * MS_PER_RESET)
        session_leave(session, NGHTTP2_ENHANCE_YOUR_CALM);
}

static void tend(struct session *session)
{
    const struct http_service *service = service_of(session);
    struct conn *conn = session->conn;

    if (slots_draining() || (session->has_served && !service->keepalive_timeout))
        session_leave(session, NGHTTP2_NO_ERROR);
    if (session->lane_count) {
        conn_allow_silence(conn, 0);
    } else if (!conn->idle && session->has_served) {
        conn_set_idle(conn, true);
        conn_set_deadline(conn, service->keepalive_timeout);
    }
}

static const struct side server_side = {
    .serves = true,
    .gone = FAULT_CLIENT_GONE,
    .send_timeout = FAULT_SEND_TIMEOUT,
    .read_timeout = FAULT_BODY_TIMEOUT,
    .open = open_lane,
    .deliver_head = deliver_head,
    .cut_off = cut_off,
    .tend = tend,
};

void http2_serve(struct conn *conn)
{
    session_new(conn, &server_side, ((const struct http_service *)conn->context)->max_head);
}
