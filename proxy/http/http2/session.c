/* One connection: feeds nghttp2, runs the lanes that are ready, and writes what comes of it. */
#include "proxy/http/http2/session.h"

enum {
    FRAME_SIZE = 16 * KiB,
    /* Memory is bounded by the streams' windows, so this only has to stay out of their way. */
    CONNECTION_WINDOW = 16 * MiB,
    MOST_QUEUED_FRAMES = 2000,
    LARGEST_SENT_HEAD = 2 * MiB,
};

void session_wake(struct session *session)
{
    if (!session->in_input)
        conn_wake(session->conn);
}

void session_leave(struct session *session, uint32_t error_code)
{
    if (!session->dead && !session->said_goaway)
        nghttp2_submit_goaway(session->framer, 0,
                              nghttp2_session_get_last_proc_stream_id(session->framer), error_code,
                              NULL, 0);
    session->leaving = session->said_goaway = true;
    session_wake(session);
}

static void die(struct session *session, struct fault fault)
{
    session->dead = session->leaving = true;
    list_for_each (node, &session->lanes) {
        struct lane *lane = container_of(node, struct lane, node);

        if (!lane->gone && !lane->fault.code) {
            lane->fault = fault;
            if (fault.code == FAULT_UPSTREAM_CLOSED && lane->interim_size)
                lane->fault.code = FAULT_UPSTREAM_TRUNCATED;
            if (lane->stream)
                lane->stream->untouched = !lane->id;
        }
        lane->gone = true;
        lane_touch(lane);
    }
    session_wake(session);
}

static void die_of(struct session *session, const char *detail)
{
    die(session, (struct fault){session->side->gone, detail});
}

static bool has_audited_input(struct session *session)
{
    struct chain *input = &session->conn->input;

    while (input->length && !session->audited) {
        size_t size;
        enum audit_verdict verdict = audit_frame(session, input, &size);

        if (verdict == AUDIT_WAIT)
            return false;
        if (verdict == AUDIT_DROP)
            chain_consume(input, size);
        else
            session->audited = size;
    }
    return input->length > 0;
}

static void receive(struct session *session)
{
    struct conn *conn = session->conn;

    while (!session->dead && has_audited_input(session)) {
        struct chunk chunk = chain_take(&conn->input, session->audited);
        nghttp2_ssize result;

        session->audited -= chunk.length;
        session->heard_at = timer_now;
        session->feeding = &chunk;
        result =
            nghttp2_session_mem_recv2(session->framer, (const uint8_t *)chunk.data, chunk.length);
        chunk_drop(&chunk);
        if (result < 0)
            die_of(session, nghttp2_strerror((int)result));
        else if (nghttp2_session_get_outbound_queue_size(session->framer) > MOST_QUEUED_FRAMES)
            die_of(session, "it does not read what it asks for");
    }
    if (session->dead)
        chain_clear(&conn->input);
    else if (conn->input_ended)
        die_of(session, conn->input_error);
}

/* Returns false if no lane was waiting for one. */
static bool start_next_round(struct session *session)
{
    bool any = !list_empty(&session->yielded);
    struct list *node;

    while ((node = list_shift(&session->yielded))) {
        struct lane *lane = container_of(node, struct lane, yield_node);

        lane->turn_spent = 0;
        lane_resume_sending(lane);
    }
    return any;
}

static void transmit(struct session *session)
{
    nghttp2_session *framer = session->framer;
    struct conn *conn = session->conn;
    int result;

    do
        result = conn_has_room(conn) ? nghttp2_session_send(framer) : 0;
    while (!result && conn_has_room(conn) && start_next_round(session));
    if (conn->output.length)
        conn_flush(conn);
    if (result)
        die_of(session, nghttp2_strerror(result));
    else if (!nghttp2_session_want_read(framer) && !nghttp2_session_want_write(framer))
        die_of(session, "an HTTP/2 error ended the connection");
}

static void run_ready_lanes(struct session *session)
{
    struct list *node;

    while ((node = list_shift(&session->ready)))
        lane_run(container_of(node, struct lane, ready_node));
}

static void end(struct session *session)
{
    struct conn *conn = session->conn;
    bool peer_may_be_sending = session->side->serves && !session->was_idle && !conn->input_ended;

    if (session->aborted)
        conn_abort(conn);
    else
        (peer_may_be_sending ? conn_close_lingering : conn_close)(conn);
    nghttp2_session_del(session->framer);
    free(session);
}

static void on_input(struct conn *conn)
{
    struct session *session = conn->session;

    session->in_input = true;
    receive(session);
    do {
        /* First, so that a request that is tried again does not come back to a dead connection. */
        session->side->tend(session);
        run_ready_lanes(session);
        session->side->tend(session);
        if (!session->dead)
            transmit(session);
    } while (!list_empty(&session->ready));
    if (session->dead)
        session->side->tend(session);
    session->in_input = false;
    if (!session->dead)
        conn_read(conn);
    else if (!session->lane_count)
        end(session);
}

static void give_up(struct session *session, enum fault_code code, const char *detail)
{
    session->aborted = true;
    die(session, (struct fault){code, detail});
}

static void wind_down(struct session *session)
{
    session->was_idle = !session->lane_count;
    if (session->was_idle || session->side->serves)
        session_leave(session, NGHTTP2_NO_ERROR);
    session->leaving = true;
}

static void drop_undelivered(struct session *session)
{
    list_for_each (node, &session->lanes) {
        struct lane *lane = container_of(node, struct lane, node);

        chain_clear(&lane->incoming);
        lane->peer_ended = false;
        lane->fault = FAULT(STOPPED, NULL);
    }
}

static void on_trouble(struct conn *conn, enum conn_trouble trouble, int error)
{
    struct session *session = conn->session;

    switch (trouble) {
    case CONN_SEND_FAILED:
        /* A backend's last words are still to be read, and its end will follow. */
        if (session->side->serves)
            give_up(session, FAULT_CLIENT_GONE, errno_detail(error));
        break;
    case CONN_SEND_TIMEOUT:
        give_up(session, session->side->send_timeout, NULL);
        break;
    case CONN_READ_TIMEOUT:
        if (session->settled || session->side->serves)
            wind_down(session);
        else
            give_up(session, FAULT_CONNECT_TIMEOUT, "it sent no HTTP/2 SETTINGS");
        break;
    case CONN_DRAIN:
        wind_down(session);
        break;
    case CONN_STOP:
        drop_undelivered(session);
        give_up(session, FAULT_STOPPED, NULL);
        break;
    default:
        session->aborted = true;
        die(session, connect_fault(conn, trouble, error));
    }
    /* At once, or the connection could be given another request, or be left over at a stop. */
    if (!session->in_input)
        on_input(conn);
}

static const struct protocol http2_protocol = {
    .input = on_input,
    .drained = conn_wake,
    .trouble = on_trouble,
};

static nghttp2_session *framer_new(struct session *session, uint64_t max_head)
{
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_session *framer = NULL;
    nghttp2_option *options = NULL;
    nghttp2_mem memory = framer_memory();

    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_option_new(&options);
    frames_set_callbacks(must(callbacks));
    nghttp2_option_set_no_auto_window_update(must(options), true);
    /* Resets that cost anything are counted in server.c, our own among them. */
    nghttp2_option_set_stream_reset_rate_limit(options, 100000, 10000);
    nghttp2_option_set_max_continuations(options, 2 * max_head / FRAME_SIZE + 8);
    nghttp2_option_set_max_send_header_block_length(options, LARGEST_SENT_HEAD);
    (session->side->serves ? nghttp2_session_server_new3 : nghttp2_session_client_new3)(
        &framer, callbacks, session, options, &memory);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return must(framer);
}

static void introduce(struct session *session)
{
    bool serves = session->side->serves;
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW},
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
        {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, true},
        {serves ? NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL : NGHTTP2_SETTINGS_ENABLE_PUSH, serves},
    };

    nghttp2_submit_settings(session->framer, 0, settings, ARRAY_LENGTH(settings));
    nghttp2_session_set_local_window_size(session->framer, 0, 0, CONNECTION_WINDOW);
}

struct session *session_new(struct conn *conn, const struct side *side, uint64_t max_head)
{
    struct session *session = must(calloc(1, sizeof *session));

    session->conn = conn;
    session->side = side;
    session->audited = side->serves ? NGHTTP2_CLIENT_MAGIC_LEN : SIZE_MAX;
    list_init(&session->lanes);
    list_init(&session->ready);
    list_init(&session->yielded);
    session->framer = framer_new(session, max_head);
    introduce(session);
    conn->session = session;
    conn->protocol = &http2_protocol;
    return session;
}
