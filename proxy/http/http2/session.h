/*
 * What the two sides of HTTP/2 share. nghttp2's callbacks only take notes in a lane and mark it
 * ready; users hear of it afterwards, when they are free to do anything.
 */
#pragma once

#define NGHTTP2_NO_SSIZE_T
#include <nghttp2/nghttp2.h>

#include "proxy/http/stream.h"

enum {
    FRAME_HEADER_LENGTH = 9,
    MOST_STREAMS = 128,
    STREAM_WINDOW = 256 * KiB,
};

struct lane;
struct session;

/* A block of fields that has arrived, or is arriving. */
struct arrival {
    struct head head;
    struct bytes protocol, host;
    size_t size;
    bool too_large;
    struct arrival *next;
};

/* Where the sides differ. */
struct side {
    bool serves;
    enum fault_code gone, send_timeout, read_timeout;
    /* Returns the lane for a new stream of the peer's. */
    struct lane *(*open)(struct session *session, int32_t id);
    void (*deliver_head)(struct lane *lane, struct arrival *arrival);
    /* nghttp2 has closed a stream before both of its messages were whole. */
    void (*cut_off)(struct lane *lane, uint32_t error_code);
    /* After each round of work: waits for more, as suits the side. */
    void (*tend)(struct session *session);
};

/* What a client has done with its streams. */
struct audit {
    uint32_t ended[8], ends; /* the last few that it ended or reset */
    uint32_t last_id, skipped_above, skipped_below;
};

struct session {
    nghttp2_session *framer;
    struct conn *conn;
    const struct side *side;
    struct list lanes, ready, yielded;
    size_t lane_count;
    const struct chunk *feeding; /* the input that nghttp2 is reading */
    size_t audited;              /* how much more it may read before the next audit */
    struct audit audit;

    uint64_t heard_at;
    bool in_input;
    bool settled;  /* the peer's SETTINGS have come */
    bool leaving;  /* GOAWAY has been sent or received */
    bool dead;     /* no frame will move again; lanes may still hold input for their users */
    bool was_idle; /* so the peer is unlikely to be sending */
    bool said_goaway, aborted;
    bool has_served;            /* towards a client */
    uint64_t resets_paid_until; /* each reset moves it on; far ahead of now is too many */
    bool started;               /* towards a backend: requests no longer wait */
    uint32_t most_streams;
};

/*
 * One stream. It outlives its user while output waits for a window, and outlives nghttp2's stream
 * while input waits for the user.
 */
struct lane {
    struct session *session;
    struct stream *stream; /* NULL once the user has let go */
    int32_t id;            /* 0 until it is submitted */
    bool gone;             /* nghttp2 has let go */
    struct list node, ready_node, yield_node;
    struct timer timer;
    uint64_t timed_from;
    uint32_t send_timeout;
    bool timing_send;

    struct arrival *arriving, *arrived; /* the latter is a queue of heads */
    size_t interim_size;                /* of the heads so far */
    struct chain incoming;
    const struct fields *trailers;
    struct fault fault;
    bool head_arrived, peer_ended;
    bool reading_body, paused;

    const struct head *request;
    struct chain outgoing;
    nghttp2_nv *outgoing_trailers;
    size_t trailer_count;
    size_t turn_spent;
    bool head_sent, ending, end_sent, deferred, congested;
    bool cut;   /* it is to be reset once its output has left */
    bool reset; /* by us */
    bool awaiting_continue, tunnel;
};

struct lane_stream {
    struct stream stream;
    struct lane *lane;
};

static inline struct lane *lane_of(struct stream *stream)
{
    return container_of(stream, struct lane_stream, stream)->lane;
}

/* session.c */
struct session *session_new(struct conn *conn, const struct side *side, uint64_t max_head);
void session_wake(struct session *session);
void session_leave(struct session *session, uint32_t error_code);

/* audit.c: looks at the frame that the input starts with, and gives its size. */
enum audit_verdict { AUDIT_WAIT, AUDIT_PASS, AUDIT_DROP };
enum audit_verdict audit_frame(struct session *session, const struct chain *input, size_t *size);

/* memory.c */
nghttp2_mem framer_memory(void);

/* frames.c */
void frames_set_callbacks(nghttp2_session_callbacks *callbacks);
extern const nghttp2_data_provider2 lane_body;

/* lane.c */
struct lane *lane_new(struct session *session, struct arena *arena, const struct stream_ops *ops);
void lane_touch(struct lane *lane);
void lane_resume_sending(struct lane *lane);
void lane_run(struct lane *lane); /* which may free it */
void lane_begin_body(struct lane *lane, struct head *head);
void lane_reset(struct lane *lane, uint32_t error_code);
void lane_detach(struct lane *lane);
bool lane_send_body(struct stream *stream, const struct chunk *chunk);
void lane_send_end(struct stream *stream, const struct fields *trailers);
void lane_resume(struct stream *stream);

/* fields.c */
void arrival_add(struct arrival *arrival, struct arena *arena, struct bytes name,
                 struct bytes value, size_t limit);
void arrival_join_cookies(struct arrival *arrival, struct arena *arena);

struct field_list {
    nghttp2_nv *items;
    size_t count;
};

/* Has room for the head's fields, its length and a few more. */
struct field_list field_list_new(struct arena *arena, const struct head *head);
void field_list_add(struct field_list *list, struct bytes name, struct bytes value);
/* Leaves out the field called `except`. */
void field_list_add_head(struct field_list *list, struct arena *arena, const struct head *head,
                         struct bytes except);
nghttp2_nv *fields_copy(const struct fields *fields);
