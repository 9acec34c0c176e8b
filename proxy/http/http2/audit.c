/*
 * Errors of RFC 9113 that nghttp2 lets pass, because it forgets a stream once it is closed and no
 * longer reads PRIORITY. Only what is certain is reported: frames may still be on their way to a
 * stream that we reset.
 */
#include "proxy/common/cursor.h"
#include "proxy/http/http2/session.h"

enum { STREAM_ID_MASK = 0x7fffffff };

static void note_ended(struct audit *audit, uint32_t id)
{
    audit->ended[audit->ends++ % ARRAY_LENGTH(audit->ended)] = id;
}

static bool has_ended(const struct audit *audit, uint32_t id)
{
    for (size_t i = 0; id <= audit->last_id && i < ARRAY_LENGTH(audit->ended); i++)
        if (audit->ended[i] == id)
            return true;
    return false;
}

static uint32_t audit_message_frame(struct session *session, const nghttp2_frame_hd *frame)
{
    struct audit *audit = &session->audit;
    uint32_t id = (uint32_t)frame->stream_id;

    if (has_ended(audit, id))
        return NGHTTP2_STREAM_CLOSED;
    if (frame->type == NGHTTP2_HEADERS && id > audit->skipped_above && id < audit->skipped_below)
        return NGHTTP2_PROTOCOL_ERROR;
    if (frame->type == NGHTTP2_HEADERS && id > audit->last_id) {
        if (id > audit->last_id + 2) {
            audit->skipped_above = audit->last_id;
            audit->skipped_below = id;
        }
        audit->last_id = id;
    }
    if (frame->flags & NGHTTP2_FLAG_END_STREAM)
        note_ended(audit, id);
    return NGHTTP2_NO_ERROR;
}

/* It is an error of that stream alone, and nghttp2 would end the connection. */
static bool overflows_window(struct session *session, int32_t id, uint32_t increment)
{
    int32_t window = nghttp2_session_get_stream_remote_window_size(session->framer, id);

    if (window <= 0 || increment <= (uint32_t)(NGHTTP2_MAX_WINDOW_SIZE - window))
        return false;
    nghttp2_submit_rst_stream(session->framer, 0, id, NGHTTP2_FLOW_CONTROL_ERROR);
    return true;
}

enum audit_verdict audit_frame(struct session *session, const struct chain *input, size_t *size)
{
    char start[FRAME_HEADER_LENGTH + 4];
    struct cursor cursor = {{start, MIN(input->length, sizeof start)}};
    uint32_t error = NGHTTP2_NO_ERROR, first_word;
    nghttp2_frame_hd frame;

    chain_peek(input, start, cursor.rest.length);
    frame.length = cursor_number(&cursor, 3);
    frame.type = (uint8_t)cursor_number(&cursor, 1);
    frame.flags = (uint8_t)cursor_number(&cursor, 1);
    frame.stream_id = (int32_t)(cursor_number(&cursor, 4) & STREAM_ID_MASK);
    first_word = cursor_number(&cursor, MIN(frame.length, 4)) & STREAM_ID_MASK;
    if (cursor.failed)
        return AUDIT_WAIT;
    *size = FRAME_HEADER_LENGTH + frame.length;
    if (frame.type == NGHTTP2_PRIORITY &&
        (!frame.stream_id || first_word == (uint32_t)frame.stream_id))
        error = NGHTTP2_PROTOCOL_ERROR;
    else if (!frame.stream_id)
        return AUDIT_PASS;
    else if (frame.type == NGHTTP2_HEADERS || frame.type == NGHTTP2_DATA)
        error = audit_message_frame(session, &frame);
    else if (frame.type == NGHTTP2_RST_STREAM)
        note_ended(&session->audit, (uint32_t)frame.stream_id);
    else if (frame.type == NGHTTP2_WINDOW_UPDATE && frame.length == 4 &&
             overflows_window(session, frame.stream_id, first_word))
        return AUDIT_DROP;
    if (error)
        nghttp2_session_terminate_session(session->framer, error);
    return AUDIT_PASS;
}
