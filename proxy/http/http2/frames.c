/* nghttp2's callbacks. */
#include "proxy/http/http2/session.h"

enum {
    /* nghttp2 serves the oldest stream for as long as it has data, so turns are taken here. */
    TURN_BYTES = 64 * KiB,
};

static struct lane *find_lane(nghttp2_session *framer, int32_t id)
{
    return nghttp2_session_get_stream_user_data(framer, id);
}

static int on_begin_headers(nghttp2_session *framer, const nghttp2_frame *frame, void *context)
{
    struct session *session = context;
    struct lane *lane = frame->headers.cat == NGHTTP2_HCAT_REQUEST
                            ? session->side->open(session, frame->hd.stream_id)
                            : find_lane(framer, frame->hd.stream_id);

    if (lane && lane->stream) {
        lane->arriving = arena_make(lane->stream->arena, struct arrival);
        *lane->arriving = (struct arrival){
            .head.length = LENGTH_UNKNOWN,
            .size = lane->head_arrived ? 0 : lane->interim_size,
        };
    }
    return 0;
}

static int on_header(nghttp2_session *framer, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    struct lane *lane = find_lane(framer, frame->hd.stream_id);

    if (lane && lane->stream)
        arrival_add(
            lane->arriving, lane->stream->arena, (struct bytes){(const char *)name, name_length},
            (struct bytes){(const char *)value, value_length}, lane->stream->limits.max_head);
    return 0;
}

/* Without this, nghttp2 would drop some bad fields in silence. */
static int on_invalid_header(nghttp2_session *framer, const nghttp2_frame *frame,
                             const uint8_t *name, size_t name_length, const uint8_t *value,
                             size_t value_length, uint8_t flags, void *context)
{
    nghttp2_submit_rst_stream(framer, 0, frame->hd.stream_id, NGHTTP2_PROTOCOL_ERROR);
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static void queue_head(struct lane *lane, struct arrival *arrival)
{
    struct arrival **place = &lane->arrived;

    while (*place)
        place = &(*place)->next;
    *place = arrival;
    lane->head_arrived = lane->session->side->serves || arrival->head.status >= 200;
    lane->interim_size = arrival->size;
}

static void note_fields(struct lane *lane)
{
    struct arrival *arrival = lane->arriving;

    if (!lane->head_arrived && (lane->session->side->serves || !arrival->too_large)) {
        queue_head(lane, arrival);
    } else if (arrival->too_large) {
        lane->fault = lane->session->side->serves
                          ? FAULT(HEAD_TOO_LARGE, "see max_request_head")
                          : FAULT(RESPONSE_HEAD_TOO_LARGE, "see max_response_head");
        lane_reset(lane, NGHTTP2_CANCEL);
    } else if (arrival->head.fields.count) {
        lane->trailers = &arrival->head.fields;
    }
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
}

static int on_frame(nghttp2_session *framer, const nghttp2_frame *frame, void *context)
{
    struct lane *lane = find_lane(framer, frame->hd.stream_id);
    struct session *session = context;

    session->settled |= frame->hd.type == NGHTTP2_SETTINGS;
    session->leaving |= frame->hd.type == NGHTTP2_GOAWAY;
    if (!lane || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    if (frame->hd.type == NGHTTP2_HEADERS && lane->stream)
        note_fields(lane);
    lane->peer_ended |= ends_stream(frame) && !lane->fault.code;
    lane_touch(lane);
    return 0;
}

static int on_data(nghttp2_session *framer, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t length, void *context)
{
    struct lane *lane = find_lane(framer, id);
    struct session *session = context;
    struct chunk chunk = {.length = length, .data = (const char *)data};

    nghttp2_session_consume_connection(framer, length);
    if (!lane || !lane->stream)
        return 0;
    /* What has to wait is copied, or a few bytes could pin each buffer that they came in. */
    chunk.buffer = lane->paused && lane->reading_body ? NULL : session->feeding->buffer;
    chain_append(&lane->incoming, &chunk);
    lane_touch(lane);
    return 0;
}

static int on_frame_sent(nghttp2_session *framer, const nghttp2_frame *frame, void *context)
{
    struct lane *lane = ends_stream(frame) ? find_lane(framer, frame->hd.stream_id) : NULL;

    if (lane) {
        lane->end_sent = true;
        lane_touch(lane);
    }
    return 0;
}

/* Fields too large to send, say. The stream would otherwise wait for ever. */
static int on_frame_not_sent(nghttp2_session *framer, const nghttp2_frame *frame, int error,
                             void *context)
{
    if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat != NGHTTP2_HCAT_REQUEST &&
        find_lane(framer, frame->hd.stream_id))
        nghttp2_submit_rst_stream(framer, 0, frame->hd.stream_id, NGHTTP2_INTERNAL_ERROR);
    return 0;
}

static int on_stream_closed(nghttp2_session *framer, int32_t id, uint32_t error_code, void *context)
{
    struct lane *lane = find_lane(framer, id);

    if (!lane)
        return 0;
    lane->gone = true;
    if (!lane->peer_ended || !lane->end_sent)
        lane->session->side->cut_off(lane, error_code);
    lane_touch(lane);
    return 0;
}

static nghttp2_ssize write_frames(nghttp2_session *framer, const uint8_t *data, size_t length,
                                  int flags, void *context)
{
    struct conn *conn = ((struct session *)context)->conn;

    if (!conn_has_room(conn))
        return NGHTTP2_ERR_WOULDBLOCK;
    chain_write(&conn->output, (const char *)data, length);
    return (nghttp2_ssize)length;
}

static nghttp2_ssize offer_body(nghttp2_session *framer, int32_t id, uint8_t *unused, size_t room,
                                uint32_t *flags, nghttp2_data_source *source, void *context)
{
    struct lane *lane = find_lane(framer, id);
    size_t length = MIN(room, lane->outgoing.length);

    if (!length && lane->cut)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    lane->deferred = length ? lane->turn_spent >= TURN_BYTES : !lane->ending;
    if (lane->deferred && length && !list_linked(&lane->yield_node))
        list_append(&lane->session->yielded, &lane->yield_node);
    if (lane->deferred)
        return NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (lane->ending && length == lane->outgoing.length) {
        *flags |= NGHTTP2_DATA_FLAG_EOF;
        if (lane->trailer_count &&
            nghttp2_submit_trailer(framer, id, lane->outgoing_trailers, lane->trailer_count) == 0)
            *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    }
    return (nghttp2_ssize)length;
}

const nghttp2_data_provider2 lane_body = {.read_callback = offer_body};

static int write_body(nghttp2_session *framer, nghttp2_frame *frame, const uint8_t *header,
                      size_t length, nghttp2_data_source *source, void *context)
{
    struct lane *lane = find_lane(framer, frame->hd.stream_id);
    struct conn *conn = lane->session->conn;

    chain_write(&conn->output, (const char *)header, FRAME_HEADER_LENGTH);
    lane->turn_spent += length;
    lane->timing_send = false;
    while (length) {
        struct chunk chunk = chain_take(&lane->outgoing, length);

        chain_append(&conn->output, &chunk);
        length -= chunk.length;
        chunk_drop(&chunk);
    }
    lane_touch(lane);
    return conn_has_room(conn) ? 0 : NGHTTP2_ERR_PAUSE;
}

void frames_set_callbacks(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_invalid_header_callback(callbacks, on_invalid_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks, on_frame_not_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    nghttp2_session_callbacks_set_send_callback2(callbacks, write_frames);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, write_body);
}
