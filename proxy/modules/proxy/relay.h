/* Passes a request to an upstream and its response back, both at once. */
#pragma once

#include "proxy/engine/request.h"
#include "proxy/upstream/upstream.h"

struct proxy_settings {
    struct upstream_names *named;
    const struct upstream *upstream;
    uint32_t connect_timeout, read_timeout, send_timeout;
    uint64_t max_head;
};

enum verdict relay_start(struct request *request, const void *settings);
