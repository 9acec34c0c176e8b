/* One stream, as its user sees it. */
#include "proxy/http/http2/session.h"

/* Whether nghttp2 has, and can still act on, this stream. */
static bool is_live(const struct lane *lane)
{
    return lane->id && !lane->gone;
}

void lane_touch(struct lane *lane)
{
    if (!list_linked(&lane->ready_node))
        list_append(&lane->session->ready, &lane->ready_node);
    session_wake(lane->session);
}

void lane_resume_sending(struct lane *lane)
{
    if (lane->deferred && is_live(lane) && !list_linked(&lane->yield_node)) {
        lane->deferred = false;
        nghttp2_session_resume_data(lane->session->framer, lane->id);
    }
    lane_touch(lane);
}

void lane_reset(struct lane *lane, uint32_t error_code)
{
    if (is_live(lane) && !lane->reset)
        nghttp2_submit_rst_stream(lane->session->framer, 0, lane->id, error_code);
    lane->reset = true;
    lane->gone |= !lane->id;
    lane_touch(lane);
}

void lane_detach(struct lane *lane)
{
    lane->stream->conn = NULL;
    lane->stream = NULL;
    chain_clear(&lane->incoming);
    lane_touch(lane);
}

static bool has_room(const struct lane *lane)
{
    return lane->outgoing.length < CONN_HIGH_WATER && is_live(lane);
}

bool lane_send_body(struct stream *stream, const struct chunk *chunk)
{
    struct lane *lane = lane_of(stream);

    chain_append(&lane->outgoing, chunk);
    lane->awaiting_continue &= lane->session->side->serves;
    lane->congested = !has_room(lane);
    lane_resume_sending(lane);
    return !lane->congested;
}

void lane_send_end(struct stream *stream, const struct fields *trailers)
{
    struct lane *lane = lane_of(stream);

    if (trailers && trailers->count) {
        lane->outgoing_trailers = fields_copy(trailers);
        lane->trailer_count = trailers->count;
    }
    lane->ending = true;
    lane_resume_sending(lane);
}

void lane_resume(struct stream *stream)
{
    lane_of(stream)->paused = false;
    lane_touch(lane_of(stream));
}

/* An end that has come already, with nothing before it, is as good as one on the head. */
void lane_begin_body(struct lane *lane, struct head *head)
{
    head->has_body &= !lane->peer_ended || lane->incoming.length || lane->trailers;
    lane->reading_body = head->has_body;
}

static bool can_deliver(const struct lane *lane)
{
    return lane->stream && lane->reading_body && !lane->paused;
}

static void deliver_body(struct lane *lane)
{
    while (can_deliver(lane) && lane->incoming.length) {
        struct chunk chunk = chain_take(&lane->incoming, SIZE_MAX);

        if (is_live(lane))
            nghttp2_session_consume_stream(lane->session->framer, lane->id, chunk.length);
        lane->awaiting_continue = false;
        lane->paused = !lane->stream->events->body(lane->stream, &chunk);
        chunk_drop(&chunk);
    }
    if (lane->stream && lane->reading_body && lane->peer_ended && !lane->incoming.length &&
        (!lane->paused || !lane->session->side->serves)) {
        lane->reading_body = false;
        lane->stream->events->end(lane->stream, lane->trailers);
    }
}

/* A client that is gone wants nothing more, but what a backend said before it went is passed on. */
static void deliver_fault(struct lane *lane)
{
    struct stream *stream = lane->stream;

    if (!stream || !lane->fault.code ||
        (lane->incoming.length && lane->reading_body && !lane->session->side->serves))
        return;
    lane_detach(lane);
    if (stream->events)
        stream->events->failed(stream, lane->fault);
    else
        arena_free(stream->arena); /* nobody had been told of it */
}

static bool peer_owes_input(const struct lane *lane)
{
    if (lane->peer_ended || (lane->paused && lane->reading_body))
        return false;
    if (lane->session->side->serves)
        return lane->reading_body && !lane->awaiting_continue;
    return lane->id && (lane->ending || lane->awaiting_continue || lane->tunnel);
}

static void watch(struct lane *lane)
{
    const struct stream *stream = lane->stream;
    bool sending =
        is_live(lane) && !lane->end_sent && (lane->outgoing.length || lane->ending || lane->cut);

    if (sending && !lane->timing_send)
        timer_set(&lane->timer, lane->send_timeout);
    lane->timing_send = sending;
    lane->timed_from = timer_now;
    if (sending || (stream && !stream->events))
        return;
    if (stream && peer_owes_input(lane))
        timer_set(&lane->timer,
                  lane->tunnel ? stream->limits.tunnel_timeout : stream->limits.read_timeout);
    else
        timer_pause(&lane->timer);
}

static void free_lane(struct lane *lane)
{
    lane->session->lane_count--;
    list_remove(&lane->node);
    list_remove(&lane->ready_node);
    list_remove(&lane->yield_node);
    timer_remove(&lane->timer);
    chain_clear(&lane->outgoing);
    free(lane->outgoing_trailers);
    free(lane);
}

void lane_run(struct lane *lane)
{
    const struct side *side = lane->session->side;

    /* A request that was reset in the read that brought it never reaches a backend. */
    if (side->serves)
        deliver_fault(lane);
    while (lane->stream && lane->arrived) {
        struct arrival *arrival = lane->arrived;

        lane->arrived = arrival->next;
        side->deliver_head(lane, arrival);
    }
    deliver_body(lane);
    if (lane->stream && lane->congested && has_room(lane)) {
        lane->congested = false;
        lane->stream->events->drained(lane->stream);
    }
    deliver_fault(lane);
    if (!lane->stream && lane->gone)
        free_lane(lane);
    else if (!lane->stream && lane->end_sent && !lane->reset)
        lane_reset(lane, side->serves ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL);
    else
        watch(lane);
}

static bool has_window(const struct lane *lane)
{
    nghttp2_session *framer = lane->session->framer;

    return nghttp2_session_get_stream_remote_window_size(framer, lane->id) > 0 &&
           nghttp2_session_get_remote_window_size(framer) > 0;
}

static void on_timeout(struct timer *timer)
{
    struct lane *lane = container_of(timer, struct lane, timer);
    const struct side *side = lane->session->side;
    struct stream *stream = lane->stream;
    struct fault silence = {lane->tunnel ? FAULT_TUNNEL_TIMEOUT : side->read_timeout};

    if (!stream && !lane->timing_send)
        return; /* its user let go earlier in this turn */
    if (lane->timing_send && has_window(lane)) {
        timer_set(timer, lane->send_timeout); /* it waits for the connection, which is timed too */
    } else if (lane->timing_send || !side->serves) {
        lane->fault = lane->timing_send ? (struct fault){side->send_timeout} : silence;
        lane_reset(lane, NGHTTP2_CANCEL);
        /* A backend that has said nothing at all meanwhile may be gone. */
        lane->session->leaving |= !side->serves && lane->session->heard_at <= lane->timed_from;
    } else if (!stream->events) {
        /* No other frame can pass a block of fields that is left open. */
        nghttp2_session_terminate_session(lane->session->framer, NGHTTP2_ENHANCE_YOUR_CALM);
        session_wake(lane->session);
    } else {
        lane->reading_body = false;
        stream->events->failed(stream, silence);
    }
}

struct lane *lane_new(struct session *session, struct arena *arena, const struct stream_ops *ops)
{
    struct lane_stream *face = arena_make(arena, struct lane_stream);
    struct lane *lane = must(malloc(sizeof *lane));

    *face = (struct lane_stream){{.ops = ops, .arena = arena, .conn = session->conn}, lane};
    *lane = (struct lane){.session = session, .stream = &face->stream, .timer.fire = on_timeout};
    list_append(&session->lanes, &lane->node);
    session->lane_count++;
    return lane;
}
