/* The syntax of heads and trailers. Results point into the block. */
#pragma once

#include "proxy/http/fault.h"
#include "proxy/http/http1/block.h"
#include "proxy/http/message.h"

/* What a head says about its own hop, and so is not passed on. */
struct hop {
    bool http10;
    bool persistent;
    bool chunked;
    uint32_t idle_limit; /* milliseconds for which the peer will keep the connection */
    const struct nominations *nominated;
};

struct fault parse_request(struct block block, struct arena *arena, struct head *head,
                           struct hop *hop);

/* has_body comes out as for a request other than HEAD. */
struct fault parse_response(struct block block, struct arena *arena, struct head *head,
                            struct hop *hop);

/* Returns what is wrong, or NULL. */
const char *parse_trailers(struct block block, struct arena *arena, const struct hop *hop,
                           struct fields *trailers);

/* False if no continuation could make these first bytes into a head. */
bool could_start_request(struct bytes start);
bool could_start_response(struct bytes start);
