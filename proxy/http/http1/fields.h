/* Field lines, and the fields among them that steer an HTTP/1 connection. */
#pragma once

#include "proxy/http/message.h"
#include "uring/arena.h"

enum { MOST_CONNECTION_OPTIONS = 32 };

/* The fields that Connection names. */
struct nominations {
    size_t count;
    struct bytes names[MOST_CONNECTION_OPTIONS];
};

/* What the fields that were taken out said. */
struct control_fields {
    unsigned hosts, lengths, transfer_encodings, upgrades; /* how many of each field */
    unsigned codings, chunked_codings;
    struct bytes host, length, upgrade, keep_alive;
    bool chunked_is_last;
    bool wants_close, wants_keep_alive, wants_upgrade, accepts_trailers;
    bool too_many_options;
    const struct nominations *nominated; /* may be set beforehand, for trailers */
};

/*
 * Parses up to `lines` field lines at `at`, and the empty line after them. Fields that belong to
 * this hop go to `control`, and the rest to `fields`. Returns what is wrong, or NULL.
 */
const char *parse_fields(const char *at, size_t lines, struct arena *arena, struct fields *fields,
                         struct control_fields *control);
