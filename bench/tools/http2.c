#include <errno.h>
#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <string.h>

#include "bench/tools/dialogue.h"
#include "bench/tools/payload.h"

enum {
    PSEUDO_FIELDS = 4,
    WINDOW = 1 << 30, /* no server waits for the client */
};

struct stream {
    uint64_t asked_at;
    struct answer answer;
};

struct connection {
    nghttp2_session *session;
    struct stream streams[];
};

static nghttp2_session_callbacks *callbacks;
static nghttp2_nv fields[PSEUDO_FIELDS + REQUEST_FIELDS];

static void check(int result)
{
    if (result < 0)
        tool_fail("set up HTTP/2", EINVAL);
}

/* It counts as reset until its last frame has come. */
static void ask(nghttp2_session *session, struct stream *stream, uint64_t now)
{
    *stream = (struct stream){.asked_at = now, .answer.reset = true};
    check(nghttp2_submit_request2(session, NULL, fields, PSEUDO_FIELDS + REQUEST_FIELDS, NULL,
                                  stream));
}

static int on_field(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                    size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                    void *context)
{
    if (strcmp((const char *)name, ":status") != 0)
        return 0;

    struct stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);

    if (stream)
        stream->answer.status_ok = strcmp((const char *)value, "200") == 0;
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *context)
{
    struct stream *stream = nghttp2_session_get_stream_user_data(session, id);

    if (stream) {
        struct answer *answer = &stream->answer;

        answer->body_differs |= !payload_matches(answer->body_size, (const char *)data, size);
        answer->body_size += size;
    }
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct stream *stream = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);

    if (stream && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        stream->answer.reset = false;
    return 0;
}

static int on_stream_closed(nghttp2_session *session, int32_t id, uint32_t error, void *context)
{
    struct dialogue *dialogue = context;
    struct stream *stream = nghttp2_session_get_stream_user_data(session, id);
    uint64_t now = tool_now_ns();

    if (!stream)
        return 0;
    stream->answer.latency_ns = now - stream->asked_at;
    if (dialogue->answered(dialogue, &stream->answer) &&
        nghttp2_session_check_request_allowed(session))
        ask(session, stream, now);
    return 0;
}

static nghttp2_nv field(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value)};
}

/* nghttp2 puts the names in lower case. */
static void prepare(const struct request_shape *shape)
{
    fields[0] = field(":method", "GET");
    fields[1] = field(":scheme", "https");
    fields[2] = field(":authority", REQUEST_HOST);
    fields[3] = field(":path", shape->path);
    for (size_t i = 0; i < REQUEST_FIELDS; i++)
        fields[PSEUDO_FIELDS + i] = field(request_fields[i].name, request_fields[i].value);

    check(nghttp2_session_callbacks_new(&callbacks));
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_field);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
}

/* All that is due shares one TLS record. Returns false if the session has failed or ended. */
static bool send_frames(struct dialogue *dialogue, nghttp2_session *session)
{
    static struct bytes frames;
    const uint8_t *data;
    nghttp2_ssize size;

    frames.size = 0;
    while ((size = nghttp2_session_mem_send2(session, &data)) > 0)
        bytes_append(&frames, data, size);
    if (frames.size > 0)
        link_send(&dialogue->link, frames.data, frames.size);
    return size == 0 && nghttp2_session_want_read(session);
}

static void begin(struct dialogue *dialogue, unsigned requests, uint64_t since)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW},
    };
    struct connection *connection =
        tool_alloc(sizeof(*connection) + requests * sizeof(struct stream));

    dialogue->state = connection;
    check(nghttp2_session_client_new(&connection->session, callbacks, dialogue));
    check(nghttp2_submit_settings(connection->session, 0, settings,
                                  sizeof(settings) / sizeof(*settings)));
    check(nghttp2_session_set_local_window_size(connection->session, 0, 0, WINDOW));
    for (unsigned i = 0; i < requests; i++)
        ask(connection->session, &connection->streams[i], since);
    send_frames(dialogue, connection->session);
}

static bool feed(struct dialogue *dialogue, const char *data, size_t size)
{
    nghttp2_session *session = ((struct connection *)dialogue->state)->session;

    return nghttp2_session_mem_recv2(session, (const uint8_t *)data, size) >= 0 &&
           send_frames(dialogue, session);
}

static void end(struct dialogue *dialogue)
{
    struct connection *connection = dialogue->state;

    nghttp2_session_del(connection->session);
    free(connection);
}

const struct protocol http2_protocol = {"h2", prepare, begin, feed, end};
